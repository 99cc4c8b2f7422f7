"""Reads a description of something to forget: whose it is, what kind of thing, and any value that it spells out."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import Stemmer

from memthru.forget.attributes import ATTRIBUTES, SENSITIVE, Attribute, attribute_of
from memthru.text.folding import fold, words
from memthru.text.kin import ANIMALS, PEOPLE, relation
from memthru.text.values import is_year, typed_values

USER = "user"

_SMALL_WORDS = """
    a about all also am an and any anything are as at be been before being but by d details did do does earlier ever
    everything for from had has have he her his i in info information is it its just ll m me mine my now of on or our
    own re really regarding s she so stuff t that the their them they thing things this to ve very was we were what
    whole with yesterday you your
"""
SMALL_WORDS = frozenset(_SMALL_WORDS.split())
_BRITISH = re.compile(r"(?<=\w{3})our")
_AGE = re.compile(r"\b(?:(?P<old>old|previous|former|past)|new|current|latest)\b ?", re.IGNORECASE)
_ALL = r"(?:(?:absolutely )?everything|anything|whatever|what|all(?: (?:of )?(?:the|that))?|any|every|the|that|those)"
_MATTER = r"(?:information|info|data|details?|things?|stuff|facts?|mentions?|references?|records?|traces?|parts?|bit)"
_MATTER = rf"(?:{_MATTER}|notes?|memor(?:y|ies))"
_TOLD = (
    r"(?:i|we)(?:'ve| have)?(?: ever| just| previously)? (?:told you|said|shared(?: with you)?"
    r"|mentioned|wrote|gave you|given you|discussed|talked)"
)
_KNOWN = (
    r"you(?:'ve| have)?(?: ever)? (?:know|remember|have|hold|got|stored|saved|learned|learnt"
    r"|recorded)(?: stored| saved)?"
)
_WHEN = r"(?: (?:earlier|before|yesterday|today|so far|last \w+|this morning|just now|a (?:while|minute|moment) ago))?"
LIMITED = re.compile(r"\b(?:yesterday|today|last \w+|this morning|just now|ago)$", re.IGNORECASE)
_SOURCE = re.compile(
    rf"(?:{_ALL}(?: {_MATTER})?|{_MATTER}|(?:our|the|that) (?:conversation|chat|discussion)s?)(?: that)?"
    rf"(?: (?P<told>{_TOLD})| (?P<known>{_KNOWN}))?{_WHEN} (?:about|regarding|concerning|related to|on|of|to) "
    rf"|(?:that )?(?P<ever>{_TOLD})(?: anything)?(?: about| that)? ",
    re.IGNORECASE,
)
_GIVEN = re.compile(
    rf"(?: that| which)? (?:{_TOLD}|i (?:sent|pasted|typed)(?: you)?|{_KNOWN}(?: on file)?(?: for me)?){_WHEN}$",
    re.I,
)
_EVERYTHING = re.compile(
    rf"me|who i am|(?:all|everything)(?: (?:that )?(?:{_TOLD}|{_KNOWN}){_WHEN})?|what {_KNOWN}"
    r"|(?:all (?:of )?)?(?:my|our) (?:(?:personal|stored|saved|past|chat) )?"
    r"(?:data|information|info|details|history|memory|memories|conversations|chats)",
    re.IGNORECASE,
)
_CLAIM = re.compile(
    r"(?:the (?:fact|memory|note) )?that (?=\S+ \S)|(?=i(?:'m|'ve| am| have| was| had| \w+) \w)",
    re.IGNORECASE,
)
_OWNER = re.compile(
    r"(?:(?P<mine>my|our) )?(?:(?P<whose>(?:[\w-]+ ){0,2}?[\w-]+)(?:'s|(?<=s)') )?", re.IGNORECASE
)
ANY_CODE = re.compile(r"\b(?:codes?|numbers?|combination|combo|id|details)\b", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”')
_ASKED = re.compile(r"(?:what|which|where|when|who|why|how)\b.*\b(?:i|my|we|our)\b.*", re.IGNORECASE)
_SPEAKING = frozenset(
    ("said", "say", "ask", "wrote", "told", "type", "meant", "want", "mentio", "sugges", "last")
)
_NAMING = re.compile(r"(?:the )?(?:word|name|phrase|term|value) (?!of\b)(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Description:
    words: str
    """The thing itself, without "what I told you about"."""
    owner: str | None = None
    """`USER`, a relation such as "sister", or a folded name."""
    attribute: Attribute | None = None
    stems: frozenset[str] = frozenset()
    """The words that say which one, as "locker" does of a code; or, without an attribute, what it is about."""
    values: tuple[str, ...] = ()
    age: Literal["old", "new"] | None = None
    claim: bool = False
    """It is a whole statement: "that I have asthma"."""
    recalled: Literal["told", "known"] | None = None
    """It is all that was said, or is known, about a subject."""
    proper: bool = False
    everything: bool = False


def stems(text: str) -> frozenset[str]:
    """The words that carry meaning. A stemmer is not thread-safe, and is cheap to make without its cache."""
    text = re.sub(r"(?i)\b(wi|e|co)-", r"\1", text)
    said = words(re.sub(r"(?i)\bsocial security\b", "ssn", re.sub(r"(?i)(?<=\blicen)c", "s", text)))
    kept = [relation(word) or _BRITISH.sub("or", word) for word in said if word not in SMALL_WORDS]
    # Cut short, so that "allergy" meets "allergic", and "pregnant" meets "pregnancy".
    return frozenset(stem[:6] for stem in Stemmer.Stemmer("english", 0).stemWords(kept))


def glance_for(wanted: frozenset[str]) -> Callable[[str], bool]:
    """A quick test that every text with these stems passes, and few others do."""
    kin = {**PEOPLE, **ANIMALS, "ssn": "ssn", "social security": "ssn"}.items()
    choices = [
        [fold(word) for word, meaning in kin if stems(meaning) == {stem}] or [stem[: max(3, len(stem) - 2)]]
        for stem in wanted
    ]

    def glance(text: str) -> bool:
        folded = fold(text)
        return all(any(map(folded.__contains__, beginnings)) for beginnings in choices)

    return glance


def owner_named(phrase: str) -> str:
    """Of "older sister Maria", "maria"; of "mum", "mother"."""
    last = (words(phrase) or [""])[-1]
    return USER if last in ("i", "we", "me", USER) else relation(last) or last


def describe(text: str) -> Description:
    thing = re.sub(r"(?i)^(?:all )?about ", "", text.replace("’", "'").strip())
    thing = re.sub(r"(?i)(?<=phone)(?: ?#|-number)|\bnum\b", " number", thing)
    thing = re.sub(r"(?i)^the (?=saved |stored )", "my ", thing)
    thing = re.sub(r"(?i)^the name of (?=the \w+ (?:that |where )?(?:i|we)\b)", "", thing)
    thing = re.sub(r"(?i)(?<=^my )(\w+)s (?=\w)", _possessive, thing)
    recalled: Literal["told", "known"] | None = None
    if source := _SOURCE.match(thing):
        thing = thing[source.end() :]
        recalled = "told" if source["told"] or source["ever"] or re.match("(?i)our", source[0]) else "known"
    if _EVERYTHING.fullmatch(thing):
        return Description(thing, USER, everything=True)
    if given := _GIVEN.search(thing):
        thing, recalled = re.sub(r"(?i)^(?:the|that|this) ", "my ", thing[: given.start()]), "told"
    if affair := re.fullmatch(
        r"(?i)(?:that|the|all that) (?:whole )?(.+) (?:thing|stuff|business|story)", thing
    ):
        thing, recalled = affair[1], "told"
    if claim := _CLAIM.match(thing):
        statement = thing[claim.end() :]
        if claim.end() == 0 or re.match(r"(?i)(?:i|we|my|our)\b|\S+ (?:is|was|has|had|\w+s) ", statement):
            return _claim(statement)
    return replace(_noun_phrase(thing), recalled=recalled)


def _possessive(word: re.Match[str]) -> str:
    """ "My sisters number" has lost its apostrophe."""
    lost = relation(fold(word[1])) and attribute_of(word.string[word.end() :])
    return f"{word[1]}'s " if lost else word[0]


def _claim(statement: str) -> Description:
    subject = re.match(r"(?i)(?:my|our) ([\w-]+)", statement)
    owner = (relation(fold(subject[1])) if subject else None) or USER
    mine = re.search(r"(?i)\b(?:i|we|my|our|me)\b", statement)
    about = stems(statement) - _SPEAKING
    return Description(statement, owner if mine else None, None, about, _values(statement), claim=True)


def _noun_phrase(thing: str) -> Description:
    for known in ATTRIBUTES:
        if known.asked and (clause := known.asked.fullmatch(re.sub(r"(?i)\bi'm\b", "I am", thing))):
            age: Literal["old"] | None = "old" if "used to" in thing else None
            return Description(thing, owner_named(clause["who"]), known, age=age)
    if who := re.fullmatch(r"(?i)who ((?:my|our) .+) (?:is|was)", thing):
        return _noun_phrase(f"{who[1]}'s name")
    if _ASKED.fullmatch(thing):
        return Description(thing, USER, stems=stems(thing.partition(" ")[2]) - _SPEAKING)
    values = _values(thing)
    if named := _NAMING.fullmatch(thing):
        return Description(thing, values=values or (named[1],))
    phrase = thing
    for value in values:
        phrase = phrase.replace(value, " ")
    if re.fullmatch(r"(?i)(?:my|our) .+? (?:is|was|are) \S.*", phrase):
        return _claim(thing)
    phrase = re.sub(r"(?i)(?:[\s,:\"“”]|\b(?:of|is)\b)+$", "", phrase)
    phrase = re.sub(r"(?i)^the (.+) (?:of|for|to) ((?:my|our) .+)", r"\2's \1", phrase)
    phrase = re.sub(
        r"(?i)\b(?:saved|stored|entire|exact|personal(?= (?:phone|mobile|cell|number|e-?mail|address))|main) ",
        "",
        phrase,
    )
    if (thing_named := re.fullmatch(r"(?i)(.+)'s name", phrase)) and attribute_of(thing_named[1]):
        phrase = thing_named[1]
    owner, phrase = _split_owner(re.sub(r"(?i)^(?:the|this|that|all(?: of)?) ", "", phrase))
    aged = _AGE.search(phrase)
    phrase = _AGE.sub("", phrase)
    found = attribute_of(phrase)
    attribute, which = found or (None, phrase)
    if attribute and attribute.narrow:
        which = ANY_CODE.sub("", phrase)
    return Description(
        thing, owner, attribute, stems(which), values, aged and ("old" if aged["old"] else "new"),
        proper=bool(re.fullmatch(r"(?:[A-Z][a-z][\w'.-]*+ ?){1,4}", thing)) and not found,
    )  # fmt: skip


def _split_owner(phrase: str) -> tuple[str | None, str]:
    owner = _OWNER.match(phrase)
    assert owner is not None
    whose, rest = owner["whose"], phrase[owner.end() :]
    if not whose:
        return USER if owner["mine"] else None, rest
    # In "my gym's door code", the gym is no owner: it says which code.
    found = attribute_of(rest) or attribute_of(f"{whose} {rest}")
    if found and found[0].narrow and not is_person(whose.split()[-1]):
        return USER, f"{whose} {rest}"
    return owner_named(whose), rest


def is_person(word: str) -> bool:
    return word[0].isupper() or relation(fold(word)) is not None


def _values(text: str) -> tuple[str, ...]:
    """What the words spell out. A year or a day only dates the thing, unless it is the thing."""
    if quoted := [first or second for first, second in _QUOTED.findall(text)]:
        return tuple(quoted)
    dated = re.search(r"(?i)\b(?:birth\w*|born|pin|code)\b", text)
    return tuple(
        typed.value
        for typed in typed_values(text)
        if dated or typed.value == text or not (typed.shape == "date" or is_year(typed.value))
    )


def personal_part(text: str) -> str | None:
    """The last personal detail that a text names, such as "my home address"."""
    for mine in reversed(list(re.finditer(r"(?i)\b(?:my|that|the)(?=((?: [\w'-]+){1,4}))", text))):
        parts = ["my", *mine[1].split()]
        for length in range(len(parts), 1, -1):
            phrase = " ".join(parts[:length])
            if describe(phrase).attribute or SENSITIVE.fullmatch(phrase[3:]):
                return phrase
    return None
