"""The tables as of `SCHEMA_VERSION`. A change here needs a migration."""

from sqlalchemy import Column, Integer, MetaData, Table, Text

SCHEMA_VERSION = "0001"
VERSION_TABLE = "onrecord_version"

metadata = MetaData()

# Each conversation's head. Appends compare and move it, and it shows when the newest events have been cut off.
conversations = Table(
    "onrecord_conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sequence", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("started", Text, nullable=False),
    Column("updated", Text, nullable=False),
)

# Times and bodies are text, not native types, because the hash covers exactly what is stored.
events = Table(
    "onrecord_events",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("time", Text, nullable=False),
    Column("format", Integer, nullable=False),
    Column("batch", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("body", Text, nullable=False),
)
