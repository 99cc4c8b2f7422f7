"""Finding a quote in a message, and telling the user's own words from what they pasted."""

import re

from memthru.text.sentences import Span
from memthru.text.words import fold, split_words, word_spans

VERY_LONG = 2500
"""Characters past which a message is taken for a pasted document."""

_PASTED = re.compile(
    r"""(```|~~~|\"\"\").*?(?:\1|\Z)                     # a fence, closed or not
      | ^[ \t]*>[^\n]*                                   # a block quote
      | ^(?:[ ]{4}|\t)(?![ \t]*(?:[-*•]|\d+[.)]))[^\n]*  # indented text that is no list
      | <[a-z][^<>\n]*+>(?:[^<]|<(?![a-z/]))*+(?=<)      # a tagged document, up to its next tag
      | </[a-z][\w-]*+>(?:[^<]|<(?![a-z/]))*+(?=</)
      | ^[ \t]*(?:(?:from|subject):[ ]|dear[ ](?!diary)|-{2,}[ ]*(?:forwarded|original)|on[ ][^\n]*[ ]wrote:).*
    """,
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LEAD_IN = re.compile(
    r"""\b(?:translate|summari[sz]e|proofread|rewrite|rephrase|paraphrase|(?:reply|respond)[ ]to|tl;?dr
          |wrote|writes|posted|texted|emailed|sent[ ]me|it[ ](?:says|reads)|pasted?|forwarded
          |(?:this|following|an?|the|his|her|their|['’]s)[ ](?:\w+[ ])?
           (?:e-?mail|letter|article|text|message|post|review|bio|essay|passage|paragraph|sentence|excerpt
             |transcript|document|tweet|story|poem|quote|cv|resume|draft))\b
        [^\n:.]{0,80}(?::\s|[.?]?[ ]*\n\s*\n)""",
    re.IGNORECASE | re.VERBOSE,
)
# What follows these words is pasted, even with no colon.
_RECEIVED = re.compile(
    r"\b(?:got|received|sent[ ]me|read[ ]you)[ ]this[ ](?:\w{1,15}[ ])?(?:text|e-?mail|message|letter|dm)\b",
    re.IGNORECASE,
)
# Someone else's line, as messengers copy it: "[12/03/2026, 18:02] Bram:", "12/03/26, 18:02 - Bram:", "From Bram:".
_RELAYED = re.compile(
    r"""^[ \t]*+(?:\[[^\]\n]{0,30}\d[:.]\d\d[^\]\n]{0,24}\][ ]*+
                |[\d./-]{6,10},?[ ]\d{1,2}:\d\d[^\n-]{0,8}-[ ]
                |(?:fwd?:[ ])?(?:(?:message|text|forwarded)[ ])?(?:from|von|от)[ ](?!(?:now|here|today|jetzt)\b))
        (?P<name>[^\W\d][\w.'’-]{0,24}(?:[ ][\w.'’-]{1,24}){0,2}):\s""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(
    r""""[^"]*"|“[^“”]*”|„[^„“”]*[“”]|«[^«»]*»|「[^「」]*」|`[^`\n]*`|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w))*['’](?!\w)"""
)


def find(needle: str, text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Where the needle's words stand in the text, whole and in order, whatever the case and punctuation."""
    wanted, spans = split_words(needle), word_spans(text, start, end)
    have = [fold(text[first:last]) for first, last in spans]
    return [
        (spans[place][0], spans[place + len(wanted) - 1][1])
        for place, word in enumerate(have)
        if wanted and word == wanted[0] and have[place : place + len(wanted)] == wanted
    ]


def relayed_from(text: str, span: Span) -> str | None:
    """Whose words these are, if they follow someone's name in a copied chat or a passed-on message."""
    speakers = [line["name"] for line in _RELAYED.finditer(text, 0, min(span[0] + 1, VERY_LONG))]
    return speakers[-1] if speakers else None


def is_pasted(text: str, span: Span) -> bool:
    """Whether these words lie in a fence, a quotation, a forwarded mail or a very long text."""
    return any(start <= span[0] < end for start, end in pasted_spans(text))


def pasted_spans(text: str) -> list[Span]:
    """The parts of a message that are not the user's own words. They may overlap."""
    if len(text) > VERY_LONG:
        return [(0, len(text))]
    spans = [(lead_in.end(), len(text))] if (lead_in := _LEAD_IN.search(text)) else []
    spans += [(received.end(), len(text))] if (received := _RECEIVED.search(text)) else []
    spans += [(speaker.end() - 1, len(text))] if (speaker := _RELAYED.search(text)) else []
    spans += [block.span() for block in _PASTED.finditer(text)]
    # A quoted name, as in `I work at "Acme"`, is still the user's own word.
    return spans + [quoted.span() for quoted in _QUOTED.finditer(text) if not _is_name(quoted[0])]


def _is_name(quoted: str) -> bool:
    inner = split_words(quoted)
    return len(inner) <= 4 and not {"i", "my", "we", "our", "is", "are"} & set(inner)
