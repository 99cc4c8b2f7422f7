"""Every table. Times are seconds since the epoch, and `space` is `Space.id`.

A column that can hold what a person wrote must be covered by forget, and a change here needs a migration.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData()

_Serial = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, type_: Any, **more: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **more)


def _counter(name: str) -> Column[Any]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _json(name: str) -> Column[Any]:
    return Column(name, JSON(none_as_null=True))


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where))


def suit_postgres() -> None:
    """Naming its options loads PostgreSQL's dialect, which a server on SQLite is spared."""
    for index in (index for table in metadata.tables.values() for index in table.indexes):
        index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]


meta = Table("meta", metadata, Column("name", Text, primary_key=True), _required("value", Text))

spaces = Table(
    "spaces",
    metadata,
    Column("id", Text, primary_key=True),
    _required("tenant", Text),
    _required("user", Text),
    _required("persona", Text),
    _counter("version"),  # moves with every write
    _counter("epoch"),  # moves when something that a cache may hold is edited, hidden or removed
    _counter("forgets"),  # moves when the tombstones or the erasures change
    _required("forgot_at", Double, server_default="0"),  # see `spaces.cover_earlier`
    _json("chosen"),  # the space's own policy and dials
    _required("created_at", Double),
    Column("active_at", Double),  # the last chat turn
    Column("consolidated_at", Double),
    _counter("consolidated_version"),
    _counter("tokens_saved"),
    _counter("tokens_spent"),
    _counter("bytes"),  # see `notes.size`
    Column("embedder", Text),  # under `auto`: empty for English, "moving", or "multilingual"
    Index("spaces_by_owner", "tenant", "user"),
)

notes = Table(
    "notes",
    metadata,
    Column("seq", _Serial, primary_key=True),
    _required("space", Text),
    _required("id", Text),
    _required("version", BigInteger),  # the space's version when the row last changed
    _required("kind", Text),
    _required("text", Text),
    _required("time", Double),
    _required("source", Text),
    _json("derived_from"),
    _required("pinned", Boolean),
    _required("confirmed", Boolean),
    Column("importance", Double),
    Column("emotion", Double),
    _required("helpful", Integer),
    Column("hidden", Text),
    _json("cues"),
    Column("conversation", Text),
    Column("speaker", Text),
    _required("approximate", Boolean),
    Column("fingerprint", Text),
    Column("link", Text),
    Column("origin", Text),
    Column("subject", Text),
    Column("key", Text),
    Column("value", Text),
    _required("many", Boolean),
    Column("quote", Text),
    Column("valid_from", Double),
    Column("valid_until", Double),
    _json("keywords"),
    Column("category", Text),
    _json("options"),
    Column("slot", Text),  # see `notes.slot`
    Column("embedded", Text),  # the embedder that made this note's vectors; empty until one has
    Column("extract_due", Boolean),  # true while the message waits for the extractor
    Column("role", Text),
    Column("until", Text),  # YYYY-MM-DD
    Column("sensitive", Boolean),
    Column("judged", Boolean),  # empty until the note's words have been read for its role and sensitivity
    _required("pinned_by_user", Boolean, server_default=false()),
    _required("extracted", Boolean, server_default=false()),
    _json("statements"),  # places in the text, and ids
    Column("utc_offset", Integer),  # minutes
    Column("edited_at", Double),
    _json("metadata"),
    Column("expires_at", Double),
    _required("internal", Boolean, server_default=false()),
    # SQLite has no statistics here, so a narrow index must also give the order, or a wide one that does is walked.
    Index("notes_by_id", "space", "id", unique=True),
    Index("notes_by_version", "space", "version", "seq"),
    Index("notes_by_time", "space", "time", "seq"),
    Index("notes_by_kind", "space", "kind", "time", "seq"),
    Index("notes_by_embedder", "space", "embedded"),
    _partial(
        "notes_by_conversation",
        "space",
        "conversation",
        "kind",
        "time",
        "seq",
        where="conversation IS NOT NULL",
    ),
    _partial("notes_by_fingerprint", "space", "fingerprint", where="fingerprint IS NOT NULL"),
    _partial("notes_by_origin", "space", "origin", where="origin IS NOT NULL"),
    _partial("notes_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
    _partial("notes_by_slot", "space", "slot", where="slot IS NOT NULL"),
    _partial("notes_pinned", "space", "pinned", "time", "seq", where="pinned"),
    _partial("notes_to_extract", "space", "conversation", "time", "seq", where="extract_due IS NOT NULL"),
    _partial("notes_by_role", "space", "role", "kind", "time", "seq", where="role <> 'detail'"),
    _partial(
        "notes_to_judge", "space", "judged", "time", "seq", where="judged IS NULL AND source <> 'replied'"
    ),
    _partial(
        "notes_to_embed", "space", "embedded", "time", "seq", where="embedded IS NULL AND source <> 'replied'"
    ),
    sqlite_autoincrement=True,
)

# `notes.derived_from` turned round, to find what was made from a note.
derivations = Table(
    "derivations",
    metadata,
    Column("space", Text, primary_key=True),
    Column("source_id", Text, primary_key=True),
    Column("note_id", Text, primary_key=True),
    Index("derivations_by_note", "space", "note_id", "source_id"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("space", Text, primary_key=True),
    Column("note_id", Text, primary_key=True),
    _required("model", Text),
    _required("version", BigInteger),
    _required("data", LargeBinary),  # one row for each of the note's sentences
    Column("sentences", LargeBinary),  # what the index derives from their words: numbers and hashes
    Column("former_model", Text),  # these two serve recall while the space moves to another embedder
    Column("former_data", LargeBinary),
    Index("vectors_by_version", "space", "version"),
)

# The ids of removed notes, so that every process can drop them from its index.
removals = Table(
    "removals",
    metadata,
    Column("space", Text, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("note_id", Text, primary_key=True),
)

# One row for each user message with one of its replies. Rows form a tree, and hold fingerprints and ids.
turns = Table(
    "turns",
    metadata,
    Column("space", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    _required("version", BigInteger),
    _required("conversation", Text),
    Column("parent", Text),
    _required("depth", Integer),
    _required("said", Text),
    _required("reply", Text),
    Column("request", Text),
    Column("said_note", Text),
    _json("reply_notes"),
    _required("never_store", Boolean),
    Column("withdrawn", Text),
    _required("time", Double),
    _required("created_at", Double),
    _json("record"),
    Index("turns_by_words", "space", "said", "reply", "version"),
    Index("turns_by_conversation", "space", "conversation", "version"),
    Index("turns_by_reply", "space", "reply"),
)

traces = Table(
    "traces",
    metadata,
    Column("id", Text, primary_key=True),
    _required("space", Text),
    _required("created_at", Double),
    _required("task", Boolean),
    _json("detail"),
    Index("traces_by_space", "space", "created_at"),
    Index("traces_by_age", "created_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("space", Text),
    _required("kind", Text),
    _required("key", Text),
    _json("payload"),
    Column("credential", Text),  # a keyed hash of the client's key, which only some process's memory holds
    _counter("round"),  # moves when the job is queued again, so that a running one runs once more
    _counter("attempts"),
    _required("failed", Boolean),
    Column("error", Text),
    _required("run_at", Double),
    Column("lease", Text),
    Column("leased_until", Double),
    _required("created_at", Double),
    Index("jobs_by_key", "space", "kind", "key", unique=True),
    Index("jobs_by_time", "kind", "run_at"),
    sqlite_autoincrement=True,
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    _required("space", Text),
    _required("kind", Text),
    _required("state", Text),
    _json("note_ids"),
    _json("detail"),
    Column("mark", Text),
    _required("created_at", Double),
    Column("due_at", Double),
    Column("decided_at", Double),
    Index("reviews_by_space", "space", "state"),
)

# Keyed hashes of forgotten values.
tombstones = Table(
    "tombstones",
    metadata,
    Column("space", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("mark", Text, primary_key=True),
    _required("digits", Boolean),
    _required("length", Integer),
    Column("reach", Text),
    Column("forget", Text),  # the forget that made it; none in those from before forgets were listed
)

# Each forget that erased something or left a tombstone. It holds counts, and never the value.
forgets = Table(
    "forgets",
    metadata,
    Column("space", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    _required("created_at", Double),
    _json("erased"),
    Column("lifted_at", Double),
)

# Forgets, lifts and key revocations, in order, as ids and keyed hashes. It outlives the spaces that it tells of.
ledger = Table(
    "ledger", metadata, Column("seq", _Serial, primary_key=True), _required("id", Text), _json("entry")
)

# Keyed marks of the messages and facts that a forget cut or erased.
erasures = Table(
    "erasures",
    metadata,
    Column("space", Text, primary_key=True),
    Column("mark", Text, primary_key=True),
    Column("forget", Text, primary_key=True),  # empty for an edit, for retention and for older marks
    _required("how", Text),
)

# Forgets whose bytes are not reclaimed yet, so that a crash in the middle is finished later.
cleanups = Table("cleanups", metadata, Column("id", Text, primary_key=True), _required("space", Text))

# What a running or recent import has written, so that it can be undone.
import_batches = Table(
    "import_batches",
    metadata,
    Column("space", Text, primary_key=True),
    Column("import_id", Text, primary_key=True),
    Column("batch", Integer, primary_key=True),
    _json("note_ids"),
    _required("written_at", Double),
)

# The panel's sessions and one-use links, by keyed hash, each with the key that vouches for it.
panel_passes = Table(
    "panel_passes",
    metadata,
    Column("mark", Text, primary_key=True),
    _required("kind", Text),
    Column("key", Text),
    Column("tenant", Text),
    Column("user", Text),
    Column("persona", Text),
    _required("expires_at", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("digest", Text),
    _required("tenant", Text),
    Column("user", Text),
    Column("name", Text),
    Column("rate_limit", Integer),
    _required("created_at", Double),
    Column("revoked_at", Double),
    _json("grants"),  # the shared memories that a user's key may read
    Index("keys_by_digest", "digest", unique=True),
)

tenants = Table("tenants", metadata, Column("name", Text, primary_key=True), _json("defaults"))

# Counts by day. The row with no model counts chat requests, and the others memthru's own calls.
usage = Table(
    "usage",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("day", Text, primary_key=True),  # YYYY-MM-DD, in UTC
    Column("user", Text, primary_key=True),  # empty for users who were deleted
    Column("model", Text, primary_key=True),
    *map(_counter, ("requests", "sent", "saved", "calls", "tokens_in", "tokens_out", "charged")),
)

# Ids of responses and conversations whose history a provider holds.
chains = Table(
    "chains",
    metadata,
    Column("space", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    _required("forgets", BigInteger),
    _json("detail"),
    _required("created_at", Double),
    Index("chains_by_id", "id"),
)

# Markdown folders that have been synced.
folders = Table(
    "folders",
    metadata,
    Column("space", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    _json("state"),
    _required("synced_at", Double),
)
