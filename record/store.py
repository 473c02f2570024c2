"""The append-only store of events, on SQLite or PostgreSQL."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection

from .database import queries
from .database.chain import Row, chained, entry_of, given_id, stored_id, stored_time
from .database.urls import database_at
from .database.verification import Problem, Verification, problems_in
from .errors import InputError, StoreError
from .events import Entry, Event, GateDecided
from .pacing import giving_way
from .permissions.labels import holder_of

DEFAULT_URL = "sqlite:///.onrecord/record.db"


class Conflict(StoreError):
    """The conversation is not where the caller last saw it: it has been written to or forgotten since."""


@dataclass(frozen=True, slots=True)
class Head:
    """The sequence number and hash of a conversation's newest event. The default is an empty conversation."""

    sequence: int = 0
    hash: str = ""


@dataclass(frozen=True, slots=True)
class ConversationInfo:
    id: str
    events: int
    started: datetime
    updated: datetime


class Scanned(NamedTuple):
    """An event as JSON, unchecked. One that an earlier version stored lacks the newer keys."""

    conversation: str
    sequence: int
    time: str
    event: dict[str, Any]


_EMPTY = Head()
_MOST_LISTED_KEYS = 500


class Store:
    """The record of many conversations. It is synchronous, safe to share between threads, and connects on first use.

    `url` is SQLite's or PostgreSQL's, or else `ConfigurationError` is raised. `credential` gives Entra tokens.
    Every method raises `StoreError` if the record cannot be used, or with `create=False` does not exist.
    """

    def __init__(self, url: str = DEFAULT_URL, *, credential: object | None = None, create: bool = True) -> None:
        self._database = database_at(url, credential=credential, create=create)

    @property
    def location(self) -> str:
        """The file's path or the server's address, without any password."""
        return self._database.location

    def append(self, conversation: str, events: Sequence[Event], after: Head) -> list[Entry]:
        """Add all of the events durably, or none. Raises `Conflict` unless `after` is the conversation's head.

        It does so too if another conversation has taken a `shared_use` that one of the events claims.
        """
        key = stored_id(conversation)
        rows = chained(key, events, after.sequence, after.hash, datetime.now(UTC))

        def add(connection: Connection) -> bool:
            if not rows:
                return Head(*queries.head(connection, key)) == after
            # If the head has moved, an earlier attempt of this very append may have moved it and lost the reply.
            if not queries.append(connection, rows, after.sequence, after.hash):
                return queries.holds(connection, key, rows[-1].sequence, rows[-1].hash)
            for event in (event for event in events if isinstance(event, GateDecided)):
                use = event.shared_use
                if use and not queries.take_use(connection, stored_id(event.grant_id), use.holder, use.number):
                    raise Conflict("Another conversation has just used this grant. Count its uses and decide again.")
            return True

        if not self._database.write(add):
            raise Conflict(f"Conversation {conversation!r} has changed since it was read. Read it and try again.")
        return [row.as_entry(conversation, event) for row, event in zip(rows, events, strict=True)]

    def read(self, conversation: str, after: Head = _EMPTY) -> list[Entry]:
        """The entries after a head, their hashes checked. Raises `Conflict` if that head is no longer on record."""
        key, start = stored_id(conversation), (after.sequence, after.hash)

        def newer(connection: Connection) -> list[Row]:
            if queries.head(connection, key) == start:
                return []
            connection.exec_driver_sql(self._database.begin_snapshot)
            if after != _EMPTY and not queries.holds(connection, key, *start):
                raise Conflict(f"Conversation {conversation!r} was forgotten since it was read. Read it afresh.")
            head, rows = queries.head(connection, key), list(queries.rows(connection, key, after.sequence))
            connection.commit()
            # A lost or edited event could bring back a spent grant, so a damaged conversation is not continued.
            for problem in problems_in(key, giving_way(rows), start, head):
                raise StoreError(
                    f"The record of conversation {conversation!r} is damaged: {problem.detail}. "
                    "Run `onrecord verify`, then restore the record from a backup or forget the conversation."
                )
            return rows

        return [entry_of(conversation, row) for row in giving_way(self._database.read(newer))]

    def stored_rows(self, conversation: str) -> list[Row]:
        """A conversation exactly as stored and unchecked, so also if it is damaged or of a newer format."""
        return self._database.read(lambda connection: list(queries.rows(connection, stored_id(conversation))))

    def scan(
        self,
        *types: str,
        like: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        among: Collection[str] | None = None,
    ) -> Iterator[Scanned]:
        """The events of these types, or of all, without a check of their hashes. They come type by type, in order.

        `like` is an SQL pattern for the stored JSON, in any case. `among` names conversations.
        """
        keys = None if among is None or len(among) > _MOST_LISTED_KEYS else [*map(stored_id, among)]
        times = (stored_time(since) if since else None, stored_time(until) if until else None)

        def pages(type_: str | None) -> Iterator[Scanned]:
            page: Sequence[tuple[str, int, str, str]] | None = None
            while page is None or len(page) == queries.SCAN_PAGE:
                after = page[-1][:2] if page else None
                page = self._database.read(
                    partial(queries.scan, after=after, type_=type_, like=like, times=times, keys=keys)
                )
                for key, sequence, time, body in page:
                    conversation = given_id(key) if "%" in key else key
                    if among is None or conversation in among:
                        event = self._parsed(body)
                        if type_ in (None, event["type"]):
                            yield Scanned(conversation, sequence, time, event)

        return chain.from_iterable(map(pages, types or (None,)))

    def shared_uses(self, keys: Collection[tuple[str, str]]) -> dict[tuple[str, str], int]:
        """For each grant's id and holder, how often all conversations have used it."""
        return self._database.read(
            lambda connection: {key: queries.uses_taken(connection, stored_id(key[0]), key[1]) for key in keys}
        )

    def forget_shared_uses(self, label: str, value: str) -> None:
        """Erase the counts of the grants that are `per` this label, for one of its values."""
        self._database.write(partial(queries.erase_uses, holder=holder_of(label, value)))

    def conversations(self) -> list[ConversationInfo]:
        """Every conversation, oldest first."""
        listed = self._database.read(queries.listed)
        try:
            return [
                ConversationInfo(given_id(key), int(length), *map(datetime.fromisoformat, times))
                for key, length, *times in listed
            ]
        except (TypeError, ValueError):
            raise StoreError(
                f"The list of conversations at {self.location} has been edited. Restore the record from a backup."
            ) from None

    def forget(self, *conversations: str) -> list[str]:
        """Erase conversations, and return the ids of those that were on record."""
        return self._erase(conversations, None)

    def forget_before(self, time: datetime, *, among: Collection[str] | None = None) -> list[str]:
        """Erase the conversations last written before a time, or those `among` some, and return their ids."""
        if time.utcoffset() is None:
            raise InputError("The time to forget before has no time zone. Give it one, such as UTC.")
        old = (info.id for info in self.conversations() if info.updated < time)
        return self._erase([name for name in old if among is None or name in among], stored_time(time))

    def verify(self, conversation: str | None = None) -> Verification:
        """Check the hash chain of one conversation, or of all. Writers may carry on meanwhile."""
        keys = self._database.read(queries.all_keys) if conversation is None else [stored_id(conversation)]
        checked = [self._database.read(partial(self._verify, key)) for key in keys]
        return Verification(
            conversations=sum(1 for count, problems in checked if count or problems),
            events=sum(count for count, _ in checked),
            problems=tuple(problem for _, problems in checked for problem in problems),
        )

    def close(self) -> None:
        """Close the connections. A store in memory loses its events; any other reconnects if it is used again."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _: object) -> Self:
        return self  # The frameworks copy the objects that hold a store, and the copies must share one record.

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    def _parsed(self, body: str) -> dict[str, Any]:
        with suppress(TypeError, ValueError):
            if isinstance(event := json.loads(body), dict) and "type" in event:
                return event
        raise StoreError(f"An event in the record at {self.location} has been edited. Run `onrecord verify`.")

    def _erase(self, conversations: Sequence[str], unless_since: str | None) -> list[str]:
        erased = [
            conversation
            for conversation in conversations
            if self._database.write(partial(queries.erase, key=stored_id(conversation), unless_since=unless_since))
        ]
        self._database.scrub()  # Also if nothing was deleted, to finish a run that was interrupted.
        return erased

    def _verify(self, key: str, connection: Connection) -> tuple[int, list[Problem]]:
        count = 0

        def counted() -> Iterator[Row]:
            nonlocal count
            for row in queries.rows(connection, key):
                count += 1
                yield row

        connection.exec_driver_sql(self._database.begin_snapshot)
        problems = list(problems_in(key, counted(), queries.NO_HEAD, queries.head(connection, key)))
        connection.commit()
        return count, problems
