"""What the index derives from a note's sentences, beside its vectors. Older rows have none."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("vectors", sa.Column("sentences", sa.LargeBinary()))
