"""The tables as of `SCHEMA_VERSION`. A change here needs a migration."""

from sqlalchemy import (
    Column,
    Connection,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    func,
    literal_column,
)

SCHEMA_VERSION = "0002"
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

# A body opens with {"type":" and so these are the first letters of its type. The index needs them as literals.
kind = func.substr(events.c.body, literal_column("10"), literal_column("4"))
Index("onrecord_events_by_kind", kind, events.c.conversation, events.c.sequence)

# Each use of a grant that is counted across conversations. The key lets only one worker take a number.
shared_uses = Table(
    "onrecord_shared_uses",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("grant", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
)


def create_tables(connection: Connection) -> None:
    """Make a new record, just as the migrations would."""
    key = PrimaryKeyConstraint("version_num", name=f"{VERSION_TABLE}_pkc")
    version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32)), key)
    metadata.create_all(connection, checkfirst=False)
    version.create(connection)
    connection.execute(version.insert().values(version_num=SCHEMA_VERSION))
