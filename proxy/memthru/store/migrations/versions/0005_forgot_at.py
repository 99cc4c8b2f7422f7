"""When each space last had a forget that covers the words still on their way to it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("spaces", sa.Column("forgot_at", sa.Double(), nullable=False, server_default="0"))
