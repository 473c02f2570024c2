"""A study's results in the record: one conversation for each unit of work, written whole or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ..record.events import Compacted, Event, MessageLogged
from ..record.findings import Claim, ClaimKind, Summary
from ..record.frozen import Frozen
from ..record.messages import Message
from ..record.store import Conflict, Head, Store

Status = Literal["done", "failed", "unreadable", "uncompacted"]

_OUTCOME_KEY = "study-outcome"


class Outcome(Frozen):
    """What the events of a unit do not say."""

    status: Status = "done"
    reason: str = ""
    attempts: int = 1
    input_tokens: int = 0
    output_tokens: int = 0
    """As the endpoint reported them, for the summary or for the successor."""
    kept: int = 0
    """How many of the newest messages the summary does not cover."""
    acted: bool = False
    """Whether the task's state showed its action done when the successor stopped."""
    flagged: tuple[ClaimKind, ...] = ()
    """The kinds of claim for which the summary was replayed, as the audit then was."""
    readings: tuple[Claim, ...] = ()
    """The flagged claims with the readers' votes."""


@dataclass(frozen=True)
class Result:
    events: Sequence[Event]
    outcome: Outcome

    @cached_property
    def history(self) -> list[Message]:
        """The messages without the instructions, each tool result under its tool's name."""
        logged = [e.message for e in self.events if isinstance(e, MessageLogged) and e.message.role != "system"]
        names = {call.id: call.name for message in logged for call in message.calls}
        return [
            replace(message, results=tuple(replace(r, name=names.get(r.call_id, r.name)) for r in message.results))
            for message in logged
        ]

    @property
    def summary(self) -> Summary | None:
        return next((e.summary for e in reversed(self.events) if isinstance(e, Compacted) and e.summary), None)


class Results:
    """One study's part of a record. Any number of processes may write to it at once."""

    def __init__(self, store: Store, study: str) -> None:
        self._store = store
        self._prefix = f"study/{study}/"

    def conversation(self, episode: int, unit: str) -> str:
        return f"{self._prefix}{episode}/{unit}"

    def put(self, episode: int, unit: str, result: Result) -> Result:
        """Store a result, and return the one on record: another worker's, if theirs came first."""
        note = Message("system", result.outcome.model_dump_json(), origin="notice")
        events = [*result.events, MessageLogged(key=_OUTCOME_KEY, message=note)]
        try:
            self._store.append(self.conversation(episode, unit), events, Head())
        except Conflict:
            return self.get(episode, unit) or self.put(episode, unit, result)
        return result

    def get(self, episode: int, unit: str) -> Result | None:
        events = [entry.event for entry in self._store.read(self.conversation(episode, unit))]
        for at, event in enumerate(events):
            if isinstance(event, MessageLogged) and event.key == _OUTCOME_KEY:
                return Result(events[:at], Outcome.model_validate_json(event.message.text))
        return None

    def forget(self, episode: int, unit: str) -> None:
        self._store.forget(self.conversation(episode, unit))
