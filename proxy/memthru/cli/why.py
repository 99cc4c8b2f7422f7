"""`memthru why`."""

from typing import Annotated

import typer

from memthru.cli.options import Options


def why(
    options: Options,
    trace: Annotated[str | None, typer.Argument(metavar="TRACE", help="A reply's X-Memory-Trace.")] = None,
) -> None:
    """Explain a reply: which notes the model saw, and why.

    Without TRACE it is the latest reply in any space, or in those that the flags name.
    """
    from memthru.memory.replies import as_text

    with options.open() as memory:
        explanation = memory.space(memory.spaces.of_reply(options.covers, trace)).replies.explain(trace)
    options.show(explanation.public(), as_text(explanation))
