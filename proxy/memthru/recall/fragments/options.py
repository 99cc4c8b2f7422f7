"""A fragment's firing rules: the shape of its `options`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field, ValidationError

from memthru.errors import BadRequest
from memthru.policy.section import Section, first_problem
from memthru.recall.fragments.patterns import check_pattern, is_pattern
from memthru.text.keywords import tidy

Logic = Literal["any", "all", "not_any", "not_all"]

MAX_KEYWORDS = 500
MAX_KEYWORD_LENGTH = 500
MAX_SCAN_DEPTH = 100


class FragmentOptions(Section):
    secondary: tuple[str, ...] = ()
    """More keywords that decide, by `logic`, whether a match of the first ones counts."""
    logic: Logic = "any"
    always: bool = False
    """Fire on every turn, with or without a keyword."""
    enabled: bool = True
    priority: int = Field(100, ge=-(10**9), le=10**9)
    """When the budget is short, higher goes first."""
    scan_depth: int | None = Field(None, ge=0, le=MAX_SCAN_DEPTH)
    """How many of the newest messages are searched; None leaves it to the policy."""
    case_sensitive: bool = False
    whole_words: bool = True

    def stored(self) -> dict[str, Any]:
        """As `Note.options` holds them: JSON, without the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


def checked(
    keywords: Sequence[str], options: Mapping[str, Any] | None = None
) -> tuple[tuple[str, ...], dict[str, Any]]:
    """A fragment's keywords and options as they are stored, or a BadRequest that says why it cannot fire."""
    try:
        rules = FragmentOptions.model_validate(options or {})
    except ValidationError as error:
        key, problem = first_problem(error, FragmentOptions)
        raise BadRequest(f"options.{key}: {problem}", param="options") from None
    primary = _cleaned(keywords)
    if not primary and not rules.always:
        raise BadRequest("a fragment needs at least one keyword, unless it is always on", param="keywords")
    return primary, rules.model_copy(update={"secondary": _cleaned(rules.secondary)}).stored()


def rules_of(options: Mapping[str, Any]) -> FragmentOptions:
    """The rules among a stored note's options, which may hold other flags too."""
    known = {key: value for key, value in options.items() if key in FragmentOptions.model_fields}
    try:
        return FragmentOptions.model_validate(known) if known else _DEFAULTS
    except ValidationError:
        return _DEFAULTS


def _cleaned(keywords: Sequence[str]) -> tuple[str, ...]:
    cleaned = tuple(dict.fromkeys(keyword.strip() for keyword in keywords if tidy(keyword)))
    if len(cleaned) > MAX_KEYWORDS:
        raise BadRequest(f"a fragment takes at most {MAX_KEYWORDS} keywords", param="keywords")
    for keyword in cleaned:
        if len(keyword) > MAX_KEYWORD_LENGTH:
            raise BadRequest(f"a keyword takes at most {MAX_KEYWORD_LENGTH} characters", param="keywords")
        if is_pattern(keyword):
            check_pattern(keyword)
    return cleaned


_DEFAULTS = FragmentOptions()
