"""An index of events by kind, and the uses of grants that are counted across conversations. No event changes."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET LOCAL statement_timeout = 0")  # A large record takes longer to index than any other statement.
    op.execute("CREATE INDEX onrecord_events_by_kind ON onrecord_events (substr(body, 10, 4), conversation, sequence)")
    op.create_table(
        "onrecord_shared_uses",
        Column("holder", Text, primary_key=True),
        Column("grant", Text, primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
    )
