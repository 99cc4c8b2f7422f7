"""`memthru notes`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memthru.cli.options import Options, flags_for
from memthru.cli.output import progress, table, warn
from memthru.errors import BadRequest
from memthru.notes import Kind, Note, Role, Source, clipped, storable

if TYPE_CHECKING:
    from memthru.memory import Handle

_CLIP = 200
_EMBEDDING_SECONDS = 30

Id = Annotated[str, typer.Argument(metavar="ID", help="A note's id.")]
Text = Annotated[str | None, typer.Argument(metavar="TEXT", help="The note's words.")]
Subject = Annotated[str | None, typer.Option(metavar="WHO", help="Whom a fact is about; user unless given.")]
Key = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="What a fact is about, such as employer.")
]
Value = Annotated[str | None, typer.Option("--value", metavar="VALUE", help="A fact's value.")]
Keywords = Annotated[
    list[str] | None,
    typer.Option("--keyword", metavar="WORD", help="Fires a fragment; give it once for each."),
]
Category = Annotated[str | None, typer.Option(metavar="NAME", help="A fragment's category.")]
Part = Annotated[Role | None, typer.Option(help="What it is to the profile; detail keeps it out.")]
Sensitive = Annotated[
    bool | None, typer.Option("--sensitive/--not-sensitive", help="Show it only when a turn is about it.")
]
Until = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="The last day of a state.")
]
Metadata = Annotated[
    str | None, typer.Option(metavar="JSON", help='The app\'s own data, such as {"ticket": 7}.')
]
Expires = Annotated[
    str | None, typer.Option("--expires-at", metavar="WHEN", help="When to erase it, or never.")
]
Internal = Annotated[bool | None, typer.Option("--internal/--no-internal", help="Hide it from the user.")]
OfKind = Annotated[Kind | None, typer.Option(help="Only this kind.")]
OfSource = Annotated[Source | None, typer.Option(help="Only this source.")]
Since = Annotated[str | None, typer.Option(metavar="WHEN", help="Only from this time on.")]
Before = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="Only before this time.")]
Time = Annotated[str | None, typer.Option(metavar="WHEN", help="When it was said, in ISO 8601.")]


def list_notes(
    options: Options,
    kind: OfKind = None,
    source: OfSource = None,
    since: Since = None,
    until: Before = None,
    metadata: Metadata = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pins.")] = False,
    containing: Annotated[
        str | None,
        typer.Option("--containing", "-q", metavar="WORDS", help="Only notes with all these words."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many.")] = 50,
    cursor: Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from an earlier page.")] = None,
) -> None:
    """List current notes, newest first."""

    with options.here() as here:
        page = here.notes.page(
            **_filters(kind, source, since, until, metadata),
            pinned=pinned or None,
            q=containing,
            limit=min(limit, 10**9),
            cursor=cursor,
        )
        data = {"notes": [note.public() for note in page.notes], "next": page.next}
        if not page.notes:
            _show_nothing(here, options, data)
            return
        options.show(data, _table(here, page.notes))
        if page.next and not options.json:
            warn(f"there are more; raise --limit or add --cursor={page.next}")


def search_notes(
    options: Options,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question, or some words.")],
    tokens: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The budget; the policy's unless given.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=1000, metavar="N", help="The most notes.")] = None,
    kind: OfKind = None,
    source: OfSource = None,
    since: Since = None,
    until: Before = None,
    metadata: Metadata = None,
    reads: Annotated[
        str, typer.Option("--with", metavar="NAMES", help="Also search these shared memories, or me.")
    ] = "",
) -> None:
    """Rank notes as a chat turn would, best first."""
    from memthru.memory.keys import OWNER

    filters = _filters(kind, source, since, until, metadata)
    with options.here() as here:
        others = here.beside(OWNER, reads, "--with")
        with progress("Embedding new notes") as report:
            caught_up = here.search.embed_waiting(_EMBEDDING_SECONDS, report)
        if not caught_up:
            warn("some notes are found by keyword only so far; `memthru serve` embeds the rest")
        found, degraded, _ = here.search(" ".join(query), tokens, None, limit, others, **filters)
        if degraded:
            warn(f"only keywords were searched ({degraded}); see `memthru doctor`")
        data = {"notes": [reason.public() for reason in found], "degraded": degraded}
        if found:
            options.show(data, _table(here, [replace(reason.note, text=reason.shown) for reason in found]))
        else:
            _show_nothing(here, options, data)


def show(options: Options, note_id: Id) -> None:
    """Show a note whole, with its earlier values."""

    with options.here() as here:
        note = here.notes.get(note_id)
        history = here.notes.history(note)
        fields = {name: value for name, value in note.public().items() if value and name != "text"}
        lines = [
            f"{name:<13}{', '.join(value) if isinstance(value, list) else value}"
            for name, value in fields.items()
        ]
        lines += ["", note.text, *(["", "Earlier values:", _table(here, history)] if history else [])]
        options.show(note.public() | {"history": [old.public() for old in history]}, "\n".join(lines))


def add(
    options: Options,
    text: Text = None,
    kind: Annotated[
        Kind | None, typer.Option(help="fact with --key, fragment with --keyword, else journal.")
    ] = None,
    subject: Subject = None,
    key: Key = None,
    value: Value = None,
    many: Annotated[bool, typer.Option("--many", help="Add to the key's values; replace none.")] = False,
    keywords: Keywords = None,
    category: Category = None,
    time: Time = None,
    role: Part = None,
    sensitive: Sensitive = None,
    until: Until = None,
    pinned: Annotated[bool, typer.Option("--pin", "--pinned", help="Put it in every prompt.")] = False,
    metadata: Metadata = None,
    expires: Expires = None,
    internal: Internal = None,
) -> None:
    """Write a note."""
    from memthru.memory import notes

    draft = notes.Draft(
        text=text,
        kind=kind or ("fragment" if keywords else None),
        subject=subject,
        key=key,
        value=value,
        many=many,
        keywords=keywords or (),
        category=category,
        time=_time(time),
        pinned=pinned,
        role=role,
        sensitive=sensitive,
        until=until.date() if until else None,
        internal=bool(internal),
        **_app_fields(metadata, expires),
    )
    with options.here() as here:
        _show_one(here, options, here.notes.add(draft))


def edit(
    options: Options,
    note_id: Id,
    text: Text = None,
    text_flag: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="The same as TEXT.")] = None,
    subject: Subject = None,
    key: Key = None,
    value: Value = None,
    keywords: Keywords = None,
    category: Category = None,
    time: Time = None,
    role: Part = None,
    sensitive: Sensitive = None,
    until: Until = None,
    confirmed: Annotated[bool | None, typer.Option("--confirm/--unconfirm", help="Vouch for it.")] = None,
    metadata: Metadata = None,
    expires: Expires = None,
    internal: Internal = None,
) -> None:
    """Change a note. The words that are taken out are scrubbed."""

    words = {"text": text_flag if text is None else text, "subject": subject, "key": key, "value": value}
    fields: dict[str, Any] = {
        **words,
        "keywords": keywords,
        "category": category,
        "time": _time(time),
        "confirmed": confirmed,
        "role": role,
        "sensitive": sensitive,
        "until": until and until.date(),
        "internal": internal,
        **_app_fields(metadata, expires),
    }
    if all(given is None for given in fields.values()):
        raise BadRequest("nothing to change; give the new text, or see memthru notes edit --help")
    with options.here() as here:
        note, warnings = here.notes.correct(note_id, **fields)
        _show_one(here, options, note)
        for warning in warnings:
            warn(warning)


def pin(options: Options, note_id: Id) -> None:
    """Put a note in every prompt."""
    with options.here() as here:
        _show_one(here, options, here.notes.pin(note_id, True))


def unpin(options: Options, note_id: Id) -> None:
    """Let a note be recalled only when it fits."""
    with options.here() as here:
        _show_one(here, options, here.notes.pin(note_id, False))


def mark(
    options: Options,
    note_id: Id,
    helpful: Annotated[bool, typer.Option("--helpful/--wrong", help="A wrong note is not recalled.")],
) -> None:
    """Mark a note helpful or wrong."""
    with options.here() as here:
        _show_one(here, options, here.notes.mark(note_id, helpful))


def add_messages(
    options: Options,
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(metavar="FILE", help="A JSON list of chat messages; - is stdin.")
    ],
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="The app's id for the chat.")] = None,
    time: Time = None,
    metadata: Metadata = None,
    expires: Expires = None,
) -> None:
    """Store turns without a chat. With MEMTHRU_EXTRACT_MODEL set, a server then extracts their facts."""
    from memthru.protocols.json import parse

    messages = parse(file.read())
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise BadRequest('the file must be a JSON list such as [{"role": "user", "content": "Hello"}]')
    with options.here() as here:
        stored = here.messages.add(messages, conversation, _time(time), **_app_fields(metadata, expires))
        data = {"notes": [note.public() for note in stored.notes], "extracting": stored.extracting}
        options.show(data, _table(here, stored.notes))


def _filters(
    kind: str | None, source: str | None, since: str | None, until: str | None, metadata: str | None
) -> dict[str, Any]:
    times = {"since": _time(since, "--since"), "until": _time(until, "--until")}
    return {"kind": kind, "source": source, **times, "metadata": _metadata(metadata)}


def _app_fields(metadata: str | None, expires: str | None) -> dict[str, Any]:
    from memthru.memory.drafts import NEVER

    return {
        "metadata": _metadata(metadata),
        "expires_at": NEVER if expires == NEVER else _time(expires, "--expires-at"),
    }


def _metadata(given: str | None) -> dict[str, Any] | None:
    from memthru.protocols.json import parse

    if given is None:
        return None
    if not isinstance(parsed := parse(storable(given).encode()), dict):
        raise BadRequest('--metadata must be a JSON object, such as {"ticket": 7}')
    return parsed


def _time(given: str | None, flag: str = "--time") -> datetime | None:
    from memthru.text.times import parse_time

    try:
        return None if given is None else parse_time(given)
    except ValueError as error:
        raise BadRequest(f"{flag} {error}") from None


def _table(here: "Handle", notes: Sequence[Note]) -> str:

    rows = [
        (
            note.id,
            note.day(here.zone),
            note.kind,
            note.source,
            "pin" if note.pinned else "",
            clipped(note.text, _CLIP),
        )
        for note in notes
    ]
    return table(("ID", "DATE", "KIND", "SOURCE", "PIN", "TEXT"), rows)


def _show_one(here: "Handle", options: Options, note: Note) -> None:
    shown = here.notes.public(note)
    options.show(shown, _table(here, [note]))
    for warning in () if options.json else shown.get("warnings", ()):
        warn(warning)


def _show_nothing(here: "Handle", options: Options, data: Mapping[str, object]) -> None:
    from memthru.memory import keys

    others = here.elsewhere(keys.OWNER)
    lines = [f"No notes found in {options.space}." + (" These spaces have notes:" if others else "")]
    lines += [f"  {space}  ({flags_for(space).strip() or 'no flags'})" for space in others]
    options.show({**data, "spaces": list(map(asdict, others))}, "\n".join(lines))


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_notes,
    "search": search_notes,
    "show": show,
    "add": add,
    "add-messages": add_messages,
    "edit": edit,
    "pin": pin,
    "unpin": unpin,
    "mark": mark,
}
