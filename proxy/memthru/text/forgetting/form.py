"""The unmistakable form, which may erase: "please forget my phone number". It is one English pattern."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memthru.errors import BadRequest
from memthru.text.details import CODE, NEUTRAL, WORDS, Description, describe, last_noun, stems, tokens
from memthru.text.forgetting.phrases import FORM, MEMORY
from memthru.text.forgetting.request import LIKELY, OBJECTION, SURELY, ForgetRequest, Scope
from memthru.text.intents import CUTOFF
from memthru.text.sentences import Span
from memthru.text.values import is_distinctive, typed_values

LONGEST_REQUEST = 1000
# Every repeat is possessive and counted, so a match reads at most a fixed number of words before the object.
_REQUEST = re.compile(
    r"(?:^|(?<=[,;] )|(?<= )(?=so )|(?<= and )(?=please )|(?<= but )(?=please )|(?<=thing: ))\W{{0,3}}+"
    r"(?:(?:{fillers}|(?P<polite>{asking}))[ ,:!]{{1,3}}+){{0,8}}+"
    r"(?:(?P<forget>{forget})|{delete}|{clear}(?= {memory})) ".format(**FORM),
    re.IGNORECASE,
)
_JOINT = re.compile(r"(?:[,;] (?![+(]?\d)| [-–]+ |—| \((?!\d))(?:and |or )?| {joints} ".format(**FORM), re.I)
_COURTESY = re.compile(r"(?:[ ,]{{1,2}}{courtesy}){{1,4}}$".format(**FORM), re.IGNORECASE)
_DEVICE = re.compile(FORM["devices"], re.IGNORECASE)
_ELSEWHERE = re.compile(r"(?i) (?:from|off|out of|in|on) (?:the|this|that|my|our|your)\b")


class Form(NamedTuple):
    """A clause that tells the assistant to forget or delete something."""

    span: Span
    about: tuple[str, ...]
    forget: bool
    polite: bool
    memory: bool


def command_request(said: str) -> ForgetRequest:
    """For `/forget WORDS` and `about`, where there is no doubt that a forget is wanted."""
    if len(said) > LONGEST_REQUEST:
        raise BadRequest(f"say what to forget in at most {LONGEST_REQUEST} characters; nothing was erased")
    text = " ".join(said.replace("’", "'").split())
    verb = _REQUEST.match(text)
    about, end, memory = _objects(text[verb.end() :] if verb else text)
    if end + (verb.end() if verb else 0) < len(text) and not verb:
        about = (_COURTESY.sub("", MEMORY.sub("", text.rstrip(".!?"))) or text,)
    scope = "everything" if about[0].lower() in ("everything", "all") else _scope(about[0], memory)
    return ForgetRequest(about, sure=True, likely=True, command=True, scope=scope)


def form_in(text: str, span: Span) -> Form | None:
    sentence = text[slice(*span)]
    verb = _REQUEST.search(sentence)
    if verb is None or ":" in text[: span[0] + verb.start()].replace("thing:", ""):
        return None
    about, end, memory = _objects(sentence[verb.end() :])
    polite = bool(verb["polite"] or re.search(r"(?i)\b(?:please|pls|plz)\W*$", sentence))
    # With no word of asking, "I get nervous, forget my PIN and freeze" and "Forget my name?" give no order.
    if not polite and (sentence.endswith("?") or (verb.start() and not verb[0].lower().startswith("so "))):
        return None
    if "ing " in verb[0][-4:].lower() and not (polite or re.search(r"(?i)stop|quit", verb[0])):
        return None
    start = span[0] + verb.start()
    return Form((start, span[0] + verb.end() + end), about, bool(verb["forget"]), polite, memory)


def from_forms(forms: Sequence[Form], rest: str, score: float | None, short: bool) -> ForgetRequest | None:
    about = tuple(thing for form in forms for thing in form.about)
    forget, polite, memory = (
        all(getattr(form, name) for form in forms) for name in ("forget", "polite", "memory")
    )
    if scope := _scope(about[0], memory):
        agreed = not rest or (scope == "everything" and score is not None and score >= CUTOFF)
        meant = (memory and scope != "everything") or (agreed and (polite or scope == "everything"))
        if about[0].lower() not in ("it", "that", "this") or not rest:
            return ForgetRequest(about, short, scope=scope, rest=rest) if meant else None
    wanted = [describe(thing) for thing in about]
    if not all(one.stems - stems("old one") or one.values or one.label.detail for one in wanted):
        return None
    whole = all(map(_is_whole, wanted))
    shaped = whole and all(one.values or (one.label.detail and one.label.detail.identifies) for one in wanted)
    detail = whole and all(one.label.detail and not _DEVICE.fullmatch(one.words) for one in wanted)
    beyond_doubt = memory or (not rest and (detail or shaped))
    if not beyond_doubt and score is not None and score < OBJECTION:
        return None
    firm, likely = memory or not rest or (polite and forget), score is not None and score >= LIKELY
    own = whole and all(one.label.mine or _is_a_value(one.words) for one in wanted)
    if own and (firm or shaped) and (forget or memory or detail):
        # Among other words it can set a subject aside, as in "forget my email, ring me", so the head has to agree.
        marked = polite or all(one.label.old for one in wanted)
        agreed = marked if score is None else score >= (CUTOFF if marked else SURELY)
        if (sure := memory or not rest or agreed) or likely or score is None:
            return ForgetRequest(about, short and sure, likely, rest=rest)
    if likely or memory or (firm and polite and all(one.broad for one in wanted)):
        return ForgetRequest(about, False, likely, rest=rest)
    return None


def _objects(text: str) -> tuple[tuple[str, ...], int, bool]:
    """The things that the words after the verb list, where the list ends, and whether memory is named."""
    about: list[str] = []
    start, end, memory = 0, 0, False
    for stop, following in [*(joint.span() for joint in _JOINT.finditer(text)), (len(text), len(text))]:
        piece, named = MEMORY.subn(" ", re.sub(r"(?<![^\w\"”)])[^\w\"”)]++$", "", text[start:stop]))
        piece = _COURTESY.sub("", piece.rstrip()).strip()
        if about and not _is_listed(piece):
            break
        whose = re.match(r"(?i)(?:both )?((?:my|our) (?:\w+'s )?)", about[0]) if about else None
        about.append(whose[1] + piece if whose and not WORDS["mine"] & set(tokens(piece)) else piece)
        start, end, memory = following, stop, memory or bool(named)
    return tuple(about), end, memory


def _is_listed(piece: str) -> bool:
    """After "my phone number and", "email" and "where I work" go on with the list. "My job is fine" does not."""
    said = tokens(piece)
    if not 0 < len(said) <= 5 or {"is", "are", "was", "has"} & set(said):
        return False
    noun = last_noun(piece)
    return said[0] in ("my", "our", "where") or (noun is not None and noun[1].span() == (0, len(piece)))


def _is_whole(wanted: Description) -> bool:
    """False for "my address book" and "my email from the header", which are not the detail itself."""
    if wanted.claim or wanted.broad:
        return True
    if wanted.values:
        return wanted.label.detail is CODE or not wanted.label.stems - wanted.label.people - NEUTRAL
    noun = last_noun(wanted.words)
    after = wanted.words[noun[1].end() :] if noun else ""
    goes_on = stems(after) and tokens(after)[0] not in WORDS["which"]
    return not (goes_on or _ELSEWHERE.search(wanted.words))


def _is_a_value(thing: str) -> bool:
    return [typed.value for typed in typed_values(thing)] == [thing] and is_distinctive(thing)


def _scope(thing: str, memory: bool) -> Scope | None:
    said = set(tokens(thing))
    if stems(thing) - stems("last previous message current absolutely"):
        return None
    if said & {"just", "last", "previous"} or (memory and said and said <= {"it", "that", "this"}):
        return "message"
    if said & {"conversation", "chat"} and said & {"this", "current"}:
        return "chat"
    whole = said & WORDS["everything"] and (memory or said & WORDS["mine"])
    plain = not said & {"not", "no", "above", "here", "earlier", "yesterday", "today", "in", "from", "this"}
    return "everything" if plain and (whole or said == {"me"} or (memory and not said)) else None
