"""Indexes with which a request that frees room reads only a few of the queue's entries."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    # SQLite never used it, as queries spell its condition otherwise.
    op.drop_index("ix_queue_due", "queue")
    for name, columns, on_sqlite, on_postgresql in (
        ("ix_queue_due", ["rank", "lease_start"], "is_due = 1", "is_due"),
        ("ix_queue_lacking", ["start_at"], "rank < 3", "rank < 3"),
        ("ix_queue_over_quota", ["reservation_id"], "is_over_quota = 1", "is_over_quota"),
    ):
        op.create_index(
            name,
            "queue",
            columns,
            sqlite_where=sa.text(on_sqlite),
            postgresql_where=sa.text(on_postgresql),
        )
