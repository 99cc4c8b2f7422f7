"""`memthru eval`: memory designs side by side."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memthru.cli.options import Options
from memthru.cli.output import progress, table, warn
from memthru.errors import BadSetting

if TYPE_CHECKING:
    from memthru.eval.scenario import Scenario
    from memthru.eval.scores import Score

_TITLES = {
    "in_prompt": "The answer reached the prompt (forgotten: it did not)",
    "answered": "The model's answer was right",
}


def evaluate(
    options: Options,
    named: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="easy, hard (the default) or a file.")
    ] = None,
    scenario: Annotated[str | None, typer.Option(metavar="NAME", help="The same as SCENARIO.")] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A policy's name or file; repeat it. All by default."),
    ] = None,
    upstream: Annotated[str | None, typer.Option(metavar="URL", help="Where --model is served.")] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Extracts, summarises and answers. Its calls are billed."),
    ] = None,
    window: Annotated[int | None, typer.Option(metavar="TOKENS", help="The model's context size.")] = None,
    chart: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the scores, as SVG.")] = None,
) -> None:
    """Score policies side by side, on a throwaway store."""
    from memthru.eval.chart import chart as draw
    from memthru.eval.play import play
    from memthru.eval.scenario import load_scenario
    from memthru.policy import Policies

    if upstream not in (None, "echo") and not model:
        raise BadSetting("--upstream needs --model, the name of the model to ask")
    if named and scenario:
        raise BadSetting("name one scenario, either alone or with --scenario")
    if chart and (chart.suffix.lower() != ".svg" or not chart.parent.is_dir()):
        raise BadSetting("--chart: name a file that ends in .svg, in a folder that exists")
    settings = options.settings(upstream=upstream, window=window, log_level="warning")
    story = load_scenario(named or scenario or "hard")
    known = Policies(settings.policy, settings.policy_dir)
    everything = [settings.policy if name == known.default.name else name for name in known.names]
    names = [name.strip() for given in policy for name in given.split(",")] if policy else everything
    if unknown := [name for name in names if name not in known.names and not Path(name).is_file()]:
        raise BadSetting(f"--policy: {unknown[0]!r} is no file and none of {', '.join(known.names)}")

    scores, steps = [], len(story.chats) + len(story.questions)
    with progress(f"Playing {story.name}") as report:
        for place, name in enumerate(names):
            done = count(place * steps + 1)
            scores.append(play(story, name, settings, model, lambda: report(next(done), steps * len(names))))  # noqa: B023
    for warning in dict.fromkeys(warning for score in scores for warning in score.warnings):
        warn(warning)
    title = f"Scenario {story.name}: {len(story.chats)} chats, {len(story.questions)} questions, {model or 'no model'}"
    if chart:
        chart.write_text(draw(title, scores, "answered" if model else "in_prompt"), encoding="utf-8")
    data = {"scenario": story.name, "model": model, "policies": [score.public() for score in scores]}
    boards = [_board(story, scores, measure) for measure in (_TITLES if model else ["in_prompt"])]
    options.show(data, "\n\n".join([title, *boards]))


def _board(story: "Scenario", scores: Sequence["Score"], measure: str) -> str:
    from memthru.eval.scenario import KINDS

    def share(right: int, asked: int) -> str:
        return f"{right}/{asked}" if asked else "-"

    kinds = [kind for kind in KINDS if any(question.kind == kind for question in story.questions)]
    rows = [
        [
            score.policy,
            *(share(*score.tally(measure, kind)) for kind in (*kinds, None)),
            f"{score.prompt_tokens:,}",
            f"{score.model_calls}" + (f" ({score.failed_jobs} jobs failed)" if score.failed_jobs else ""),
            "-" if score.copies_left is None else score.copies_left,
        ]
        for score in scores
        if not score.not_measured
    ]
    lines = table(["policy", *kinds, "all", "prompt tokens", "model calls", "copies left"], rows).splitlines()
    indent = len(lines[0]) - len(lines[0].removeprefix("policy").lstrip()) - 2
    unmeasured = [score for score in scores if score.not_measured]
    lines += [f"{score.policy:{indent}}  not measured: {score.not_measured}" for score in unmeasured]
    return "\n".join([_TITLES[measure], *lines])
