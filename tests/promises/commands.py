"""The command line, run in this process through its public entrance."""

import io
import logging
import os
import sys
from contextlib import redirect_stdout
from unittest import mock

from memthru.cli import main
from tests.support.server import environment


def memthru(*arguments, data, **settings):
    """What a command printed. It must succeed."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    variables = environment(data, **{"embedder": "none"} | settings)
    root, ours = logging.getLogger(), logging.getLogger("memthru")
    handlers, levels = list(root.handlers), (root.level, ours.level)
    with (
        mock.patch.dict(os.environ, variables, clear=True),
        mock.patch.object(sys, "argv", ["memthru", *map(str, arguments)]),
        redirect_stdout(out),
    ):
        try:
            main()
        except SystemExit as end:
            assert not end.code, f"memthru {arguments[0]} ended with {end.code}"
        finally:
            # A command sets up logging for good, and a module's fixture runs before the suite would notice.
            root.handlers = handlers
            root.setLevel(levels[0])
            ours.setLevel(levels[1])
    return out.buffer.getvalue().decode()
