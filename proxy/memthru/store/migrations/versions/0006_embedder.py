"""Each space's own embedder, and room for a note's former vectors while its space moves to another."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("spaces", sa.Column("embedder", sa.Text()))
    op.add_column("vectors", sa.Column("former_model", sa.Text()))
    op.add_column("vectors", sa.Column("former_data", sa.LargeBinary()))
