"""Hears a request to forget in the user's own English words, with no model.

A sentence counts when it tells the assistant to forget or delete (its frame), and what it names is something
that a memory would hold (its object). Anything doubtful is left to the extractor, whose catches are held.
"""

import re
from dataclasses import dataclass

from memthru.errors import BadRequest
from memthru.forget import phrasing
from memthru.forget.attributes import SENSITIVE, attribute_of
from memthru.forget.descriptions import LIMITED, describe, personal_part
from memthru.forget.speech import own_sentences, unmask
from memthru.text.values import is_year, typed_values


@dataclass(frozen=True)
class ForgetRequest:
    about: tuple[str, ...]
    """A description of each thing to forget."""
    sure: bool = True
    """False where the words might mean something else. What they point at is then held, never erased."""
    rest: str = ""
    """The message's other sentences, which are stored like any words. The request itself is not."""
    chat: str | None = None
    """The conversation in which it was asked."""


LONGEST_VALUE = 1000
LAST_MESSAGE, THIS_CHAT = "my last message", "this conversation"
_HANDED_OVER_ONLY = ("phone", "email", "address", "card", "code")


def parse_request(words: str, reply: str = "") -> ForgetRequest | None:
    """`reply` is what the assistant said last. After a draft, "remove my address" is about the draft."""
    lowered = words[:4000].lower()
    if not any(map(lowered.__contains__, phrasing.CUES)):
        return None
    speech = own_sentences(words)
    drafted = _is_draft(reply) or bool(phrasing.ASKS_FOR_WORDS.search(reply[-200:]))
    about: list[str] = []
    sure, rest = not speech.long, " ".join(words.replace("’", "'").split())
    for place, sentence in enumerate(speech.sentences):
        before, after = " ".join(speech.sentences[:place]), " ".join(speech.sentences[place + 1 :])
        if heard := _in_sentence(sentence, before, after, drafted):
            about += [unmask(part, speech.quotes) for part in heard.about]
            sure &= heard.sure
            rest = rest.replace(unmask(sentence, speech.quotes), "")
    if not about:
        return None
    # A sentence beside the request can be what it points at: "I told you my PIN. Forget it."
    apart = (
        sure
        and not any(part.lower() in rest.lower() for part in about)
        and "\0" not in "".join(speech.sentences)
    )
    return ForgetRequest(tuple(about), sure, " ".join(rest.split()) if apart else "")


def _is_draft(reply: str) -> bool:
    """A text of several lines that calls itself a document, or that has contact details set out in it."""
    ends = f"{reply[:400]}\n{reply[-400:]}"
    if reply.strip().count("\n") < 2:
        return False
    contact = any(value.shape in ("phone", "email", "address") for value in typed_values(ends))
    spoken_to = phrasing.RECITES.search(ends) or re.search(r"(?i)\byour\b", ends)
    return bool(phrasing.DOCUMENT.search(ends) or (contact and not spoken_to))


def request_for(words: str) -> ForgetRequest:
    """For `/forget WORDS` and `about`, where there is no doubt that a forget is wanted."""
    if len(words) > LONGEST_VALUE:
        raise BadRequest(f"say what to forget in at most {LONGEST_VALUE} characters; nothing was erased")
    plain = " ".join(words.replace("’", "'").split())
    plain = phrasing.COURTESY.sub("", phrasing.FROM_MEMORY.sub("", plain.rstrip(".!?"))) or plain
    heard = parse_request(plain)
    if heard:
        return ForgetRequest(heard.about)
    if phrasing.THIS_CHAT.fullmatch(plain):
        return ForgetRequest((THIS_CHAT,))
    return ForgetRequest((LAST_MESSAGE,) if phrasing.LAST_SAID.fullmatch(plain) else _parts(plain))


def _in_sentence(sentence: str, before: str, after: str, drafted: bool) -> ForgetRequest | None:
    starts = [0, *(joint.end() for joint in phrasing.JOINT.finditer(sentence))][:12]
    for start in starts:
        clause, earlier = re.sub(r"[^\w\"')#]+$", "", sentence[start:]), sentence[:start]
        clause = phrasing.NOT_KEPT.sub(r"please forget \1", clause)
        frame = phrasing.FRAME.fullmatch(clause) or phrasing.PASSIVE.fullmatch(clause)
        if frame is None:
            continue
        polite = bool(re.search(rf"(?i){phrasing.ASKING}|\bi\b", clause[: _verb_start(frame)]))
        polite |= bool(re.search(r"(?i)\b(?:please|pls|plz|thanks|thank you)\W*$", sentence))
        tagged = bool(
            re.search(r"(?i), (?:ok|okay|alright|please|(?:will|would|can|could) you)\?$", sentence)
        )
        if phrasing.MENTIONING.search(earlier) or (
            start and not polite and phrasing.NOT_AN_ORDER.search(earlier)
        ):
            continue
        if _is_order(frame, polite, question=sentence.endswith("?") and not tagged):
            return _heard(frame, polite, f"{before} {earlier}".strip(), after, drafted)
    return None


def _verb_start(frame: re.Match[str]) -> int:
    verb = next(name for name in ("forget", "delete", "remove", "take") if frame.groupdict().get(name))
    return frame.start(verb) + 2 * frame[verb].lower().startswith("i ")


def _is_order(frame: re.Match[str], polite: bool, question: bool) -> bool:
    """Without a word of asking, "Forgot my password" and "Don't remember my PIN" are about the speaker."""
    if polite or frame.re is phrasing.PASSIVE:
        return not (question and re.match(r"(?i)you ", frame["asking"]))
    verb = frame.string[_verb_start(frame) : frame.start("object")].lower()
    return not question and not re.match(r"\w+(?:ed|ing) |forgot|not |didn't|(?:don'?t|never) remember", verb)


def _heard(
    frame: re.Match[str], polite: bool, before: str, after: str, drafted: bool
) -> ForgetRequest | None:
    groups = frame.groupdict()
    whole = (groups["object"] or groups["subject"] or groups["made"]) + (groups.get("rest") or "")
    if re.search(r"(?i)never told you$", groups["forget"] or "") and whole.startswith("about "):
        whole = f"what I told you {whole}"
    thing, rest = _first_clause(whole)
    if phrasing.UNSAID.search(f"{rest} {after}") or phrasing.UNSAID.search(thing[2:]):
        return None
    thing, of_memory = phrasing.FROM_MEMORY.subn("", f" {thing}")
    of_memory += bool(phrasing.AND_FROM_MEMORY.match(rest))
    thing = phrasing.COURTESY.sub("", thing).strip()
    if memory := phrasing.THE_MEMORY.match(thing):
        thing, of_memory = (
            re.sub(r"^ (?:of|on)\b", " about", thing[memory.end() :]).strip() or "everything",
            1,
        )
    if phrasing.NOT_REALLY.search(thing) or (groups.get("take") and not of_memory):
        return None
    if last := phrasing.LAST_SAID.fullmatch(thing):
        # Only "forget it" is an idiom, and not as "please forget it" just after a number.
        idiom = bool(re.match(r"(?i)forg", groups["forget"] or "")) and not (polite and typed_values(before))
        # Asked politely and with nothing else said, it is no figure of speech.
        meant = bool(of_memory) or (polite and not (last["pronoun"] or rest or after or drafted))
        return _what_was_said(last, before, meant, idiom, bool(phrasing.MOVING_ON.search(rest or after)))
    if phrasing.THIS_CHAT.fullmatch(thing):
        return ForgetRequest((THIS_CHAT,), sure=False) if of_memory or (polite and not rest + after) else None
    if of_memory:
        return ForgetRequest(_parts(thing)) if not phrasing.THE_TASK.search(thing) else None
    if groups["forget"]:
        if _waved_aside(frame, polite, thing, rest, after):
            return None
    elif drafted or _of_something_else(frame, thing, f"{before} {rest} {after}"):
        return None
    reasoned = phrasing.REASON.search(rest)
    if not polite and not reasoned and (phrasing.MOVING_ON.search(rest) or phrasing.WEIGHING_UP.match(after)):
        return None
    # Words that are the whole message are as plain a request as "please" makes them.
    plain = polite or not (before or rest or after)
    if not polite and thing.lower() == "password":  # a slip for "forgot password"
        return None
    strength = min(_strength(part, bool(groups["forget"]), plain) for part in _parts(thing))
    # Parcels are tracked and files are saved, so those verbs need an object that is plainly personal.
    keeping = groups["forget"] and not re.search(r"(?i)forg|rememb|unlearn|know|told", groups["forget"])
    if strength < 2 and (keeping or phrasing.MOVING_ON.search(rest or after)):
        return None
    # "Remove my address" after other words may be about a text that is being edited.
    return ForgetRequest(_parts(thing), sure=not (groups["remove"] and before)) if strength else None


def _waved_aside(frame: re.Match[str], polite: bool, thing: str, rest: str, after: str) -> bool:
    """ "Forget my age, I can still run" sets a subject aside. Nobody speaks so of a phone number or a PIN."""
    if not frame["forget"].lower().startswith("forg"):
        return False
    wanted = describe(thing)
    if wanted.claim:
        # "Forget my address is the name of my album" has the words for its subject.
        return not (polite or wanted.values) and thing.lower().startswith("my ")
    coded = wanted.attribute and wanted.attribute.name in _HANDED_OVER_ONLY
    if coded or wanted.recalled or not all(map(is_year, wanted.values)):
        return False
    if frame["asking"].strip().lower() == "would you":
        return "please" not in frame.string.lower() and not rest
    following = rest if rest.startswith(",") else after if thing.lower().endswith(" me") else ""
    return not polite and bool(following) and not phrasing.REASON.search(following)


def _of_something_else(frame: re.Match[str], thing: str, around: str) -> bool:
    """To delete or remove can be asked of a document, an app or a device."""
    wanted = describe(thing)
    return bool(
        phrasing.DOCUMENT.search(around)
        or phrasing.NOT_A_DETAIL.fullmatch(f"{frame['delete'] or frame['remove']} {thing}")
        or (phrasing.IN_AN_APP.search(thing) and not (wanted.recalled or wanted.claim))
    )


def _first_clause(words: str) -> tuple[str, str]:
    """A comma does not end it if another personal detail follows."""
    for end in phrasing.CLAUSE_END.finditer(phrasing.COURTESY.sub("", words)):
        following = phrasing.LIST.split(words[end.end() :])[0]
        if end[0] != ", " or len(following.split()) > 3 or not attribute_of(following):
            return words[: end.start()], words[end.start() :]
    return words, ""


def _what_was_said(
    last: re.Match[str], before: str, of_memory: bool, idiom: bool, moving_on: bool
) -> ForgetRequest | None:
    """ "Forget it" asks for nothing, unless "it" is a detail that was handed over or memory is named."""
    detail, handed = personal_part(before) if last["pronoun"] else None, phrasing.HANDED_OVER.search(before)
    stated = detail and not idiom and re.match(rf"(?i){re.escape(detail)}(?: is \S+|\W)[^.]*\W*$", before)
    if detail and (of_memory or handed or stated):
        return ForgetRequest((detail, *(typed.value for typed in typed_values(before)[-1:] if stated)))
    if last["pronoun"] and (subject := re.search(r"(?i)\b(?:told|telling) you about (my [\w ]+)", before)):
        return ForgetRequest((f"what I told you about {subject[1]}",))
    idle = last["idle"] or last["message"] or last["pronoun"] or moving_on
    return ForgetRequest((LAST_MESSAGE,), sure=False) if of_memory or not idle else None


def _strength(thing: str, forgetting: bool, polite: bool) -> int:
    """2 for a personal detail or what the assistant was told, 1 for what might be one, else 0."""
    wanted = describe(thing)
    if wanted.everything and polite and LIMITED.search(thing):
        return 1
    if wanted.everything:
        return 2 if re.search(r"(?i)\b(?:me|my|you(?:'ve| have)? (?:stored|saved)|told you)\b", thing) else 0
    if phrasing.THE_TASK.search(thing) and not wanted.attribute:
        return 0
    if not (wanted.stems or wanted.attribute or wanted.values):
        return 0
    if wanted.recalled:
        return 2 if wanted.owner else int(polite and (wanted.recalled == "told" or wanted.proper))
    if wanted.claim:
        fact = forgetting or bool(re.match(r"(?i)the (?:fact|memory|note)", thing))
        return 2 if fact and wanted.owner else 0
    if phrasing.ELSEWHERE.search(thing):
        return 0
    personal = wanted.attribute or SENSITIVE.search(thing)
    if personal and (wanted.owner or (wanted.values and forgetting)):
        return 2
    if phrasing.SECRET.search(thing) and wanted.attribute:
        return int(polite)
    if wanted.values:
        bare = not wanted.stems - {"code", "number"}
        return 2 if forgetting else int(polite and bare and "\0" not in thing)
    return int(forgetting and polite and bool(wanted.owner or wanted.proper))


def _parts(thing: str) -> tuple[str, ...]:
    """ "My phone number and address" is two things, both mine. "Salt and pepper" is one."""
    if re.fullmatch(r"(?i)my contact (?:details|info|information)", thing):
        return "my phone number", "my email address", "my address"
    first, *others = phrasing.LIST.split(thing)
    owner = re.match(r"(?i)(?:both )?((?:my|our) (?:\w+'s )?)", first)
    parts = [first.removeprefix("both ")]
    for other in others:
        if re.match(r"(?i)(?:my|our|where|what|how) ", other):
            parts.append(other)
        elif owner and (attribute_of(other) or SENSITIVE.fullmatch(other)):
            parts.append(owner[1] + other)
        else:
            return (thing,)
    return tuple(parts)
