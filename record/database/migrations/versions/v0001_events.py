"""Conversations and their events."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "onrecord_conversations",
        Column("id", Text, primary_key=True),
        Column("sequence", Integer, nullable=False),
        Column("hash", Text, nullable=False),
        Column("started", Text, nullable=False),
        Column("updated", Text, nullable=False),
    )
    op.create_table(
        "onrecord_events",
        Column("conversation", Text, primary_key=True),
        Column("sequence", Integer, primary_key=True, autoincrement=False),
        Column("time", Text, nullable=False),
        Column("format", Integer, nullable=False),
        Column("batch", Text, nullable=False),
        Column("hash", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
