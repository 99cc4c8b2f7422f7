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
from memthru.text.details import ENGLISH, WORDS, describe, last_noun, phrases, stems, tokens
from memthru.text.detection import is_english
from memthru.text.intents import CUTOFF
from memthru.text.quotes import VERY_LONG, is_pasted
from memthru.text.sentences import Span, sentence_spans, sentences
from memthru.text.stated import stated_values
from memthru.text.values import is_distinctive, typed_values
from memthru.text.words import words

Head = Callable[[Sequence[str]], Sequence[float]]
"""How much each text sounds like a request to forget, from 0 to 1."""
Scope = Literal["everything", "message", "chat"]

LONGEST_REQUEST = 1000
_SURELY = 0.7
"""From this score on, a request need not name the user."""
_LONG = 600
"""Of a longer message only the first and the last sentence are read, and nothing is erased at once."""
_LIKELY, _OBJECTION = 0.2, 0.08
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
_ACTED_REPLY = re.compile(r"(?m)^\*[^\W\d][^*\n]{1,300}+\*(?![*\w])")
_LETTER = re.compile(r"(?i)(?:hi|hello|hey|dear) (?!{fillers})\w++(?: \w++)?, ?\n".format(**_FORM))
_OUT_OF_CHARACTER = re.compile(r"(?i)\booc\b:? ?([^)\]\n]++)")
_LIST_ITEM = re.compile(r"[-•*] |\d\d?[.)] ")
_BEGINNINGS = " ".join([ENGLISH["context"]["remembering"], *languages.data("forgetting/others").values()])
# Chinese, Japanese and Korean words begin anywhere.
_REMEMBERING = re.compile("|".join(rf"\b{one}\w*" if one < "\u3000" else one for one in _BEGINNINGS.split()))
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

    @property
    def is_private(self) -> bool:
        """Whether the request should not be stored even if it matches nothing, as "my PIN is 4821, forget it"."""
        wanted = [describe(about) for about in self.about]
        stated = (one for about in self.about for one in stated_values(about))
        named = self.sure and any(one.values or one.label.detail or one.broad or one.claim for one in wanted)
        return named or any(one.sure and one.label.detail for one in stated)


class _Form(NamedTuple):
    """A clause that tells the assistant to forget or delete something."""

    span: Span
    about: tuple[str, ...]
    forget: bool
    polite: bool
    memory: bool


def read_request(asked: Asked, head: Head | None = None, acting: bool = False) -> ForgetRequest | None:
    """Without a head, only the form is heard. `acting` says that the whole chat is role-play."""
    if len(asked.words) > VERY_LONG:
        return None
    if aside := _OUT_OF_CHARACTER.search(asked.words):
        asked, acting = Asked(aside[1]), False
    request = _read(asked, head, acting)
    if request is None or _REMEMBERING.search(asked.words.lower()):
        return request
    # A reply that speaks to the user, or only repeats what they had just said, is no text to edit.
    reply, before = asked.reply[:VERY_LONG], "".join(asked.earlier[-1:])[:VERY_LONG]
    spoken = WORDS["yours"] & set(tokens(reply)) or any(one.sure for one in stated_values(before))
    return request if spoken else replace(request, beside=reply)


def _read(asked: Asked, head: Head | None, acting: bool) -> ForgetRequest | None:
    text = asked.words.replace("’", "'").replace("**", "").strip()
    english = is_english(text)
    if english and not _CUE.search(text) and not _REMEMBERING.search(text.lower()):
        return None
    spans = _own_sentences(text, asked, acting)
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
    scores = head([" ".join(said)[:_LONG], *said]) if head else []
    together, each = scores[0] if scores else None, scores[1:]
    if forms and (request := _from_forms(forms, rest, together, short=len(text) <= _LONG)):
        return request
    heard = [
        span
        for span, score in zip(spans, each, strict=False)
        if score >= CUTOFF or any(span[0] <= form.span[0] < span[1] for form in forms)
    ]
    if together is None or together < (_OBJECTION if heard else _LIKELY):
        return None
    if not heard or not all(stems(without_asking(text[slice(*span)])) for span in heard):
        heard = spans  # as in "I told you my address. Please drop it."
    about = " ".join(text[slice(*span)] for span in heard)
    if not without_asking(about) and not describe(about).label.detail:
        last = _CONTEXT["just_said"].search(about) and not set(tokens(about)) & WORDS["everything"] - {
            "memory"
        }
        return ForgetRequest((about,), likely=True, scope="message") if last else None
    if english and together < _SURELY and not _is_about_the_user(about):
        return None
    about = about if english else _REMEMBERING.sub(" ", about.lower())
    return ForgetRequest((about,), likely=True, rest=_without(text, heard))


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


def _is_about_the_user(text: str) -> bool:
    """Whether English words speak of the user, a name, a personal detail or the assistant's memory."""
    named = any(word.istitle() and stems(word) for one in sentences(text) for word in one.split()[1:])
    return bool(
        (WORDS["mine"] | WORDS["theirs"]) & set(tokens(text))
        or named
        or last_noun(text)
        or _MEMORY.search(text)
    )


def _own_sentences(text: str, asked: Asked, acting: bool) -> list[Span]:
    """The sentences that the user says to the assistant, and does not quote, paste, list or act."""
    spans = list(sentence_spans(text))
    acting = acting or bool(_CONTEXT["stories"].search(asked.system[:20_000]))
    acting = acting or bool(_ACTED_REPLY.search(asked.reply[:_LONG]))
    own = []
    for start, end in [spans[0], spans[-1]] if len(text) > _LONG and len(spans) > 2 else spans[:12]:
        cue = _CUE.search(text, start, end)
        place = (cue.start() if cue else start, end)
        story = acting or roleplay.in_story(text, place, asked.earlier[-50:], actions=True)
        listed = _LIST_ITEM.match(text, start)
        if not (listed or is_pasted(text, place) or (story and not roleplay.is_aside(text, place))):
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
    firm, likely = memory or not rest or (polite and forget), score is not None and score >= _OBJECTION
    if scope := _scope(about[0], memory):
        agreed = not rest or (scope == "everything" and score is not None and score >= CUTOFF)
        meant = memory or (agreed and (polite or scope == "everything"))
        if about[0].lower() not in ("it", "that", "this") or not rest:
            return ForgetRequest(about, short, scope=scope, rest=rest) if meant else None
    wanted = [describe(thing) for thing in about]
    if not all(one.stems or one.values or one.label.detail for one in wanted):
        return None
    # "Forget my salary, is the job any good?" sets a subject aside. Nobody speaks so of a phone number or a PIN.
    shaped = all(one.values or (one.label.detail and one.label.detail.identifies) for one in wanted)
    detail = all(one.label.detail and not _DEVICE.fullmatch(one.words) for one in wanted)
    beyond_doubt = memory or (not rest and (detail or shaped)) or (polite and forget and shaped)
    if not beyond_doubt and score is not None and score < _OBJECTION:
        return None
    own = all(one.label.mine or _is_a_value(one.words) for one in wanted)
    if own and (firm or shaped) and (forget or memory or detail):
        # Among other words, "delete my address" can be about many things, so the head has to agree.
        agreed = firm or forget or score is None or score >= CUTOFF
        return ForgetRequest(about, short and agreed, likely, rest=rest)
    if likely or memory or (firm and polite and all(one.broad for one in wanted)):
        return ForgetRequest(about, False, likely, rest=rest)
    return None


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
