"""A Markdown file as a list of items, with everything between them kept as it was."""

import re
from dataclasses import dataclass, replace

_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])(?:[ \t\xa0]+|$)")
_LAYOUT = re.compile(r"#{1,6}(?:\s|$)|(?:[-*_=] *){3,}$|<{7} |>{7} |\|{7} ")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_TAG = re.compile(
    r"<!--[ \xa0]*(n_[\w-]{1,62})((?:[ \xa0]+[\w:.+-]+){0,12})(?:[ \xa0]+(\{[^<>\n]*\}))?[ \xa0]*-->",
    re.ASCII,
)
_CLOCK = re.compile(r"\[([01]?\d|2[0-3]):([0-5]\d)\](?:[ \xa0]|$)", re.ASCII)
# A note's own text must not pass for a tag or a time. Markdown shows `\!` and `\[` without the backslash.
_ESCAPE = re.compile(r"(?<=<)(?=\\*!--)|\A(?=\\*\[\d\d?:\d\d\])")
_UNESCAPE = re.compile(r"(?<=<)\\(?=\\*!--)|\A\\(?=\\*\[\d\d?:\d\d\])")


@dataclass(frozen=True, slots=True)
class Item:
    """A list item, a paragraph or a block of code."""

    text: str
    id: str | None = None
    about: tuple[str, ...] = ()
    """The words after the id in the item's tag. The last can be a JSON object."""
    clock: tuple[int, int] | None = None
    line: int = 0
    raw: str = ""
    """The lines as they were read; empty for an item that is to be written anew."""

    def written(self) -> str:
        if self.raw:
            return self.raw
        clock = f"[{self.clock[0]:02}:{self.clock[1]:02}] " if self.clock else ""
        first, *rest = _ESCAPE.sub(r"\\", self.text).split("\n")
        lines = [f"- {clock}{first}", *(f"  {line}" if line else "" for line in rest)]
        # Words after a closing fence would keep it open.
        gap = "\n  " if _FENCE.fullmatch(lines[-1].strip()) else " "
        return "\n".join(lines) + (f"{gap}<!-- {' '.join((self.id, *self.about))} -->" if self.id else "")

    def saying(self, text: str) -> "Item":
        return self if text == self.text else replace(self, text=text, raw="")


Page = list[Item | str]
"""A string is a line that is no note: a heading, a comment, a rule or a blank."""


def tidy(text: str) -> str:
    """Text without the differences that editors make unasked."""
    return "\n".join(line.rstrip() for line in re.split("\r\n?|\n", text)).strip()


def has_tags(text: str) -> bool:
    return bool(_TAG.search(text))


def items(page: Page) -> list[Item]:
    return [part for part in page if isinstance(part, Item)]


def written(page: Page) -> str:
    return "".join(f"{part if isinstance(part, str) else part.written()}\n" for part in page)


def parse(text: str) -> Page:
    lines = text.removesuffix("\n").split("\n") if text else []
    page: Page = []
    at = _front_matter(lines)
    page += lines[:at]
    while at < len(lines):
        end = _layout_end(lines, at)
        if end > at:
            page += lines[at:end]
        else:
            end = _item_end(lines, at)
            page.append(_item(lines[at:end], at + 1))
        at = end
    return [part.raw if isinstance(part, Item) and not (part.text or part.id) else part for part in page]


def _front_matter(lines: list[str]) -> int:
    if lines[:1] != ["---"] or "---" not in lines[1:100]:
        return 0
    end = lines.index("---", 1) + 1
    return 0 if any(_TAG.search(line) for line in lines[:end]) else end


def _layout_end(lines: list[str], at: int) -> int:
    line = lines[at].strip()
    if _TAG.search(line):
        return at
    if line.startswith("<!--"):
        for end in range(at, min(len(lines), at + 200)):
            if "-->" in lines[end]:
                return end + 1 if lines[end].rstrip().endswith("-->") and not _TAG.search(lines[end]) else at
    return at + 1 if not line or _LAYOUT.match(lines[at]) else at


def _item_end(lines: list[str], start: int) -> int:
    """An item takes the indented lines below it, up to its tag if another tag follows among them."""
    end = _fence_end(lines, start)
    tagged = end if any(_TAG.search(line) for line in lines[start:end]) else 0
    for at in range(end, len(lines)):
        line = lines[at]
        if not line.strip():
            continue
        if not line.startswith((" ", "\t")) and (tagged or at > end or not _wraps(lines[at - 1], line)):
            break
        if _TAG.search(line):
            if tagged:
                return tagged
            tagged = at + 1
        end = at + 1
    return end


def _fence_end(lines: list[str], start: int) -> int:
    if fence := _FENCE.match(lines[start]):
        for at in range(start + 1, len(lines)):
            if _TAG.search(lines[at]):
                break
            if lines[at].startswith(fence[0]):
                return at + 1
    return start + 1


def _wraps(before: str, line: str) -> bool:
    """Whether a line goes on with a sentence, a table or a quotation, or is a note of its own."""
    if line.startswith(("|", ">")):
        return before.startswith(line[0]) and not _LAYOUT.match(line)
    return len(before) >= (50 if line[0].islower() else 70) and not before.rstrip().endswith((".", "!", "?"))


def _item(lines: list[str], number: int) -> Item:
    first = lines[0].lstrip()
    bullet = _BULLET.match(first)
    fenced = not bullet and _FENCE.match(first)
    rest = lines[1:] if fenced else [re.sub(r"\A(?: {1,2}|\t)", "", line) for line in lines[1:]]
    text = "\n".join([first[bullet.end() :] if bullet else first, *rest])
    tag = _TAG.search(text)
    if tag:
        before, after = text[: tag.start()], _TAG.sub("", text[tag.end() :])
        text = before.rstrip(" ") + ("" if after[:1] in " \n.,;:!?" else " ") + after
    clock = _CLOCK.match(text)
    return Item(
        text=_UNESCAPE.sub("", tidy(text[clock.end() :] if clock else text)),
        id=tag[1] if tag else None,
        about=(*tag[2].split(), *filter(None, [tag[3]])) if tag else (),
        clock=(int(clock[1]), int(clock[2])) if clock else None,
        line=number,
        raw="\n".join(lines),
    )
