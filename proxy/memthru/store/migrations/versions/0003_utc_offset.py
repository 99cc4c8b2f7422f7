"""The offset from UTC of the place where a note was said. Older notes have none, and take their reader's."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("notes", sa.Column("utc_offset", sa.Integer()))
