"""A scenario file: dated chats with a scripted assistant, and the questions to ask afterwards."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from memthru.errors import BadSetting
from memthru.policy.section import Section, first_problem, read_toml
from memthru.text.quotes import find
from memthru.text.words import split_words

QuestionKind = Literal["old", "changed", "buried", "before", "never", "forgotten"]
KINDS: tuple[QuestionKind, ...] = get_args(QuestionKind)

_SHIPPED = Path(__file__).parent / "scenarios"


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _worded(text: str) -> str:
    if not split_words(text):
        raise ValueError("must hold a word or a number")
    return text


def _moment(time: datetime) -> datetime:
    if not 1971 <= time.year <= 2999:
        raise ValueError("must lie between 1971 and 2999")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(_moment)]
Words = Annotated[str, AfterValidator(_worded)]
Spellings = Annotated[tuple[Words, ...], BeforeValidator(_listed), Field(min_length=1)]


class ScriptedChat(Section):
    time: Time
    turns: tuple[tuple[Words, Words], ...] = Field(min_length=1)
    """What the user says, and what the assistant answers."""


class Question(Section):
    kind: QuestionKind
    ask: Words
    answer: Annotated[tuple[Spellings, ...], BeforeValidator(_listed)] = ()
    """Every part that a right answer has, each in any of its spellings."""
    stale: Annotated[tuple[Words, ...], BeforeValidator(_listed)] = ()
    """Values that were once right, or are someone else's."""
    forgotten: Words | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> "Question":
        if (self.kind == "forgotten") != (self.forgotten is not None):
            raise ValueError('the key forgotten goes with kind = "forgotten", and only with it')
        if (self.kind in ("never", "forgotten")) == bool(self.answer):
            raise ValueError(
                f"a question of kind {self.kind} " + ("has no answer" if self.answer else "needs an answer")
            )
        if any(find(spelling, self.ask) for part in self.evidence for spelling in part):
            raise ValueError("the question holds its own answer, so every policy would pass it")
        return self

    @property
    def evidence(self) -> tuple[tuple[str, ...], ...]:
        return ((self.forgotten,),) if self.forgotten else self.answer


class Scenario(Section):
    version: Literal[1]
    name: str = ""
    description: str = ""
    include: str | None = None
    """A shipped scenario whose chats and questions come with this one's."""
    asked_at: Time | None = None
    """By default, a day after the last chat."""
    chats: tuple[ScriptedChat, ...] = ()
    questions: tuple[Question, ...] = ()

    @property
    def question_time(self) -> datetime:
        return self.asked_at or self.chats[-1].time + timedelta(days=1)


def shipped() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def load_scenario(name: str) -> Scenario:
    """A shipped scenario by its name, or a file."""
    path = _SHIPPED / f"{name}.toml" if name in shipped() else Path(name)
    if not path.is_file():
        raise BadSetting(f"the scenario {name!r} is no file and none of {', '.join(shipped())}")
    try:
        scenario = Scenario.model_validate({"name": path.stem} | read_toml(path))
    except ValidationError as error:
        key, problem = first_problem(error, Scenario)
        fix = "; a scenario file begins with version = 1" if key == "version" else ""
        raise BadSetting(f"{path}: {key}: {problem}{fix}") from None

    chats, questions = scenario.chats, scenario.questions
    if scenario.include is not None:
        if scenario.include not in shipped():
            raise BadSetting(f"{path}: include: must be one of {', '.join(shipped())}")
        base = load_scenario(scenario.include)
        chats, questions = base.chats + chats, base.questions + questions
    if not chats or not questions:
        raise BadSetting(f"{path}: a scenario needs at least one [[chats]] table and one [[questions]] table")
    told = "\n".join(said for chat in chats for turn in chat.turns for said in turn)
    for question in questions:
        for part in question.evidence:
            if not any(find(spelling, told) for spelling in part):
                raise BadSetting(f"{path}: no chat says {part[0]!r}, which {question.ask!r} is scored by")
    ordered = tuple(sorted(chats, key=lambda chat: chat.time))
    return scenario.model_copy(update={"chats": ordered, "questions": questions})
