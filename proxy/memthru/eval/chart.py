"""The scoreboard as an SVG picture: right answers beside what they cost."""

from collections.abc import Sequence
from html import escape

from memthru.eval.scores import Score

_WIDTH, _TOP, _ROW = 760, 76, 28
_SCORES_AT, _TOKENS_AT, _BAR = 130, 450, 240


def chart(title: str, scores: Sequence[Score], measure: str) -> str:
    """`measure` is `in_prompt` or `answered`."""
    height = _TOP + _ROW * len(scores) + 12
    most = max((score.prompt_tokens for score in scores if not score.not_measured), default=0) or 1
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2933">',
        f"<title>{_safe(title)}</title>",
        f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
        _text(16, 28, title, ' font-size="16" font-weight="600"'),
        _text(
            _SCORES_AT,
            62,
            "Right answers" if measure == "answered" else "Right prompts",
            ' font-weight="600"',
        ),
        _text(_TOKENS_AT, 62, "Prompt tokens per question", ' font-weight="600"'),
    ]
    for row, score in enumerate(scores):
        top = _TOP + row * _ROW
        parts.append(_text(16, top + 14, score.policy[:16]))
        if score.not_measured:
            parts.append(
                _text(_SCORES_AT, top + 14, f"not measured: {score.not_measured}", ' fill="#616e7c"')
            )
            continue
        right, asked = score.tally(measure)
        parts += _bar(_SCORES_AT, top, right / (asked or 1), f"{right}/{asked}", "#2f6f9f")
        parts += _bar(_TOKENS_AT, top, score.prompt_tokens / most, f"{score.prompt_tokens:,}", "#c9822b")
    return "\n".join([*parts, "</svg>", ""])


def _bar(left: int, top: int, share: float, label: str, colour: str) -> list[str]:
    width = round(share * _BAR)
    bar = f'<rect x="{left}" y="{top}" width="{width}" height="18" rx="2" fill="{colour}"/>'
    return [bar, _text(left + width + 6, top + 14, label)]


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape("".join(filter(str.isprintable, text)))
