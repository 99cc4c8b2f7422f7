"""What English wording shows about a sentence: whether it states anything, and of whom.

Each rule acts only on words that it knows. Text in another language passes them all, and is left to the model.
"""

import re
from typing import Literal

from memthru.text.detection import language_of
from memthru.text.kin import relation
from memthru.text.sentences import Span, sentence_at, sentence_spans
from memthru.text.words import split_words, word_list

Stance = Literal["stated", "unsure", "unreal", "negated", "denied", "ended", "never"]
"""Of "I work at Acme": "negated" is "I'm not happy at Acme", and "denied" is "I don't work at Acme"."""


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b".replace("'", "['’]?"), re.IGNORECASE)


_FILLER = word_list("filler")
_FIRST_PERSON = word_list("first_person", "en")
_ASKS = re.compile(
    r"\W*(?:(?:so|and|but|or|also|hey|ok|okay|btw)\W+)?(?:wh(?:at|ere|en|o|om|ose|ich|y)|how|is|are|am|was|were"
    r"|do|does|did|can|could|would|will|should|shall|have|has|isn|aren|don|doesn|didn)\b",
    re.IGNORECASE,
)
_ORDERS = re.compile(
    r"\W*(?:please\W+)?(?:write|explain|translate|summari[sz]e|list|describe|define|show|give|tell|generate"
    r"|calculate|compare|convert|suggest|recommend|draw|fix)\b(?:\s+me\b)?",
    re.IGNORECASE,
)
_TELLS = _any(
    "did (?:i (?:ever )?(?:tell you|mention|say)|you (?:know|hear))|have i (?:told you|mentioned)|guess what"
    "|(?:can|could|will|would) you (?:please )?(?:remember|note|keep in mind|believe)"
    "|now that|since|because|given that|as an?|seeing as"
)
_FORGETS = _any(
    r"forg[eo]t\w*|eras\w+|delet\w+|remov\w+|wip\w+|purg\w+|scrub\w*|drop|lose|discard|clear|scratch|strike|unlearn"
    r"|expunge|ditch|bin|toss|redact|remember\w*|memor\w+|records?|stor(?:e|ed|ing)|sav(?:e|ed|ing)|keep\w*|kept"
    r"|retain\w*|hold\w*|know\w*|told|mentioned|shared|said|rid|take back|disregard|on file"
)
_NO_WISH = _any(
    r"(?:don't|do not|never|won't|not to) (?:ever )?(?:forget|delete|erase|remove|lose)"
    r"|(?:i|we|he|she|they|you) (?:always |often |keep |sometimes |just )?(?:forget|forgot|forgetting)"
    r"|how (?:do|can|would|to)|(?:previous|prior|above|your) instructions"
)
_CLAUSE_ENDS = re.compile(
    r"[,;:()—–]|\s-\s|\b(?:but|though|although|while|whereas|so|and(?= (?:i|we|my)\b))\b", re.I
)
# Dictation has no commas, so in a clause of more characters than this a new subject begins a new one.
_RUN_ON = 90
_NEW_SUBJECT = re.compile(r"(?<!\bif)(?<!\bwish) (?=(?:i|we)\b)", re.IGNORECASE)
_SUPPOSES = _any(
    "what if|suppose|supposing|imagine|pretend|let's say|hypothetically|in my dream|i dream(?:t|ed)"
)
_UNREAL = _any("if|unless|i wish|whether|(?:would|could|should|i'd) have")
_UNSURE = _any(
    "maybe|perhaps|might|would|could|should|probably|possibly|(?:thinking|dream(?:ing)?) (?:of|about)|considering"
    "|(?:want|wants|hope|hoping|plan|planning|like|love|tempted) to (?:move|be|become|get|buy|join|work|live|adopt)"
    "|almost|nearly|applied|applying|interview(?:ing)? (?:at|with)"
    "|(?:(?<!i )said|says)(?! i (?:must|can|have|need))|claims|thinks|rumou?r"
)
_WISH_KEY = _any(
    r"(?:wish|want|goal|plan|dream|hope|consider|intend|interest|idea|prefer|appl|interview|like)\w*"
)
_NEVER = _any(
    "never (?:had|have|owned|was|been|worked|lived|said|did)|was never|not true|made (?:that|it) up"
)
# These end what directly follows them: "I left Acme" does, and "I left my keys at Acme" does not.
_ENDED = re.compile(
    r"""\b(?:(?:no[ ]longer|(?<!am[ ])(?<!\Wm[ ])(?<!g[eo]t[ ])used[ ]to)(?:\s+\w+){0,3}
      |(?:quit|stopped|g[ai]ven?[ ]up|sold|left|(?:retired|resigned|moved[ ]away)[ ]from|moved[ ]out[ ]of)
       (?:\s+(?:my|our|the|job(?:[ ]at)?|\w+ing(?:[ ](?:at|for|in))?))*)\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
_FOR_NOW = re.compile(r"\s*(?:at \w|early|late|for the|around|open|on\b)", re.IGNORECASE)
_IS_NOT = re.compile(r"(?:do not|don['’]?t) (?:work|live|have|own|play|drive)(?: (?:at|for|in|an?|the))?\s*$")
_ANY_MORE = _any("any ?more|any longer")
_FORMER = _any(r"former\w*|previous\w*|past|last|old|quit|ex|sold")
_DENIES = re.compile(r"\b(?:not|never|cannot|dont|cant|doesnt)\b|n['’]t\b", re.IGNORECASE)
_NOT_DENIAL = _any(
    "not only|can't (?:wait|believe|stop|get enough|live without)|(?:don't|do not|never) forget"
)
_NEGATIVE = _any(
    r"no|not|non|never|none|without|free|don't|doesn't|can't|cannot|won't|false"
    r"|(?:dislik|hate|avoid|allerg|intoleran|restrict|diet|fear|avers|exclu|unable|instruct|rule|prefer)\w*"
)
_AVERSE = _any(r"(?:dislik|hate|avoid|allerg|intoleran|afraid|scared)\w*")
ENDING = _any(
    "no|not|never|n't|don't|didn't|isn't|wasn't|any ?more|used to|quit|left|leaving|stopped|sold|gave|lost|died"
    "|dead|passed|put down|ended|over|finished|done|cancell?ed|broke up|split|divorced|fired|laid off|let go"
    "|retired|resigned|moved|gone|former|ex|dropped|closed|rehomed|outgrew|outgrown|wrong|mistake|lied|joking"
)
SWITCHES = _any(
    "switch(?:ed|ing)?|instead|changed|renamed|replaced|swapped|traded|actually|i meant|correction|^no(?=,)"
)
ADDS = _any("also|another|second|third|too|as well|in addition|one more")

_DOES = (
    r"(?<!\s)\s+(?:(?:\w+ly|also|now|still|just)\s+)?(?:works?|worked|lives?|lived|likes|loves|hates|drives|plays"
    r"|studies|studied|moved|joined|teaches|owns|keeps|started|got|bought|became|runs|goes|went|speaks|eats|prefers)\b"
)
# "Is" before a name only says who they are.
_IS = r"(?:['’]s\b|(?<!\s)\s+(?:has|can['’]?t|(?:is|was|are)(?!\s+(?:named\s+|called\s+)?$))\b)"
_ACTS, _ACTS_OR_IS = re.compile(_DOES), re.compile(f"{_DOES}|{_IS}")
_RELATIVE_ACTS = re.compile(rf"(?:,? [^\W\d]+){{0,2}},?{_DOES}|(?:,? [A-Z]\w+){{0,2}},?{_IS}")
# "Me and my brother are going" is about the user too.
_ME_AND, _AND_ME = re.compile(r"\b(?:me|i) and $", re.I), re.compile(r"(?: \w+){1,2} and (?:i|me)\b", re.I)
_NO_NAMES = word_list("no_names")
_REFERENCE = re.compile(
    r"\b(?:(?P<me>(?i:i|im|ive|we|me|us))|(?P<my>(?i:my|our))|(?P<other>(?i:he|she|they))"
    r"|(?P<name>[A-Z][^\W\d_]+))\b"
)


def in_first_person(sentence: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(split_words(sentence))


def states_something(text: str) -> bool:
    """False only for what is known to state nothing: thanks, a bare question, a bare order."""
    return any(_states(text[start:end]) for start, end in sentence_spans(text))


def _states(sentence: str) -> bool:
    found = split_words(sentence)
    if _FILLER.issuperset(found):
        return False
    if _FORGETS.search(sentence) or _TELLS.search(sentence) or language_of(found) != "en":
        return True
    if order := _ORDERS.match(sentence):
        return in_first_person(sentence[order.end() :])
    if not (sentence.rstrip().endswith("?") and _ASKS.match(sentence)):
        return True
    # "What is my dog's name?" only asks. "What should I get my wife Anna?" tells something too.
    tells = len(found) > 8 or re.search(r"[,;\d]|\s(?!I\b)[A-Z]", sentence.strip())
    return bool(tells) and not _FIRST_PERSON.isdisjoint(found)


def may_ask_to_forget(sentence: str) -> bool:
    """False for "don't forget", and for a statement that has no word of keeping or losing and addresses nobody."""
    statement = re.match(r"\W*(?:I|My|We|Our)\b", sentence) and not {"you", "your", "please"} & set(
        split_words(sentence)
    )
    return not _NO_WISH.search(sentence) and (bool(_FORGETS.search(sentence)) or not statement)


def stance(text: str, value: Span, label: str) -> Stance:
    """How the user stands to the words at `value`. `label` is the key and the value that the extractor gave."""
    first, last = sentence_at(text, value[0])
    sentence, lead = text[first:last], text[first : value[0]]
    clause = _CLAUSE_ENDS.split(lead)[-1]
    if len(clause) > _RUN_ON:
        clause = _NEW_SUBJECT.split(clause)[-1]
    rest = _CLAUSE_ENDS.split(text[value[1] : last])[0]
    # "If my sister Ana calls" supposes the call, not the sister.
    given = re.search(r"\b(?:my|our)(?: [\w-]+)? (\w+),? (?:named |called )?$", lead, re.IGNORECASE)
    given = given if given and relation(given[1].lower()) else None
    if _SUPPOSES.search(lead) or (_UNREAL.search(clause) and not given and not _WISH_KEY.search(label)):
        return "unreal"
    if given:
        return "stated"
    if sentence.rstrip(' \n"”’)!').endswith(("?", "？", "؟")) and not _TELLS.search(lead):
        if _ASKS.match(clause):
            return "unreal"
        if not text[value[1] + len(rest) : last].strip():
            return "unsure"
    if _UNSURE.search(clause) and not _WISH_KEY.search(label):
        return "unsure"
    return _polarity(clause, rest, label)


def _polarity(clause: str, rest: str, label: str) -> Stance:
    # "Avoids: meat" already holds the "not" of "I don't eat meat". "No longer allergic" has one more.
    negative = bool(_NEGATIVE.search(label))
    if _FORMER.search(label) or (negative and not _AVERSE.search(clause)):
        return "stated"
    if _NEVER.search(clause):
        return "never"
    if _ENDED.search(clause) and not _FOR_NOW.match(rest):
        return "ended"
    if not _DENIES.search(clause) or _NOT_DENIAL.search(clause):
        return "stated"
    return "ended" if _ANY_MORE.search(rest) else "denied" if _IS_NOT.search(clause) else "negated"


def spoken_of(text: str, value: Span, names: set[str]) -> str | None:
    """Whom the words before `value` are about: "user", a relation or a name, "" for "he" or "she", or None."""
    first, _ = sentence_at(text, value[0])
    found: str | None = None
    for reference in _REFERENCE.finditer(text, first, value[0]):
        word, after = reference[0], text[reference.end() : value[0]]
        if reference["me"] or re.match(r" and (?:I|me)\b", after):
            found = "user"
        elif reference["my"]:
            together = _ME_AND.search(
                text, max(first, reference.start() - 8), reference.start()
            ) or _AND_ME.match(after)
            found = "user" if together else _relative(after) or found or "user"
        elif found not in (None, "user"):
            continue
        elif reference["other"]:
            found = "" if _ACTS_OR_IS.match(after) else found
        elif (_ACTS_OR_IS if word.casefold() in names or relation(word.casefold()) else _ACTS).match(after):
            found = found if word.casefold() in _NO_NAMES else word
    return found


def _relative(after: str) -> str | None:
    """The relation after "my", where the sentence goes on to say something of them."""
    for word in list(re.finditer(r"\w+", after))[:3]:
        if relation(word[0].casefold()) and _RELATIVE_ACTS.match(after, word.end()):
            return word[0].casefold()
    return None
