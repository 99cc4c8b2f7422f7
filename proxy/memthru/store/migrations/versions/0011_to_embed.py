"""Finding the user's newest words that have no vectors, however many replies wait too."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    where = sa.text("embedded IS NULL AND source <> 'replied'")
    columns = ["space", "embedded", "time", "seq"]
    op.create_index("notes_to_embed", "notes", columns, sqlite_where=where, postgresql_where=where)
