"""Playing a scenario through the proxy under one policy."""

import secrets
from collections.abc import Callable
from datetime import timedelta

from memthru.errors import BadSetting
from memthru.eval.scenario import Question, Scenario
from memthru.eval.scores import Score, ScoredQuestion
from memthru.eval.stage import Stage
from memthru.eval.throwaway import Throwaway, checked, throwaway
from memthru.policy import Policies, Policy
from memthru.protocols import CHAT
from memthru.protocols.content import text_of, without_thinking
from memthru.protocols.json import field, objects
from memthru.settings import Settings
from memthru.upstream import Upstreams

_MODEL = "staged"
_ROOMY_WINDOW = 128_000
_STEADY = {"temperature": 0, "max_tokens": 500}


def needs_a_model(policy: Policy) -> bool:
    """Whether the design rests on what only a model can write."""
    return policy.summary.scope == "space" or "message" not in policy.recall.kinds


def play(
    scenario: Scenario,
    policy: str,
    settings: Settings,
    model: str | None,
    step: Callable[[], None] = lambda: None,
) -> Score:
    """`policy` is a name or a file. `step` is called after each chat and each question."""
    design = Policies(policy, settings.policy_dir).default
    if model is None and needs_a_model(design):
        return Score(design.name, not_measured="needs a model")
    upstreams = Upstreams(settings)
    if model is not None and upstreams.route(model).is_echo:
        raise BadSetting("--model: echo is no model; name a real --upstream, or leave --model out")
    window = (upstreams.route(model).window if model else settings.window) or _ROOMY_WINDOW
    stage = Stage(upstreams, model)
    own = {"policy": policy, "window": window, "extract_model": _MODEL if model else "none"}
    with (
        stage.serving() as url,
        throwaway(settings, upstream=url, keys=f"default/default:{secrets.token_hex(16)}", **own) as proxy,
    ):
        proxy.wait_for_embedder()
        if model is not None:
            # A wrong key or name is one clear line now, not a board of failed jobs later.
            _reply(proxy, stage, scenario, "Say OK.", "off")
        _tell(proxy, stage, scenario, step)
        asked = []
        for question in scenario.questions:
            asked.append(_ask(proxy, stage, scenario, question, model is not None))
            step()
        values = {question.forgotten for question in scenario.questions if question.forgotten}
        copies = [proxy.memory.space(proxy.space).forgets.audit(value).copies for value in values]
        status = proxy.status()
    warnings = [warning.replace(url, "under evaluation") for warning in status["warnings"]]
    left = sum(copies) if copies else None
    return Score(design.name, asked, stage.model_calls, status["jobs"]["failed"], left, None, warnings)


def _tell(proxy: Throwaway, stage: Stage, scenario: Scenario, step: Callable[[], None]) -> None:
    for chat in scenario.chats:
        history = []
        for minute, (said, stage.line) in enumerate(chat.turns):
            history.append({"role": "user", "content": said})
            checked(proxy.chat(history, chat.time + timedelta(minutes=minute), model=_MODEL))
            history.append({"role": "assistant", "content": stage.line})
        proxy.flush()
        step()


def _ask(
    proxy: Throwaway, stage: Stage, scenario: Scenario, question: Question, real: bool
) -> ScoredQuestion:
    """In a new chat and in mode `read`, so that no question helps the next."""
    stage.messages = []
    reply = _reply(proxy, stage, scenario, question.ask, "read")
    prompt = "\n".join(map(text_of, stage.messages))
    return ScoredQuestion(
        question, prompt, sum(map(CHAT.count_tokens, stage.messages)), reply if real else None
    )


def _reply(proxy: Throwaway, stage: Stage, scenario: Scenario, words: str, mode: str) -> str:
    stage.line = None
    messages = [{"role": "user", "content": words}]
    response = proxy.chat(messages, scenario.question_time, mode, model=_MODEL, **_STEADY)
    if response.status_code == 400:  # reasoning models refuse both fields
        response = proxy.chat(messages, scenario.question_time, mode, model=_MODEL)
    message = next(iter(objects(field(checked(response), "choices"))), {}).get("message")
    return without_thinking(text_of(message)) if isinstance(message, dict) else ""
