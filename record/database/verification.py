"""Walks the hash chains and reports where they break."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from .chain import Row, given_id


@dataclass(frozen=True, slots=True)
class Problem:
    """A break in a conversation's chain, at the event with this sequence number."""

    conversation: str
    sequence: int
    kind: Literal["edited", "missing", "unexpected"]
    detail: str


@dataclass(frozen=True, slots=True)
class Verification:
    """How much was checked, and what was found."""

    conversations: int
    events: int
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return not self.problems


def problems_in(key: str, rows: Iterable[Row], start: tuple[int, str], head: tuple[int, str]) -> Iterator[Problem]:
    """The breaks in the rows that should lead from `start` to `head`, each a sequence number and a hash."""
    conversation = given_id(key)
    sequence, previous = start
    last, last_hash = head
    if not isinstance(last, int):  # SQLite lets any column be edited to any type.
        last = 0

    def missing(through: int) -> Problem:
        which = f"event {through} is" if through == sequence + 1 else f"events {sequence + 1} to {through} are"
        return Problem(conversation, sequence + 1, "missing", f"{which} missing")

    for row in rows:
        if not isinstance(row.sequence, int) or not sequence < row.sequence <= last:
            detail = f"ends at event {last}" if last else "is not listed"
            yield Problem(conversation, last + 1, "unexpected", f"the conversation {detail}, yet other events exist")
            break
        if row.sequence > sequence + 1:
            yield missing(row.sequence - 1)  # The row after a gap cannot be checked, as its hash covers the lost one.
        elif row.hash != row.hash_after(previous):
            detail = f"event {row.sequence} does not match its hash: it or the one before was edited"
            yield Problem(conversation, row.sequence, "edited", detail)
        sequence, previous = row.sequence, row.hash
    if sequence < last:
        yield missing(last)
    elif previous != last_hash:
        yield Problem(conversation, last, "edited", f"event {last} is not the one that the conversation ended with")
