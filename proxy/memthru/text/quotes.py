"""Finding a quote in a message, and telling the user's own words from what they pasted."""

import re
import unicodedata

from memthru.text.sentences import Span

VERY_LONG = 2500
"""Characters past which a message is taken for a pasted document."""

# Scripts that are written without spaces, or that attach particles to a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[^\W_]|[\u0300-\u036f\u0900-\u0963])+[+#]*")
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


def vocabulary(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def words(text: str) -> list[str]:
    return [_fold(word) for word in _WORD.findall(text)]


def word_spans(text: str, start: int, end: int) -> list[Span]:
    return [word.span() for word in _WORD.finditer(text, start, end)]


def find(needle: str, text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Where the needle's words stand in the text, whole and in order, whatever the case and punctuation."""
    wanted = words(needle)
    found = list(_WORD.finditer(text, start, len(text) if end is None else end))
    have = [_fold(word[0]) for word in found]
    return [
        (found[place].start(), found[place + len(wanted) - 1].end())
        for place, word in enumerate(have)
        if wanted and word == wanted[0] and have[place : place + len(wanted)] == wanted
    ]


def relayed_from(text: str, span: Span) -> str | None:
    """Whose words these are, if they follow someone's name in a copied chat or a passed-on message."""
    speakers = [line["name"] for line in _RELAYED.finditer(text, 0, min(span[0] + 1, VERY_LONG))]
    return speakers[-1] if speakers else None


def is_pasted(text: str, span: Span) -> bool:
    """Whether these words lie in a fence, a quotation, a forwarded mail or a very long text."""
    if len(text) > VERY_LONG or relayed_from(text, span):
        return True
    start = span[0]
    if (lead_in := _LEAD_IN.search(text)) and lead_in.end() <= start:
        return True
    if any(block.start() <= start < block.end() for block in _PASTED.finditer(text)):
        return True
    # A quoted name, as in `I work at "Acme"`, is still the user's own word.
    return any(
        quoted.start() <= start < quoted.end() and not _is_name(quoted[0])
        for quoted in _QUOTED.finditer(text)
    )


def _is_name(quoted: str) -> bool:
    inner = words(quoted)
    return len(inner) <= 4 and not {"i", "my", "we", "our", "is", "are"} & set(inner)


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()
