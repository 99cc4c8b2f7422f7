"""A list of forgets, so that one can be lifted, and how far each tombstone reaches."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "forgets",
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("erased", sa.JSON(none_as_null=True)),
        sa.Column("lifted_at", sa.Double()),
        sa.PrimaryKeyConstraint("space", "id"),
    )
    for name in ("reach", "forget"):
        op.add_column("tombstones", sa.Column(name, sa.Text()))
    # The key of `erasures` gains a column, which SQLite can only do by making the table again.
    op.execute("CREATE TABLE erasures_before AS SELECT space, mark, how FROM erasures")
    op.drop_table("erasures")
    op.create_table(
        "erasures",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("space", "mark", "forget", "how")),
        sa.PrimaryKeyConstraint("space", "mark", "forget"),
    )
    op.execute("INSERT INTO erasures SELECT space, mark, '', how FROM erasures_before")
    op.drop_table("erasures_before")
