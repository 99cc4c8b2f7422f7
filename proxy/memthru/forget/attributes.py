"""The personal details that people ask to have forgotten, and the English for each."""

import re
from dataclasses import dataclass

from memthru.text.values import Shape


@dataclass(frozen=True)
class Attribute:
    name: str
    nouns: re.Pattern[str]
    """What it is called, in a request, a statement or a fact's key."""
    shapes: tuple[Shape, ...] = ()
    """What its value looks like, where that can be told."""
    asked: re.Pattern[str] | None = None
    """A clause that names it without a noun, as in "where I work". The group `who` is its owner."""
    told: re.Pattern[str] | None = None
    """The verb with which it is stated, just before the value, as in "I work at"."""
    narrow: bool = False
    """One person has many unrelated ones, so a request has to say which."""

    def may_be_in(self, text: str) -> bool:
        """A glance that spares most notes the real reading."""
        if self.name in _GLANCES:
            return bool(_GLANCES[self.name].search(text))
        return bool(self.nouns.search(text) or (self.told and self.told.search(text)))


_GLANCES = {
    "email": re.compile("@"),
    "phone": re.compile(r"\d[\W\d]{5,}\d"),
    "card": re.compile(r"\d{4}"),
    "address": re.compile(r"\d\w?,? \w|[a-z] \d|ddress"),
    "name": re.compile(r"[Nn]ame|[Cc]all|I(?:'m|’m| am) [A-Z]|^h\w+\W+i|[Mm]y \w+(?: \w+)?,? [A-Z]"),
}


def _attribute(
    name: str, nouns: str, *shapes: Shape, asked: str = "", told: str = "", narrow: bool = False
) -> Attribute:
    def pattern(text: str) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{text})\b", re.IGNORECASE)

    clause = pattern(asked.replace("WHO", r"(?P<who>I|we|(?:my |our )?[\w-]+?)")) if asked else None
    return Attribute(name, pattern(nouns), shapes, clause, pattern(told) if told else None, narrow)


_ADVERB = r"(?:used to |currently |now |still |really )?"

# In order: the first that fits a phrase is taken, so "email address" comes before "address".
ATTRIBUTES = (
    _attribute(
        "email", r"e-?mail(?: address| id)?|gmail(?: address)?", "email", told=r"(?:e-?mail|write to) me"
    ),
    _attribute(
        "phone",
        r"(?:(?:(?:cell|mobile|tele) ?)?phone|mobile|cell|tel|landline|whatsapp|fax)(?: numbers?| no)?"
        r"|contact numbers?|(?:^|(?<=\bmy )|(?<=\bour )|(?<='s )|(?<=\bhis )|(?<=\bher )|(?<=\byour )"
        r"|(?<=\bold )|(?<=\bnew )|(?<=\bwork )|(?<=\bhome )|(?<=\boffice )|(?<=\bpersonal ))numbers?",
        "phone",
        told=r"(?:call|text|reach|ring|contact|phone|message) me|be reached",
    ),
    _attribute(
        "card",
        r"(?:(?:credit|debit|bank|payment) card|visa card|amex|mastercard)(?: numbers?)?"
        r"|card(?= details| info)|card numbers?",
        "card",
        "code",
        "phone",
    ),
    _attribute(
        "code",
        r"(?:pass|post|zip|postal|sort) ?codes?|pass(?:word|phrase)s?|pins?(?: codes?| numbers?)?|ssn|iban|api key"
        r"|(?:licen[cs]e|number) plate|(?:ip|mac|wallet) address|login|credentials|user ?name"
        r"|(?<=\w )(?<!\bmy )(?:codes?|combination|combo|numbers?|id|token|handle)",
        "code",
        "phone",
        "card",
        narrow=True,
    ),
    _attribute(
        "birthplace",
        r"birth ?place|place of birth|home ?town",
        asked=r"where WHO (?:was|were|am"
        r"|is|grew|comes?) "
        r"(?:born|from|up)",
        told=r"born in|grew up in|(?:am|'m|is|comes?) from",
    ),
    _attribute(
        "birthday",
        r"birth ?day|b-?day|birth ?date|date of birth|dob",
        "date",
        asked=r"when WHO (?:was|were) born",
        told=r"born(?: on)?",
    ),
    _attribute(
        "address",
        r"(?:street |home |mailing |postal )?add?ress?(?:es)?|street",
        "address",
        told=r"(?:lives?|lived|living|moved|moving|stay|staying|reside) (?:at|on|to)|ship (?:it )?to",
    ),
    _attribute(
        "home",
        r"location|city|residence|neighbou?rhood|whereabouts|lives in|^home$",
        asked=rf"(?:where|(?:which|what|the) (?:city|town|country)) WHO {_ADVERB}(?:(?:am|is|are) )?"
        r"(?:lives?|lived|living|stay|staying|based|located)(?: in)?",
        told=r"(?:lives?|lived|living|based|reside) (?:in|at|on)|(?:moved|relocated) to",
    ),
    _attribute(
        "employer",
        r"employer|work ?place|company|place of (?:work|employment)|works (?:at|for)",
        asked=rf"(?:where|who|(?:which|what|the) (?:company|place)(?: where| that)?) WHO {_ADVERB}(?:(?:am|is) )?"
        r"work(?:s|ed|ing)?(?: for| at)?",
        told=r"(?<!\bit )(?<!that )(?<!this )(?<!which )work(?:s|ed|ing)?(?: as an? [\w -]{1,30}?)? (?:at|for)"
        r"|employed (?:at|by)|(?:job|started|teach|teaches) at|joined"
        r"|(?:am|'m|is) an? (?![\w -]{0,20}(?:member|student|customer|regular|guest|patient) at)[\w -]{1,30}? at",
    ),
    _attribute(
        "job",
        r"job(?: title)?|occupation|profession",
        told=r"work(?:s|ed|ing)? as(?: an?)?",
        asked=r"what WHO (?:do|does) for (?:a living|work)",
    ),
    _attribute(
        "school",
        r"school|university|college",
        told=r"(?:study|studies|studied|studying) at|graduated from"
        r"|(?:go|goes|went) to(?= (?-i:(?:[A-Z][\w.']* ){1,4}"
        r"(?:School|Primary|Elementary|High|Academy|College|University)))",
        asked=r"(?:where|(?:which|what) (?:school|college|university)) WHO "
        r"(?:(?:study|studies|studied)(?: at)?|attend(?:s|ed)?|(?:go|goes|went) to(?: school"
        r"| college| university)?)",
    ),
    _attribute(
        "salary",
        r"salary|income|wages?|earnings|pay",
        "amount",
        "code",
        asked=r"(?:how much(?: money)?|what) WHO (?:earns?|makes?|gets? paid|(?:am|'m|is) paid)",
        told=r"earns?|makes?|get paid",
    ),
    _attribute("age", r"age", asked=r"how old WHO (?:am|is|are)", told=r"(?:am|'m|is|turned)(?= \d\d?\b)"),
    _attribute("weight", r"weight", asked=r"(?:how much|what) WHO weighs?", told=r"weighs?"),
    _attribute(
        "name",
        r"(?:(?:full|first|last|real|family|legal) |sur|nick)?names?",
        asked=r"what WHO(?: am|'m| is) (?:called|named)",
        told=r"called|named|call me|(?:hi|hello|hey)\W+i(?:'m| am)(?= (?-i:[A-Z]))",
    ),
)

BY_NAME = {attribute.name: attribute for attribute in ATTRIBUTES}

# Asking for one of these is asking for the other too.
ALSO = {"home": "address", "job": "employer"}

SENSITIVE = re.compile(
    r"\b(?:allerg(?:y|ies)|diagnos[ie]s|medications?|prescriptions?|blood type|(?:medical|health|criminal) \w+"
    r"|illness|disability|pregnancy|religion|sexual(?:ity| orientation)|political \w+|ethnicity|nationality|gender"
    r"|pronouns|height|(?:shoe|dress|shirt|ring) size|(?:marital|immigration|visa|relationship) status"
    r"|credit score|debts?|anniversary|passport"
    r"|(?:bank|banking|account|contact|payment|login|personal|financial) (?:details|info|information|data|account)"
    r"|driver'?s licen[cs]e|time ?zone|favou?rite \w+)\b",
    re.IGNORECASE,
)
"""Other details that are plainly personal. They are looked up by their own words."""


def attribute_of(phrase: str) -> tuple[Attribute, str] | None:
    """The attribute that a noun phrase ends with, and the words before it."""
    for attribute in ATTRIBUTES:
        for noun in attribute.nouns.finditer(phrase):
            if re.fullmatch(r"(?: (?:details|info|information))?", phrase[noun.end() :], re.IGNORECASE):
                return attribute, phrase[: noun.start()]
    return None
