"""What the profile needs to know of a note. Stored notes are judged afterwards, in the background."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("role", "until"):
        op.add_column("notes", sa.Column(name, sa.Text()))
    for name in ("sensitive", "judged"):
        op.add_column("notes", sa.Column(name, sa.Boolean()))
    for name in ("pinned_by_user", "extracted"):
        op.add_column("notes", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("notes", sa.Column("statements", sa.JSON(none_as_null=True)))
    for name, columns, where in (
        ("notes_by_role", ["space", "role", "kind", "time", "seq"], "role <> 'detail'"),
        ("notes_to_judge", ["space", "judged", "time", "seq"], "judged IS NULL AND source <> 'replied'"),
    ):
        op.create_index(name, "notes", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
