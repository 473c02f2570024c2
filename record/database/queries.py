"""The store's statements. They are built once, as several run for every model call."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib import import_module

from sqlalchemy import (
    Connection,
    Insert,
    Table,
    bindparam,
    delete,
    func,
    insert,
    inspect,
    select,
    tuple_,
    union,
    update,
)

from .chain import Row
from .schema import conversations, events, kind, shared_uses

NO_HEAD = (0, "")
_PAGE = 500
SCAN_PAGE = 5000

_is_conversation = conversations.c.id == bindparam("key")
_in_conversation = events.c.conversation == bindparam("key")
_HEAD = select(conversations.c.sequence, conversations.c.hash).where(_is_conversation)
_HASH = select(events.c.hash).where(_in_conversation, events.c.sequence == bindparam("at"))
_ALL_ROWS = select(events).where(_in_conversation).order_by(events.c.sequence).limit(_PAGE)
_ROWS_AFTER = _ALL_ROWS.where(events.c.sequence > bindparam("after"))
_ADD_ROWS = insert(events)
_MOVE_HEAD = update(conversations).where(
    _is_conversation, conversations.c.sequence == bindparam("old_sequence"), conversations.c.hash == bindparam("old")
)
_USES = select(func.max(shared_uses.c.number)).where(
    shared_uses.c.holder == bindparam("holder"), shared_uses.c.grant == bindparam("grant")
)


@cache
def _insert_if_new(table: Table, dialect: str) -> Insert:
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    return statement.execution_options(preserve_rowcount=True)


def head(connection: Connection, key: str) -> tuple[int, str]:
    found = connection.execute(_HEAD, {"key": key}).first()
    return (found[0], found[1]) if found else NO_HEAD


def holds(connection: Connection, key: str, sequence: int, expected: str) -> bool:
    """Whether the event with this sequence number and hash is in the record."""
    return bool(connection.execute(_HASH, {"key": key, "at": sequence}).scalar() == expected)


def rows(connection: Connection, key: str, after: int = 0) -> Iterator[Row]:
    """A conversation's rows in order, fetched a page at a time."""
    page = connection.execute(_ROWS_AFTER if after else _ALL_ROWS, {"key": key, "after": after}).all()
    yield from map(Row._make, page)
    while len(page) == _PAGE:
        page = connection.execute(_ROWS_AFTER, {"key": key, "after": page[-1].sequence}).all()
        yield from map(Row._make, page)


def append(connection: Connection, new: Sequence[Row], sequence: int, previous: str) -> bool:
    """Add rows if the head is still the given one. Moving the head first locks out every other writer."""
    last = new[-1]
    moved = {"sequence": last.sequence, "hash": last.hash, "updated": last.time}
    if (sequence, previous) == NO_HEAD:
        start = _insert_if_new(conversations, connection.dialect.name)
        result = connection.execute(start, {**moved, "id": last.conversation, "started": last.time})
    else:
        result = connection.execute(
            _MOVE_HEAD, {**moved, "key": last.conversation, "old_sequence": sequence, "old": previous}
        )
    if result.rowcount != 1:
        return False
    connection.execute(_ADD_ROWS, [row._asdict() for row in new])
    return True


def take_use(connection: Connection, grant: str, holder: str, number: int) -> bool:
    """False if that use has been taken."""
    take = _insert_if_new(shared_uses, connection.dialect.name)
    return connection.execute(take, {"holder": holder, "grant": grant, "number": number}).rowcount == 1


def uses_taken(connection: Connection, grant: str, holder: str) -> int:
    return connection.execute(_USES, {"holder": holder, "grant": grant}).scalar() or 0


def erase_uses(connection: Connection, holder: str) -> None:
    if inspect(connection).has_table(shared_uses.name):  # Not in a record that no worker has migrated yet.
        connection.execute(delete(shared_uses).where(shared_uses.c.holder == holder))


def scan(
    connection: Connection,
    *,
    after: tuple[str, int] | None,
    type_: str | None,
    like: str | None,
    times: tuple[str | None, str | None],
    keys: Collection[str] | None,
) -> Sequence[tuple[str, int, str, str]]:
    """A page of keys, sequence numbers, times and bodies. `type_` and `like` may let other events through too."""
    c, (since, until) = events.c, times
    # SQLite's LIKE ignores case already, and much faster than the lower() that `ilike` would add.
    is_like = c.body.like if connection.dialect.name == "sqlite" else c.body.ilike
    conditions = [
        *([tuple_(c.conversation, c.sequence) > after] if after else ()),
        *([kind == type_[:4]] if type_ else ()),
        *([is_like(like)] if like else ()),
        *([c.time >= since] if since else ()),
        *([c.time < until] if until else ()),
        *([c.conversation.in_(keys)] if keys is not None else ()),
    ]
    page = select(c.conversation, c.sequence, c.time, c.body).where(*conditions).order_by(c.conversation, c.sequence)
    return connection.execute(page.limit(SCAN_PAGE)).all()


def listed(connection: Connection) -> list[tuple[str, int, str, str]]:
    """Each conversation's key, length, and first and last time, oldest first."""
    c = conversations.c
    found = connection.execute(select(c.id, c.sequence, c.started, c.updated).order_by(c.started, c.id))
    return [(key, length, started, updated) for key, length, started, updated in found]


def all_keys(connection: Connection) -> list[str]:
    """The keys in either table, since a row of one may have been deleted."""
    return sorted(
        connection.execute(union(select(conversations.c.id), select(events.c.conversation))).scalars(), key=str
    )


def erase(connection: Connection, key: str, unless_since: str | None = None) -> bool:
    """Delete a conversation, unless it has been written to since a time. The head goes first, as in `append`."""
    heads = delete(conversations).where(conversations.c.id == key)
    if unless_since:
        heads = heads.where(conversations.c.updated < unless_since)
    had_head = connection.execute(heads).rowcount > 0
    if unless_since and not had_head:
        return False
    # Without a head there is no lock, so a conversation that starts just now must keep its events.
    orphaned = ~select(conversations.c.id).where(conversations.c.id == key).exists()
    return connection.execute(delete(events).where(events.c.conversation == key, orphaned)).rowcount > 0 or had_head
