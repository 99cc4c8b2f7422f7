"""Reads a message for a request to forget.

One pattern knows the unmistakable form, which may erase: "please forget my phone number". The `forget` head hears
the likely requests, in any wording and language, and those are only ever held.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from memthru.errors import BadRequest
from memthru.text import languages, roleplay
from memthru.text.details import (
    ENGLISH,
    NEUTRAL,
    WORDS,
    Description,
    describe,
    last_noun,
    phrases,
    stems,
    tokens,
)
from memthru.text.detection import is_english
from memthru.text.intents import CUTOFF, Intent, Intents
from memthru.text.quotes import VERY_LONG, is_pasted
from memthru.text.sentences import Span, sentence_spans, sentences
from memthru.text.stated import stated_values
from memthru.text.values import is_distinctive, typed_values
from memthru.text.words import words

Head = Callable[[Intent, Sequence[str]], Sequence[float]]
"""How much each text sounds like it has the intent, from 0 to 1."""
Scope = Literal["everything", "message", "chat"]

LONGEST_REQUEST = 1000
_SURELY = 0.8
"""From this score on, a request need not name the user, and is not stored even if it matches nothing."""
_LONG = 600
"""Of a longer message only the first and the last sentence are read, and nothing is erased at once."""
_LIKELY, _OBJECTION = 0.12, 0.06
"""The head's score from which a message is a likely request, and below which even the form is a figure of speech.
Both lie under the head's own cut-off, because a request must also point at something that is stored."""

_FORM = {name: phrases(listed) for name, listed in ENGLISH["form"].items()}
_CONTEXT = {name: re.compile(phrases(listed), re.IGNORECASE) for name, listed in ENGLISH["context"].items()}
# Every repeat is possessive and counted, so a match reads at most a fixed number of words before the object.
_REQUEST = re.compile(
    r"(?:^|(?<=[,;] )|(?<= )(?=so )|(?<= and )(?=please )|(?<= but )(?=please )|(?<=thing: ))\W{{0,3}}+"
    r"(?:(?:{fillers}|(?P<polite>{asking}))[ ,:!]{{1,3}}+){{0,8}}+"
    r"(?:(?P<forget>{forget})|{delete}|{clear}(?= {memory})) ".format(**_FORM),
    re.IGNORECASE,
)
_JOINT = re.compile(r"(?:[,;] (?![+(]?\d)| [-–]+ |—| \((?!\d))(?:and |or )?| {joints} ".format(**_FORM), re.I)
_MEMORY = re.compile(r"(?: ?(?:from|out of|off) )?(?:all )?{memory}(?: of\b)?".format(**_FORM), re.IGNORECASE)
_COURTESY = re.compile(r"(?:[ ,]{{1,2}}{courtesy}){{1,4}}$".format(**_FORM), re.IGNORECASE)
_SMALL_TALK = re.compile(r"{fillers}|{courtesy}".format(**_FORM), re.IGNORECASE)
_DEVICE = re.compile(_FORM["devices"], re.IGNORECASE)
_ACTION = re.compile(r"(?m)^\*[^\W\d][^*\n]{1,300}+\*(?![*\w])")
_LETTER = re.compile(r"(?i)(?:hi|hello|hey|dear) (?!{fillers})\w++(?: \w++)?, ?\n".format(**_FORM))
_OUT_OF_CHARACTER = re.compile(r"(?i)\booc\b:? ?([^)\]\n]++)")
_ELSEWHERE = re.compile(r"(?i) (?:from|off|out of|in|on) (?:the|this|that|my|our|your)\b")
_YOU = re.compile(r"(?i)\byou(r)?\b")
_LIST_ITEM = re.compile(r"[-•*] |\d\d?[.)] ")
_OTHERS = {name: " ".join(table.values()) for name, table in languages.data("forgetting/others").items()}
# Chinese, Japanese and Korean words begin anywhere.
_REMEMBERING, _FOREIGN = (
    re.compile("|".join(rf"\b{one}\w*+" if one < "\u3000" else one for one in " ".join(lists).split()))
    for lists in ((ENGLISH["context"]["remembering"], _OTHERS["remembering"]), _OTHERS.values())
)
_CUE = re.compile(rf"(?i)\b(?:{'|'.join(ENGLISH['context']['cues'].split())})")


@dataclass(frozen=True)
class Asked:
    """A user's message in a chat, with what surrounds it."""

    words: str
    reply: str = ""
    """What the assistant said last."""
    system: str = ""
    earlier: Sequence[str] = ()
    """The user's earlier messages, oldest first."""
    writes: bool = True
    """False in a mode that only reads memory."""


@dataclass(frozen=True)
class ForgetRequest:
    about: tuple[str, ...]
    """The words for each thing to forget."""
    sure: bool = False
    """The form is unmistakable, or a command was used."""
    likely: bool = False
    """The head heard it, so what is meant may be looked for by meaning."""
    command: bool = False
    """It came as `/forget WORDS` or `about`."""
    scope: Scope | None = None
    """Set if it is for the whole space, the last message or the whole conversation."""
    rest: str = ""
    """The other words of the message, which are stored like any others."""
    beside: str = ""
    """The reply before it, if that may be a text to edit. What stands in it is not meant to be forgotten."""
    acts: bool = True
    """False in a chat where plain words neither erase nor hold."""
    score: float = 0
    """The head's, where only the head heard it."""

    @property
    def is_private(self) -> bool:
        """Whether the request should not be stored even if it matches nothing, as "my PIN is 4821, forget it"."""
        wanted = [describe(about) for about in self.about]
        stated = (one for about in self.about for one in stated_values(about))
        named = self.sure and any(one.values or one.label.detail or one.broad or one.claim for one in wanted)
        return self.score >= _SURELY or named or any(one.sure and one.label.detail for one in stated)


class _Form(NamedTuple):
    """A clause that tells the assistant to forget or delete something."""

    span: Span
    about: tuple[str, ...]
    forget: bool
    polite: bool
    memory: bool


def read_request(asked: Asked, head: Head | None = None, stories: bool = False) -> ForgetRequest | None:
    """Without a head, only the form is heard. `stories` says that the chat's policy expects role-play."""
    if len(asked.words) > VERY_LONG:
        return None
    if aside := _OUT_OF_CHARACTER.search(asked.words):
        asked, stories = Asked(aside[1]), False
    request = _read(asked, head)
    if request and _is_acted(asked, head):
        return replace(request, acts=False) if request.sure and _is_real(request, asked.words) else None
    if request and stories and not _is_real(request, asked.words):
        request = replace(request, sure=False)
    if request is None or _REMEMBERING.search(asked.words.lower()):
        return request
    # A reply that speaks to the user, or only repeats what they had just said, is no text to edit.
    reply, before = asked.reply[:VERY_LONG], "".join(asked.earlier[-1:])[:VERY_LONG]
    to_the_user = WORDS["yours"] & set(tokens(reply)) and not _is_signed(reply)
    spoken = to_the_user or any(one.sure for one in stated_values(before))
    return request if spoken else replace(request, beside=reply)


def _read(asked: Asked, head: Head | None) -> ForgetRequest | None:
    text = asked.words.replace("’", "'").replace("**", "").strip()
    english = is_english(text) and not _FOREIGN.search(text.lower())
    # Most messages end here, and are never embedded for this.
    if english and not _CUE.search(text) and _by_words("forget", [text])[0] < _LIKELY:
        return None
    spans = _own_sentences(text)
    if not spans or _CONTEXT["doubts"].search(text) or _LETTER.match(text):
        return None
    forms = [form for span in spans if (form := _form_in(text, span))]
    rest = _without(text, [form.span for form in forms])
    ordered = asked.reply and _CONTEXT["writing"].search("".join(asked.earlier[-1:])[:_LONG])
    if ordered or _is_draft(asked.reply) or _CONTEXT["documents"].search(text):
        forms = [form for form in forms if form.forget or form.memory]
        if not forms and not _REMEMBERING.search(text.lower()):
            return None
    said = [text[slice(*span)] for span in spans]
    # A sentence can sound like a request alone, and not beside the others. So they are scored together too.
    scores = head("forget", [" ".join(said)[:_LONG], *said]) if head else []
    together, each = scores[0] if scores else None, scores[1:]
    if forms and (request := _from_forms(forms, rest, together, short=len(text) <= _LONG)):
        return request
    heard = [span for span, score in zip(spans, each, strict=False) if score >= CUTOFF]
    if together is None or together < (_OBJECTION if heard else _LIKELY):
        return None
    request = _likely(text, heard or spans, spans, asked.reply if together >= CUTOFF else "")
    if request is None or request.scope:
        return request
    if english and together < _SURELY and not _is_about_the_user(request.about[0]):
        return None
    about = request.about if english else (_FOREIGN.sub(" ", request.about[0].lower()),)
    return replace(request, about=about, score=together)


def _likely(text: str, heard: list[Span], spans: list[Span], reply: str) -> ForgetRequest | None:
    """What the `heard` sentences are about, which the other `spans` or the reply before them may have to say."""
    about, rest = " ".join(text[slice(*span)] for span in heard), _without(text, heard)
    if any(_points_back(text[slice(*span)]) for span in heard):
        # As in "I told you my address. Please drop it." Only "forget the old one" leaves what is new.
        rest = rest if describe(about).label.old else _without(text, spans)
        about = " ".join(text[slice(*span)] for span in spans)
    if without_asking(about) or describe(about).label.detail:
        return ForgetRequest((about,), likely=True, rest=rest)
    if _CONTEXT["just_said"].search(about) and not set(tokens(about)) & WORDS["everything"] - {"memory"}:
        return ForgetRequest((about,), likely=True, scope="message")
    # "How do you know that? Delete it." means what the reply has just said of the user.
    told = next((one for one in sentences(reply[:_LONG]) if _YOU.search(one)), "")
    about = _YOU.sub(lambda you: "my" if you[1] else "I", told)
    return ForgetRequest((about,), likely=True) if stems(about) else None


def _points_back(sentence: str) -> bool:
    """Whether a request leaves it to another sentence to say what is meant, as "please forget her" does."""
    if not stems(without_asking(sentence)) - NEUTRAL - stems("one"):
        return True
    said = set(tokens(sentence))
    return bool(said & WORDS["pronouns"]) and not (said & {"my", "our"} or last_noun(sentence))


def command_request(said: str) -> ForgetRequest:
    """For `/forget WORDS` and `about`, where there is no doubt that a forget is wanted."""
    if len(said) > LONGEST_REQUEST:
        raise BadRequest(f"say what to forget in at most {LONGEST_REQUEST} characters; nothing was erased")
    text = " ".join(said.replace("’", "'").split())
    verb = _REQUEST.match(text)
    about, end, memory = _objects(text[verb.end() :] if verb else text)
    if end + (verb.end() if verb else 0) < len(text) and not verb:
        about = (_COURTESY.sub("", _MEMORY.sub("", text.rstrip(".!?"))) or text,)
    scope = "everything" if about[0].lower() in ("everything", "all") else _scope(about[0], memory)
    return ForgetRequest(about, sure=True, likely=True, command=True, scope=scope)


def without_asking(text: str) -> str:
    """A request less its words of asking and forgetting, which leaves what it is about."""
    kept = (word for word in text.split() if stems(word) or not word.isascii())
    return " ".join(_REMEMBERING.sub(" ", " ".join(kept).lower()).split())


def _is_acted(asked: Asked, head: Head | None) -> bool:
    """Whether the message is a line in a role-play, which the system prompt or the user has begun."""
    text, earlier = asked.words, roleplay.since_the_last_ended(asked.earlier[-50:])
    cue = _CUE.search(text)
    place = (cue.start() if cue else 0, len(text))
    if roleplay.is_aside(text, place):
        return False
    if (
        roleplay.in_story(text, place, asked.earlier[-50:], actions=True)
        or _CONTEXT["stories"].search(asked.system[:20_000])
        or any(_ACTION.search(said[:_LONG]) for said in (asked.reply, *earlier[-3:]))
    ):
        return True
    openings = (asked.system, *earlier[:2], *earlier[2:][-2:])
    said = [one for opening in openings for one in sentences(opening[:_LONG])[:3]]
    return max((head or _by_words)("story", said), default=0) >= CUTOFF


def _by_words(intent: Intent, texts: Sequence[str]) -> list[float]:
    return [float(score) for score in Intents().scores(texts)[intent]]


def _is_real(request: ForgetRequest, text: str) -> bool:
    """A story can hold "forget my name", but hardly "forget my phone number" or "from your memory"."""
    details = (describe(about).label.detail for about in request.about)
    return bool(_MEMORY.search(text)) or all(detail and detail.identifies for detail in details)


def _is_about_the_user(text: str) -> bool:
    """Whether English words speak of the user, a name, a personal detail or the assistant's memory."""
    named = any(word.istitle() and stems(word) for one in sentences(text) for word in one.split()[1:])
    return bool(
        (WORDS["mine"] | WORDS["theirs"]) & set(tokens(text))
        or named
        or last_noun(text)
        or _MEMORY.search(text)
    )


def _own_sentences(text: str) -> list[Span]:
    """The sentences that the user says to the assistant, and does not quote, paste or list."""
    spans, own = list(sentence_spans(text)), []
    for start, end in [spans[0], spans[-1]] if len(text) > _LONG and len(spans) > 2 else spans[:12]:
        cue = _CUE.search(text, start, end)
        if not (_LIST_ITEM.match(text, start) or is_pasted(text, (cue.start() if cue else start, end))):
            own.append((start, end))
    return own


def _form_in(text: str, span: Span) -> _Form | None:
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
    return _Form((start, span[0] + verb.end() + end), about, bool(verb["forget"]), polite, memory)


def _objects(text: str) -> tuple[tuple[str, ...], int, bool]:
    """The things that the words after the verb list, where the list ends, and whether memory is named."""
    about: list[str] = []
    start, end, memory = 0, 0, False
    for stop, following in [*(joint.span() for joint in _JOINT.finditer(text)), (len(text), len(text))]:
        piece, named = _MEMORY.subn(" ", re.sub(r"(?<![^\w\"”)])[^\w\"”)]++$", "", text[start:stop]))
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


def _from_forms(forms: Sequence[_Form], rest: str, score: float | None, short: bool) -> ForgetRequest | None:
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
    if not all(one.stems or one.values or one.label.detail for one in wanted):
        return None
    whole = all(map(_is_whole, wanted))
    shaped = whole and all(one.values or (one.label.detail and one.label.detail.identifies) for one in wanted)
    detail = whole and all(one.label.detail and not _DEVICE.fullmatch(one.words) for one in wanted)
    beyond_doubt = memory or (not rest and (detail or shaped))
    if not beyond_doubt and score is not None and score < _OBJECTION:
        return None
    firm, likely = memory or not rest or (polite and forget), score is not None and score >= _LIKELY
    own = whole and all(one.label.mine or _is_a_value(one.words) for one in wanted)
    if own and (firm or shaped) and (forget or memory or detail):
        # Among other words it can set a subject aside, as in "forget my email, ring me", so the head has to agree.
        marked = polite or all(one.label.old for one in wanted)
        agreed = marked if score is None else score >= (CUTOFF if marked else _SURELY)
        if (sure := memory or not rest or agreed) or likely or score is None:
            return ForgetRequest(about, short and sure, likely, rest=rest)
    if likely or memory or (firm and polite and all(one.broad for one in wanted)):
        return ForgetRequest(about, False, likely, rest=rest)
    return None


def _is_whole(wanted: Description) -> bool:
    """False for "my address book" and "my email from the header", which are not the detail itself."""
    if wanted.claim or wanted.broad or wanted.values:
        return True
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


def _without(text: str, spans: Sequence[Span]) -> str:
    """The rest of the message, or nothing if that is only a greeting or a word of thanks."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = (
        text[start:end].lstrip(" ,;.!?)").rstrip(" ,;")
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    )
    rest = " ".join(filter(None, pieces)).strip()
    return rest if words(_SMALL_TALK.sub("", rest)) else ""


def _is_signed(reply: str) -> bool:
    """A card or a note that ends as "Warm wishes,", and a name below, says "you" to someone else."""
    *above, last = reply.strip().split("\n")
    return bool(above) and above[-1].rstrip().endswith(",") and len(last.split()) <= 3


def _is_draft(reply: str) -> bool:
    """A text that is being worked on: it says so, or is code, or has contact details set out on their own lines."""
    ends = reply if len(reply) < 2 * _LONG else f"{reply[:_LONG]}\n{reply[-_LONG:]}"
    if _CONTEXT["reciting"].search(ends.replace("’", "'")):
        return False
    set_out = ("\n" in ends.strip() or ": " in ends or '"' in ends) and bool(typed_values(ends))
    return (
        "```" in ends
        or bool(_CONTEXT["documents"].search(ends.replace("’", "'")))
        or (set_out and "your" not in tokens(ends))
    )
