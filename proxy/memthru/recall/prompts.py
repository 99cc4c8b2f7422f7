"""What a prompt is after, read from its wording: the past, help, a time, a speaker, or nothing at all."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from memthru.notes import FORGOTTEN, storable
from memthru.recall import block, lexicon, salience, traits
from memthru.text import dates, shorthand, terms
from memthru.text.words import ENGLISH_STOP_WORDS, STOP_WORDS
from memthru.text.words import words as words_of

_HEAD, _TAIL = 300, 700
_EARLIER_CHARACTERS = 240
_MOST_TERMS = 48

_SMALL_TALK = frozenset(
    """hi hii hello hey heya hiya yo sup howdy greetings good morning afternoon evening night goodnight day today
    bye goodbye later see talk soon tomorrow cheers thanks thank thx ty lot ok okay k kk alright right sure yes
    yeah yep yup nope nah lol lmao haha hahaha hehe hmm hm oh ah wow cool nice great fine awesome perfect lovely
    sounds makes sense got get go going goes ahead continue well really funny interesting true agreed sorry worries
    problem welcome take care back test testing help helpful helps appreciate weather hope everything things new
    brb ttyl gtg gotta ta np cya gn gm omg rofl xd lolol hah heh aw ugh meh yay oops whoa huh um hilarious let think
    worked works exactly indeed gotcha noted understood brilliant excellent amazing sweet neat fair enough dude
    happy one man mate friend buddy everyone hola gracias bonjour merci hallo danke ciao grazie ola obrigado
    buenos dias buenas guten morgen привет спасибо 你好 谢谢 早上好 早安 晚安 好的 こんにちは おはよう
    おはようございます ありがとう 안녕하세요""".split()
)
# Words about the act of remembering. They say that the past is wanted, and nothing about which part of it.
_ABOUT_TALK = frozenset(
    """remember recall remind mention mentioned tell told say said talk talked talking discuss discussed discussing
    chat chatted chatting speak spoke ask asked know earlier previously""".split()
)
_VAGUE = frozenset(
    """last time conversation conversations happen happened everything things far recently lately catch recap leave left
    plans planned scheduled""".split()
)
# With a time and no other subject, these ask for all of that time: "show me my notes from Monday".
_RECORD = frozenset("notes messages chats memories summary summarise summarize recap".split())
_FETCH = frozenset("show give list find pull read wonder quick short write wrote".split())
_ASKS_WHAT = frozenset("what whats anything any".split())
_PRONOUNS = frozenset("he she him her his hers they them their".split())
_POINTERS = frozenset("it that those these there this one else instead".split())

_FRAME = re.compile(
    r"^\W*(?:(?:(?:do|did|can|could) you )?(?:remember|recall|remind me(?: of| about)?)\b,? ?)?"
    r"(?:what (?:did |have |do |were |was )?(?:i|we|you) (?:ever )?"
    r"(?:say|said|tell you|told you|talk\w*|mention\w*|discuss\w*|know|remember) (?:to you )?about )?",
    re.IGNORECASE,
)
_CLOSING_FRAME = re.compile(
    r"(?i)(?: that)? i(?:'ve)? (?:told you|mentioned)(?: about)?(?: before| earlier)?(?=\W*$)"
)
_PAST = re.compile(
    r"\b(?:remember|recall|remind me|last time|you know about (?:me|my)|did (?:i|we|you|my|our)|(?:have|had) (?:i|we)"
    r"|was (?:i|my)|were (?:we|my)|(?:i|we|you) (?:said|told|mentioned|talked|discussed)"
    r"|(?:what|where|when|who|which|how old)(?: \w+){0,2} (?:s|is|are|was|does|do) (?:my|our)|whats my"
    r"|(?:where|who|what \w+|which \w+) (?:do|am) i|do i (?:have|own|like) (?:a|an|any))\b"
)
_PORTRAIT = re.compile(
    r"^(?:\w+ ){0,6}(?:(?:know|remember|learned|learnt|tell me(?: \w+)?) about (?:me|myself)|describe me|who i am"
    r"|who am i|(?:remember|know) me)(?: so far| again| now)?$"
)
_COMING_UP = re.compile(r"\bcoming up\b(?! with)|\bupcoming\b", re.IGNORECASE)
_SOON = timedelta(60)
_RECAP = re.compile(
    r"\b(?:catch me up|where were we|(?:did we leave|we left) off|(?:i|we) been (?:up to|doing))\b"
)
_LAST_CHAT = re.compile(r"\b(?:last (?:time|chat|conversation)|where were we|(?:leave|left) off)\b")
_REQUEST = re.compile(
    r"\b(?:recommend\w*|suggest\w*|should (?:i|we)|(?:can|could|would) you|help me|tips|advice|ideas?|best way"
    r"|how (?:can|do|should|would|could) (?:i|we|you)|what are (?:some|the best)|to try|must try|what (?:can|could) i"
    r"|(?:give|make|find|show|get) me|looking for|i need|recipe|where can i)\b"
    r"|^(?:please )?(?:plan|write|make|create)\b"
)
# "How do I..." and "tell me..." say nothing of the user. A wish for advice depends on who asks.
_ABOUT_ME = re.compile(
    r"(?<!how do )(?<!how can )(?<!how would )\b(?:i|we)\b(?! (?:m curious|wonder|was wondering))"
    r"|\b(?:im|ive|my|mine|myself|our|(?:for|about|to) (?:me|us))\b"
    r"|\b(?:recommend\w*|suggest\w*|ideas?|recipes?|advice|tips|plan|good|best|should|(?:are|is) some|to try|must)\b"
)
_ME_ELSEWHERE = re.compile(
    r"\b(?:ich|mir|mich|mein\w{0,2}|je|j(?=['’])|moi|mon|ma|mes|yo|mis?|tengo|eu|meus?|minhas?|io|mi[oa]|ik|mijn"
    r"|я|мне|меня|мо(?:й|я|ё|е|и|ю|его|ей)|내|제|나는|저는)\b|我|私|僕",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"(?:(?:please|hey|so|(?:can|could) you|i (?:m curious|wonder|was wondering)) )*(?:what|which|who|why|how"
    r"|is|are|does|do|explain|write|translate|define|convert|calculate|solve|list|name|summari[sz]e|fix|rewrite"
    r"|compose|describe|compare|(?:give|tell|show) me|\d+)\b"
)
_REPLIES = re.compile(
    r"\b(?:did you|(?:have|had) you (?:\w+ed|said|told|given)"
    r"|you(?: ve| had| have| previously| once)? (?:said|told|gave"
    r"|wrote|made|came up|called|thought|sent|taught|(?!need\b)\w{3,}ed)|your (?:\w+ )?(?:advice|suggestions?|answer"
    r"|recommendations?|ideas?|reply|list|recipe|plan|explanation|tips?)|(?:our|that) (?:previous|earlier|last) "
    r"(?:chat|conversation)|the assistant)\b"
)
_FORMER = re.compile(
    r"\b(?:before|previous\w*|former\w*|used? to|old(?! (?:is|am|are))|earlier|prior|original\w*|past|history|ever"
    r"|still|any ?more|ago|back then|at first|first|chang\w+|switch\w+|ex|until|last (?:year|job|one)"
    r"|(?:where|what|which|who)(?: \w+)? (?:was|were)|where did)\b"
)
_WHEN = re.compile(
    r"\b(?:when|how long|how many (?:days|weeks|months|years)|(?:what|which) (?:year|month|day|date|time))\b"
)
_CONTINUES = re.compile(r"^(?:and|but|also|so|what about|how about|anything|any other)\b")
_CAPITALISED = re.compile(r"(?<=[^\W\d_] |, )[A-ZÀ-ÞА-Я][^\W\d_]+")
_NAME = re.compile(r"([^\W\d_]{2,40})(['’]s?(?!\w))?(,?)")


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    """What to embed: the words without their dates, speakers' names and "do you remember"."""
    earlier: str
    """What a follow-up refers to; empty for a prompt that stands alone."""
    terms: dict[int, float]
    """With how much each counts. Those of `earlier` count less."""
    names: frozenset[int]
    """The terms that were written with a capital."""
    digest: int
    periods: tuple[tuple[float, float], ...]
    speakers: tuple[int, ...]
    topics: frozenset[int]
    """Those that it names as a whole: "hobbies", "my diet"."""
    terse: bool
    """It has next to no other subject."""
    filler: bool
    """Small talk: there is nothing in it to recall by."""
    vague: bool
    """It asks for the past without naming a subject: "what did we talk about?"."""
    last_chat: bool
    """It asks for the chat before this one, and names no subject."""
    portrait: bool
    """It asks what is known of the user, whenever that was said."""
    past: bool
    personal: bool
    cites: bool
    """It speaks of an earlier telling ("what did I say about..."), and so will use much the same words."""
    general: bool
    """It is worded as a question about the world or as a task, and says nothing of the user."""
    request: bool
    replies: bool
    """It asks for the assistant's own words."""
    own_questions: bool
    """It asks what the user asked."""
    former: bool
    """It asks how things were before they changed."""
    when: bool
    low: bool


def read(
    words: str, earlier: Sequence[tuple[str, str]], now: datetime, zone: tzinfo, speakers: Container[int]
) -> Prompt:
    typed = _clipped(words)
    as_typed = words_of(typed)
    whole = shorthand.spelled_out(typed, as_typed)
    said = as_typed if whole is typed else words_of(whole)
    plain = " ".join(said)
    text, named = _as_the_speaker(whole, speakers)
    periods = dates.periods(text, block.local_day(now, zone)) or _to_come(text, now.astimezone(zone))
    for period in periods:
        text = re.sub(rf"(?:\b(?:in|on|during|of) )?{re.escape(period.words)}", "", text, flags=re.IGNORECASE)

    replies = bool(_REPLIES.search(plain))
    portrait, recap = bool(_PORTRAIT.search(plain)), bool(_RECAP.search(plain))
    content = said if text == whole else words_of(text)
    if periods and _asks_for_the_record(content):
        recap, content = True, []
    past = replies or portrait or recap or bool(_PAST.search(plain))
    content = [word for word in content if word not in _ABOUT_TALK] if past else content
    telling = [word for word in content if word not in STOP_WORDS]
    vague = (past or bool(periods and not _ASKS_WHAT.isdisjoint(said))) and _VAGUE.issuperset(telling)
    vague = (vague and bool(periods or recap or not _ABOUT_TALK.isdisjoint(said))) or portrait
    context = "" if periods or portrait else _referred_to(said, len(telling), earlier)
    asks = "?" in whole or plain.startswith(("what", "who", "where", "tell me"))
    own = not traits.SELF.isdisjoint(said)
    pointed = asks and (own or bool(context and not _PRONOUNS.isdisjoint(said)))
    filler = not (past or pointed or vague or named) and all(map(_is_small_talk, telling))
    topics = lexicon.named(telling)
    personal = past or bool(named or context or _ABOUT_ME.search(plain) or _ME_ELSEWHERE.search(whole))
    # "Any hobbies?"
    personal = personal or bool(topics and len(telling) == 1 and (len(said) == 1 or said[0] == "any"))

    weights = dict.fromkeys(terms.terms(words_of(context))[-_MOST_TERMS // 2 :], 0.7)
    asked = list(dict.fromkeys(terms.terms([] if vague else content)))
    weights |= dict.fromkeys(
        asked if len(asked) <= _MOST_TERMS else asked[:16] + asked[16 - _MOST_TERMS :], 1.0
    )
    vague = vague and not (context and not _PRONOUNS.isdisjoint(said))
    capitals = " ".join(_CAPITALISED.findall(f"{text}\n{context}"))
    return Prompt(
        text=(_CLOSING_FRAME.sub("", _FRAME.sub("", text, 1)) if past and telling else text).strip() or whole,
        earlier=context,
        terms=weights,
        names=frozenset(terms.terms(words_of(capitals))),
        digest=traits.digest_of(as_typed),
        periods=tuple(period.bounds(zone) for period in periods),
        speakers=named,
        topics=topics if personal else frozenset(),
        terse=len(telling) <= 3,
        filler=filler,
        vague=vague,
        last_chat=vague and not periods and bool(_LAST_CHAT.search(plain)),
        portrait=portrait,
        past=past,
        personal=personal,
        cites=not _ABOUT_TALK.isdisjoint(said),
        general=not personal and bool(_GENERAL.match(plain)),
        request=not past and not named and bool(_REQUEST.search(plain)),
        replies=replies,
        own_questions=past and not {"ask", "asked", "asking", "question", "questions"}.isdisjoint(said),
        former=bool(_FORMER.search(plain)) or any(period.last < now.date() for period in periods),
        when=bool(_WHEN.search(plain)),
        low=salience.emotion(whole) <= -0.4,
    )


def _asks_for_the_record(words: list[str]) -> bool:
    rest = set(words) - ENGLISH_STOP_WORDS - _FETCH - _ABOUT_TALK - _VAGUE - _RECORD
    return not rest and (not _RECORD.isdisjoint(words) or {"what", "wrote"}.issubset(words))


def _to_come(text: str, now: datetime) -> list[dates.Period]:
    if not (asked := _COMING_UP.search(text)):
        return []
    return [dates.Period(asked[0], now.date(), now.date() + _SOON, "month", False, (now.hour + 1, 24))]


def _is_small_talk(word: str) -> bool:
    return word in _SMALL_TALK or not _SMALL_TALK.isdisjoint(shorthand.forms(word))


def _clipped(words: str) -> str:
    """What is asked stands at the start or the end of a long message."""
    if len(words) > _HEAD + _TAIL:
        words = f"{words[:_HEAD]} {words[-_TAIL:]}"
    return storable(words).replace(FORGOTTEN, " ").strip()


def _as_the_speaker(text: str, speakers: Container[int]) -> tuple[str, tuple[int, ...]]:
    """People say "my dog" where a question says "Ada's dog"."""
    named: dict[int, None] = {}

    def replace(match: re.Match[str]) -> str:
        speaker = traits.speaker_of(match[1])
        if not speaker or speaker not in speakers:
            return match[0]
        before = text[: match.start()].rstrip().lower()
        # "Ada, what is..." and "thanks, Ada" speak to Ada, not of her.
        if (match[3] and not before) or (not match[2] and before.endswith(("hi", "hey", "hello", "thanks"))):
            return ""
        if before.endswith(",") and not text[match.end() :].strip("?!. "):
            return ""
        named[speaker] = None
        return ("my" if match[2] else "I") + match[3]

    return (_NAME.sub(replace, text) if speakers else text), tuple(named)


def _referred_to(said: list[str], telling: int, earlier: Sequence[tuple[str, str]]) -> str:
    """The words before a follow-up: the user's last, and the turns around them if those say little."""
    leans = telling <= 1 or bool(_CONTINUES.match(" ".join(said[:2])))
    leans = leans or (telling <= 8 and not _PRONOUNS.isdisjoint(said))
    if not earlier or not (leans or (telling <= 3 and not _POINTERS.isdisjoint(said))):
        return ""
    parts: list[str] = []
    found = 0
    newest_first = earlier[-6:][::-1]
    for _, words in sorted(newest_first, key=lambda message: message[0] != "user"):
        parts.insert(0, _clipped(words)[:_EARLIER_CHARACTERS])
        some = [word for word in words_of(parts[0]) if word not in _SMALL_TALK]
        found += len(terms.terms(some)) if _PRONOUNS.isdisjoint(some) else len(terms.terms(some)) // 2
        if found >= 3:
            break
    return " ".join(parts)[-2 * _EARLIER_CHARACTERS :] if found else ""
