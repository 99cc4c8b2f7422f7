"""When a note's text last changed, so that a reply's explanation can say that the model saw other words."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("notes", sa.Column("edited_at", sa.Double()))
