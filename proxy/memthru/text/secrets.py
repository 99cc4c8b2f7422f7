"""Keeps API keys, private keys and card numbers out of the store. The model still gets them."""

import re
import time

from memthru.text.folding import fold

REDACTED = "[secret not stored]"

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:[^-]++|-(?!----))*+(?:-----END [A-Z0-9 ]{0,60}-----)?"
)
_SLICE = 131_072
_PAUSE = re.compile(r"\n|[a-z]\.? (?=[a-z]{1,12} [a-z]{1,12} )")
_LONG_TOKEN = re.compile(r"[A-Za-z0-9_+/-]{16}")
_KNOWN_KEY = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
        (?:sk|rk|xai|gsk|pplx|nvapi|csk|r8|hf|npm|pypi|glpat|gh[pousr]|github_pat|whsec|shpat|dop_v1|tvly|pcsk|mtk)
            [-_](?=[\w-]{0,200}[A-Z0-9]|[\w-]{0,20}[a-z]{20})[\w-]{16,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | AIza[\w-]{30,}+ | ya29\.[\w-]{20,}+ | x(?:ox[abeprs]|app)-[\w-]{10,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+ | AGE-SECRET-KEY-1\w{20,}+
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+
      | \d{8,10}:AA[\w-]{30,}+
    )""",
    re.VERBOSE | re.ASCII,
)
# A key of no known make is recognised by what it is called and by looking random.
_NAMED_KEY = re.compile(
    r"""(?:(?:api|secret|access|private|auth|account|subscription)[ _-]?key|token|secret|bearer)
        [\\"'`*]{0,3}(?:\ is\b)?[\s:=]{1,4}[\\"'`*]{0,3}
        (?P<key>(?=[\w+/.-]{0,200}\d)(?=[\w+/.-]{0,200}[a-z])[\w+/-]{16,}+(?:\.[\w+/-]++)*+=*)""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]|\d++")
_WORD = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})(?![a-f]+$)[a-z]{3,15}")
_JOINED = re.compile(r"[a-z]{3}[_./-][a-z]|[A-Z]{3}_[A-Z]|[a-z]{2}[A-Z][a-z]{3,15}+[A-Z][a-z]{2}")
_CARD_GROUPS = ([4, 4, 4, 4], [4, 4, 4, 4, 3], [4, 4, 4, 3], [4, 4, 4, 2], [4, 6, 5], [4, 6, 4], [4, 3, 3, 3])
_CARD_NAMED = re.compile(r"(?i)card|visa|amex|maestro|karte|carte|tarjeta")
_DIGIT_RUN = re.compile(r"\d(?:[ .\u00a0\u2010-\u2015-]{0,3}+\d){12,}+")
_GROUP = re.compile(r"\d+")
_ISSUERS = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6[0245])\d{14,17}"
)


def redact(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(_without_private_key, text)
    # A search holds the GIL from start to end, so it goes by slices, and other threads get as long after each.
    pieces, start = [], 0
    while pause := _PAUSE.search(text, start + _SLICE):
        began = time.thread_time()
        pieces.append(_redact_slice(text[start : pause.end()]))
        time.sleep(time.thread_time() - began)
        start = pause.end()
    return "".join([*pieces, _redact_slice(text[start:])])


def _redact_slice(text: str) -> str:
    if _LONG_TOKEN.search(text):
        text = _KNOWN_KEY.sub(lambda match: _without_key(match[0], match[0]), text)
        text = _NAMED_KEY.sub(lambda match: _without_key(match[0], match["key"]), text)
    return _DIGIT_RUN.sub(_without_cards, text)


def _without_key(text: str, key: str) -> str:
    """A name made of words, such as `prod-db-credentials-v2` or `getOauth2Token`, is no key."""
    pieces = _PIECE.findall(key)
    words = [piece for piece in pieces if _WORD.fullmatch(piece)]
    mostly_words = len(words) > 1 and len("".join(words)) >= 0.7 * len("".join(pieces))
    joined = _JOINED.search(key) and sum(map(str.isdigit, pieces)) <= 3
    return text if mostly_words and joined else text.removesuffix(key) + REDACTED


def is_card(digits: str) -> bool:
    """A known issuer's prefix and length, and a check digit that adds up."""
    if not _ISSUERS.fullmatch(digits):
        return False
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _without_private_key(match: re.Match[str]) -> str:
    """A key that was pasted without its last line ends where its encoded lines do."""
    if match[0].endswith("-----") and "-----END" in match[0]:
        return REDACTED
    end = max((line.end() for line in re.finditer(r"[A-Za-z0-9+/=]{20,}", match[0])), default=0)
    return REDACTED + match[0][end:] if end else match[0]


def _without_cards(run: re.Match[str]) -> str:
    """A run of digits can hold a card and more, such as its expiry date."""
    text, groups = run[0], list(_GROUP.finditer(run[0]))
    if run.string.endswith("+", 0, run.start()) or re.fullmatch(r"\d+\.\d+", text):
        return text
    named = _CARD_NAMED.search(run.string, max(0, run.start() - 60), run.end() + 30)
    pieces, done = [], 0
    for first, head in enumerate(groups):
        for last in range(first, min(first + 5, len(groups))) if head.start() >= done else ():
            parts = [fold(group[0]) for group in groups[first : last + 1]]
            grouped = [*map(len, parts)] in _CARD_GROUPS and (named or not _is_row(parts, len(groups)))
            if (len(parts) == 1 or grouped) and is_card("".join(parts)):
                pieces += [text[done : head.start()], REDACTED]
                done = groups[last].end()
                break
    return "".join(pieces) + text[done:]


def _is_row(parts: list[str], in_run: int) -> bool:
    """Figures side by side pass the check digit one time in ten. They are many, round, or of much the same size."""
    numbers = [int(part) for part in parts]
    alike = len(set(numbers)) > 2 and max(numbers) < 1.5 * min(numbers)
    return (
        in_run > len(parts) + 3 or alike or (min(numbers) > 0 and not any(number % 10 for number in numbers))
    )
