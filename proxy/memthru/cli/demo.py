"""`memthru demo`: see it remember and forget, with no key and no provider."""

import signal
import threading
from contextlib import suppress
from textwrap import indent
from typing import Annotated, Any

import typer

from memthru.cli.options import Options
from memthru.cli.output import say, say_json, warn


def demo(
    options: Options,
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave it running, to try the panel and the API.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="By default, a free one.", show_default=False)
    ] = 0,
) -> None:
    """Tell a story through the real proxy, on echo and a throwaway store, and show what a model would be sent."""
    from memthru.eval.demo import story
    from memthru.eval.demo_data import furnish
    from memthru.eval.throwaway import throwaway

    settings = options.settings(log_level="warning")
    with throwaway(settings, upstream="echo", policy="hybrid", port=port) as proxy:
        if proxy.wait_for_embedder() == "missing":
            warn("the embedder could not be loaded, so this demo recalls by keyword only")
        tell = (lambda _: None) if options.json else say
        tell(
            "memthru is running in front of echo, which is no model: it answers with the prompt that it got."
        )
        steps = []
        for step in story(proxy):
            steps.append(step)
            tell("\n" + _shown(step))
        if keep:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            furnish(proxy)
        with suppress(KeyboardInterrupt):
            if options.json:
                say_json({"url": proxy.url, "steps": steps})
            if keep:
                tell(
                    f"\nBase URL  {proxy.url}/v1\nPanel     {proxy.url}/ui\nData      {proxy.memory.settings.data}"
                )
                tell("Ctrl+C stops it and deletes the data.")
                threading.Event().wait()


def _shown(step: dict[str, Any]) -> str:
    if step["kind"] == "told":
        return "\n".join([f"== A chat on {step['date']}", *(f"  user: {line}" for line in step["said"])])
    if step["kind"] == "audit":
        places = f", in {', '.join(step['places'])}" if step["places"] else ", in any table or file"
        return f'== memthru audit "{step["value"]}"\n  copies: {step["copies"]}{places}'
    parts = [f"== A new chat, today: {step['said']}", "The model is sent:", indent(step["prompt"], "  | ")]
    return "\n".join([*parts, "Why:", *map(_why, step["notes"])] if step["kind"] == "asked" else parts)


def _why(note: dict[str, Any]) -> str:
    strongest = sorted(note["why"].items(), key=lambda signal: -signal[1])[:3]
    signals = ", ".join(f"{name} {worth:+.1f}" for name, worth in strongest)
    reasons = signals if note["place"] == "recalled" else note["place"]
    return f"  {note['shown']}  ({reasons})"
