"""Tenants' defaults, usage by day, the bytes of each space, and an app's own fields of a note."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _counter(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")


def upgrade() -> None:
    json, expiring = sa.JSON(none_as_null=True), sa.text("expires_at IS NOT NULL")
    op.add_column("notes", sa.Column("metadata", json))
    op.add_column("notes", sa.Column("expires_at", sa.Double()))
    op.add_column("notes", sa.Column("internal", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(
        "notes_by_expiry", "notes", ["expires_at"], sqlite_where=expiring, postgresql_where=expiring
    )
    op.add_column("keys", sa.Column("grants", json))
    op.add_column("spaces", _counter("bytes"))
    size = "length(CAST(text AS BLOB))" if op.get_bind().dialect.name == "sqlite" else "octet_length(text)"
    op.execute(
        f"UPDATE spaces SET bytes = (SELECT coalesce(sum({size}), 0) FROM notes WHERE space = spaces.id)"
    )
    op.create_table("tenants", sa.Column("name", sa.Text(), primary_key=True), sa.Column("defaults", json))
    op.create_table(
        "usage",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("tenant", "day", "user", "model")),
        *map(_counter, ("requests", "sent", "saved", "calls", "tokens_in", "tokens_out", "charged")),
    )
