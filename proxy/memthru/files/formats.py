"""Telling each file's format from its shape."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from memthru.errors import BadRequest
from memthru.files import encodings, pages, sources
from memthru.files.reader import ImportOptions, Reading, Report
from memthru.files.readers import (
    chatgpt,
    claude,
    claude_code,
    document,
    exported,
    fragment_lists,
    gemini,
    librechat,
    lorebooks,
    mem0,
    open_webui,
    plain,
    sillytavern,
    workspace,
)
from memthru.files.records import records
from memthru.files.sources import File
from memthru.files.times import Times
from memthru.notes import Note

Reader = Callable[[Iterable[Any], Reading], Iterator[Note]]

# In order: a later shape is looser, and could be mistaken for an earlier one.
_JSON_FORMATS: list[tuple[str, Callable[[dict[str, Any]], bool], Reader]] = [
    ("memthru", exported.recognises, exported.read),
    ("claude", claude.recognises, claude.read),
    ("chatgpt", chatgpt.recognises, chatgpt.read),
    ("claude-code", claude_code.recognises, claude_code.read),
    ("librechat", librechat.recognises, librechat.read),
    ("gemini", gemini.recognises, gemini.read),
    ("open-webui", open_webui.recognises, open_webui.read),
    ("sillytavern-chat", sillytavern.recognises, sillytavern.read),
    ("character-card", lorebooks.recognises_card, lorebooks.read_card),
    ("world-info", lorebooks.recognises_world, lorebooks.read_world),
    ("mem0", mem0.recognises, mem0.read),
    ("openai-messages", plain.recognises_chats, plain.read_chats),
    ("jsonl", plain.recognises, plain.read),
    ("fragments", fragment_lists.recognises_rows, fragment_lists.read_rows),
]
_MARKDOWN = (".md", ".markdown")
_ZIPS = (b"PK\x03\x04", b"PK\x05\x06")
_ADVICE = {
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"7z\xbc\xaf": "is a 7z archive; unpack it first",
    b"Rar!": "is a RAR archive; unpack it first",
    b"%PDF": "is a PDF, which memthru does not import",
    b"\xd0\xcf\x11\xe0": "is an Office file; save the sheet as CSV",
    b"SQLite format": "is a database; export from its app instead",
}
_OFFICE = ("/[Content_Types].xml", "/mimetype")
_KNOWN = (
    "memthru imports JSON Lines with a role and content; exports of ChatGPT, Claude, Claude Code, Gemini,"
    " LibreChat, Open WebUI, SillyTavern, mem0 and itself; cards; OpenClaw workspaces; tables with keyword and"
    " definition columns; and documents whose name ends in .md or .txt"
)
_UNKNOWN = f"is in no known format. {_KNOWN}"
_TELLTALE = re.compile(r'"(mapping|chat_messages|currentId|chat_metadata|entries|role|memory|memthru)"\s*:')
# A code fence or a comment above JSON does not make it another format: the parser names it as the fault.
_JSON = re.compile(r'[\s\ufeff]*((```|//).*\n\s*)?(\{|\[\s*([\[\]{"]|\d+\s*[,\]]|null|$))')
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_WORKSPACE = re.compile(r"(?:^|[/\\])memory(?:\.md$|[/\\][^/\\]*$)", re.IGNORECASE)
_RECORD_LINE = re.compile(r'^\[?\{"', re.MULTILINE)
_TITLED = re.compile(r"\s*+#{1,6} \S")
_HEAD = 2**15


@dataclass
class Recognised:
    """A file whose format is known."""

    file: File
    format: str
    read: Callable[[Reading], Iterator[Note]]
    times: Times
    loose: bool = False
    """An app's account file, or something attached to a chat, could have this shape too."""


class _Unknown(Exception):
    """Why a file is in no known format, as the end of a sentence that begins with its name."""


def detect(
    name: str, files: list[File], options: ImportOptions, report: Report, stack: ExitStack
) -> list[Recognised]:
    """What can be imported from one thing that a person named. Zips stay open on `stack`."""
    found: list[Recognised] = []
    faults: list[BadRequest] = []
    for file in _unpacked(files, options, stack, depth=2):
        reading = Reading(file.name, options, report, Times(options.zone, options.dates))
        try:
            found.append(_detected(file, reading))
        except _Unknown as unknown:
            if file.alone:
                raise BadRequest(f"{file.name} {unknown}", code="unknown_format") from None
            faults += [unknown.__cause__] if isinstance(unknown.__cause__, BadRequest) else []
            report.skip("a file in no known format", file.name)
    if any(map(_is_an_apps, found)):
        # Claude Code keeps a MEMORY.md beside its sessions, which is the agent's index and not the person's pins.
        agents_own = "openclaw" if any(one.format == "claude-code" for one in found) else None
        for one in [one for one in found if one.loose or one.format == agents_own]:
            report.skip("a file that belongs to the export and holds no memories", one.file.name)
            found.remove(one)
    if not found:
        nothing = BadRequest(f"{name} holds no file in a known format. {_KNOWN}", code="unknown_format")
        raise faults[0] if faults else nothing
    # A pin is also in the file of its kind, and the first of the two lines counts.
    return sorted(found, key=lambda one: not one.file.name.endswith(pages.PINS))


def _is_an_apps(found: Recognised) -> bool:
    """Whether the folder or zip that holds this file is an app's, and not just someone's notes."""
    if found.format == "openclaw":
        return bool(_WORKSPACE.search(found.file.name))
    return found.format not in ("fragments", "jsonl", "openai-messages", "document")


def _unpacked(files: list[File], options: ImportOptions, stack: ExitStack, depth: int) -> Iterator[File]:
    """ChatGPT's privacy portal sends a zip of zips, so one may be inside another; no deeper."""
    left = options.max_bytes
    for file in files:
        if not (file.head(4).startswith(_ZIPS) and depth):
            yield file
            continue
        members = sources.unzipped(file, stack, left)
        left -= sum(member.size for member in members)
        if not any(member.name.endswith(_OFFICE) for member in members):
            yield from _unpacked(members, options, stack, depth - 1)
        elif file.alone:
            raise BadRequest(f"{file.name} is an Office file; save the sheet as CSV", code="unknown_format")
        else:
            yield file


def _detected(file: File, reading: Reading) -> Recognised:
    """A card, JSON, a workspace's page, a table or a document, in that order."""
    start = file.head(_HEAD)
    if start.startswith(lorebooks.PNG):
        return _card(file, reading)
    head = _decoded_head(file, start, reading)
    if not head.strip():
        raise _Unknown("is empty")
    name = file.name.lower()
    is_markdown = name.endswith(_MARKDOWN)
    is_document = name.endswith(document.SUFFIXES) or (file.alone and _TITLED.match(head))
    if _JSON.match(head) and not is_markdown:
        try:
            return _json(file, reading)
        except BadRequest as fault:
            # What cannot be parsed may be a file that was attached to a chat, or a damaged part of the export.
            if (file.alone and not is_document) or fault.status != 400 or _TELLTALE.search(head):
                raise
            if not is_document:
                raise _Unknown(_UNKNOWN) from fault
    if found := _page_or_table(file, head, reading):
        return found
    if name.endswith("myactivity.html"):
        raise _Unknown("is Takeout's page for reading; export My Activity again, with JSON as its format")
    broken_json = _TELLTALE.search(head) and _RECORD_LINE.search(head) and not is_markdown
    if is_document and not broken_json:
        return Recognised(file, "document", partial(_whole, document.read, file), reading.times, loose=True)
    if head.startswith("--") and "Content-Disposition: form-data" in head:
        raise _Unknown("is a form; send the file itself as the body, as curl --data-binary does")
    if file.alone and _TELLTALE.search(head):
        # JSON whose beginning is damaged: the parser names the place.
        return _json(file, reading)
    raise _Unknown(fragment_lists.missing_column(head) or _UNKNOWN)


def _page_or_table(file: File, head: str, reading: Reading) -> Recognised | None:
    # A title above a table can begin with # and hold a date, and Markdown can hold a table drawn with bars.
    header = fragment_lists.find_header(head)
    if page := workspace.page_name(file.name, head, by_title=file.alone and (not header or header[1] == "|")):
        kind = "markdown" if pages.is_ours(head) else "openclaw"
        return Recognised(file, kind, partial(_whole, partial(workspace.read, page), file), reading.times)
    if header is None:
        return None
    names, _, rows = head.split("\n", header[0])[-1].partition("\n")
    # Any attachment or document could have columns called name and description.
    loose = not re.search("keyword|definition", names, re.IGNORECASE)
    if file.name.lower().endswith(_MARKDOWN) and (loose or not file.alone or header[1] != "|"):
        return None
    if file.size <= _HEAD and not any(map(str.isalnum, rows)):
        raise _Unknown("has a header and no rows")
    return Recognised(
        file, "fragments", partial(_whole, fragment_lists.read_table, file), reading.times, loose
    )


def _whole(read: Callable[[str, Reading], Iterator[Note]], file: File, reading: Reading) -> Iterator[Note]:
    return read(file.text(reading), reading)


def _decoded_head(file: File, start: bytes, reading: Reading) -> str:
    """The file's first characters. Sets its encoding."""
    for magic, advice in _ADVICE.items():
        if start.startswith(magic):
            raise _Unknown(advice)
    with file.open() as stream:
        shown = encodings.detected(stream)
    marked = shown if start.startswith(_BYTE_ORDER_MARKS) else None
    if (encoding := marked or reading.options.encoding or shown) is None:
        raise _Unknown(_UNKNOWN)
    file.encoding, file.guessed = encoding, not (reading.options.encoding or encoding.startswith("utf"))
    try:
        head = codecs.getincrementaldecoder(encoding)("replace").decode(start)
    except UnicodeError:
        raise _Unknown(f"is not {encoding} text") from None
    return re.sub("\r\n?", "\n", head)


def _json(file: File, reading: Reading) -> Recognised:
    def through(reader: Reader) -> Callable[[Reading], Iterator[Note]]:
        return lambda pass_: reader(records(file, pass_), pass_)

    first = []
    # The first record can be null, or a conversation with nothing in it.
    for record in islice(records(file, reading), 20):
        for name, recognises, reader in _JSON_FORMATS:
            if isinstance(record, dict) and recognises(record):
                return Recognised(file, name, through(reader), reading.times)
        first.append(record)
    lone = len(first) == 1 and not reading.item and isinstance(first[0], dict)
    if lone and fragment_lists.recognises_names(first[0]):
        return Recognised(file, "fragments", through(fragment_lists.read_names), reading.times, loose=True)
    raise _Unknown(_UNKNOWN if any(first) else "holds no records")


def _card(file: File, reading: Reading) -> Recognised:
    with file.open() as stream:
        chunk = lorebooks.card_in_png(stream, reading)
    if chunk is None:
        raise _Unknown(
            "is a picture with no character card in it; an editor or an upload may have stripped it"
        )
    card = lorebooks.decoded_card(chunk, reading)
    return Recognised(file, "character-card", partial(lorebooks.read_card, [card]), reading.times)
