"""How an event becomes a row, and how each row is chained to the one before."""

import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from sys import getsizeof
from typing import NamedTuple
from urllib.parse import quote, unquote

from pydantic import TypeAdapter

from ..errors import InputError, StoreError
from ..events import FORMAT_VERSION, Entry, Event

MAX_ID_BYTES = 2000  # PostgreSQL's limit for an index entry is about 2,700 bytes.

_UNSTORABLE = re.compile("[%\x00\ud800-\udfff]")
_JSON = json.JSONEncoder(default=datetime.isoformat, ensure_ascii=False, separators=(",", ":"))


class Row(NamedTuple):
    """An event as the database holds it."""

    conversation: str
    sequence: int
    time: str
    format: int
    batch: str
    """Random, and shared by the events of one append, so that no two appends ever have the same hashes."""
    hash: str
    body: str

    def hash_after(self, previous: str) -> str:
        """The hash that this row must have if it follows a row with the hash `previous`."""
        return _hash_of(previous, self.conversation, self.sequence, self.time, self.format, self.batch, self.body)

    def as_entry(self, conversation: str, event: Event) -> Entry:
        return Entry(
            conversation, self.sequence, datetime.fromisoformat(self.time), self.hash, event, getsizeof(self.body)
        )


def stored_id(conversation: str) -> str:
    """An id with the characters that a database refuses percent-encoded, so that distinct ids stay distinct."""
    stored = _UNSTORABLE.sub(lambda match: quote(match[0], errors="surrogatepass"), conversation)
    if len(stored.encode()) > MAX_ID_BYTES:
        raise InputError(f"The conversation id is longer than the limit of {MAX_ID_BYTES} bytes. Use a shorter one.")
    return stored


def given_id(stored: str) -> str:
    try:
        return unquote(stored, errors="surrogatepass")
    except UnicodeDecodeError:  # Edited by hand, which `verify` must still be able to report.
        return stored


def stored_time(time: datetime) -> str:
    """A time in a fixed width, so that the text sorts as the times do."""
    return time.astimezone(UTC).isoformat(timespec="microseconds")


def chained(conversation: str, events: Sequence[Event], sequence: int, previous: str, time: datetime) -> list[Row]:
    """The rows that follow the event with this sequence and hash."""
    rows, when, batch = [], stored_time(time), secrets.token_hex(8)
    for number, event in enumerate(events, sequence + 1):
        place, body = (conversation, number, when, FORMAT_VERSION, batch), _body_of(event)
        previous = _hash_of(previous, *place, body)
        rows.append(Row(*place, previous, body))
    return rows


def entry_of(conversation: str, row: Row) -> Entry:
    """The entry in a row whose hash has been checked."""
    event = _event_in(row.body) if row.format <= FORMAT_VERSION else None
    if event is None:
        detail = f"format {row.format}" if row.format > FORMAT_VERSION else "an event type or a field that is new"
        raise StoreError(
            f"Event {row.sequence} of conversation {conversation!r} was written by a newer onrecord ({detail}; "
            f"this version reads format {FORMAT_VERSION}). Upgrade onrecord."
        )
    return row.as_entry(conversation, event)


def _hash_of(*fields: object) -> str:
    return hashlib.sha256("\0".join(map(str, fields)).encode("utf-8", "surrogatepass")).hexdigest()


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _body_of(event: Event) -> str:
    try:
        body = _JSON.encode(event.model_dump(warnings="error"))
        return body.encode(errors="backslashreplace").decode()  # A lone surrogate becomes its JSON escape.
    except (TypeError, ValueError):
        pass
    raise StoreError(
        f"A {type(event).__name__} event holds a value of the wrong type and could not be read back, "
        "so nothing was stored. Build its messages and calls from strings."
    )


def _event_in(body: str) -> Event | None:
    """None, not an error, for a body that cannot be read: pydantic's errors quote their input."""
    try:
        return _adapter().validate_python(json.loads(body))  # Unlike pydantic's parser, this takes lone surrogates.
    except ValueError:
        return None
