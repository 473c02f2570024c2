"""Finds the conversations, and the events in them, that `show`'s filters ask for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...record import survey
from ...record.errors import InputError
from ...record.events import Entry
from ...record.permissions.tool_names import may_be_named, name_forms
from ...record.store import Scanned
from ..incidents import TYPES_OF, incidents_in
from ..selection import Selection

_DECISIONS = ("gate", "answer", "compaction", "summary_rejected")


@dataclass(frozen=True)
class Criteria:
    """A conversation must meet all that are given. With both `tool` and an outcome of calls, one call must."""

    tool: str | None = None
    outcomes: Sequence[str] = ()
    text: str | None = None
    trace_id: str | None = None

    def __post_init__(self) -> None:
        if unknown := [outcome for outcome in self.outcomes if outcome not in TYPES_OF]:
            raise InputError(f"--outcome {unknown[0]!r} is not one of {', '.join(TYPES_OF)}.")
        if self.text is not None and not self.text.strip():
            raise InputError("--search is empty. Give the text to look for.")


def matches(selection: Selection, filters: Criteria) -> dict[str, list[int]] | None:
    """For each conversation that is found, its matching events in order. None if there is no filter."""
    searches: list[Iterable[Scanned]] = []
    types = {kind for outcome, kinds in TYPES_OF.items() if outcome in filters.outcomes for kind in kinds}
    if types:
        found = (each.row for each in incidents_in(selection.scan(*sorted(types))) if each.outcome in filters.outcomes)
        searches.append(row for row in found if "call" not in row.event or _is_of(row.event["call"], filters.tool))
    if filters.tool and not (types and types <= {"gate", "approval"}):
        searches.append(_calls_of(selection, filters.tool))
    if filters.text:
        searches.append(survey.mentions(selection.scan, filters.text))
    if filters.trace_id:
        searches.append(selection.scan(*_DECISIONS, like=f'%"trace_id":"{filters.trace_id}"%'))
    if not searches:
        return None
    events: list[dict[str, set[int]]] = [defaultdict(set) for _ in searches]
    for rows, found_in in zip(searches, events, strict=True):
        for row in rows:
            found_in[row.conversation].add(row.sequence)
    in_all = (name for name in events[0] if all(name in each for each in events))
    return {name: sorted(set().union(*(each[name] for each in events))) for name in in_all}


def chosen(entries: Sequence[Entry], selection: Selection, filters: Criteria) -> list[Entry]:
    """Those of one conversation's entries that match."""
    found = matches(selection, filters)
    wanted = None if found is None else {sequence for each in found.values() for sequence in each}
    timely = (
        entry for entry in entries if entry.conversation in selection.conversations and selection.holds(entry.time)
    )
    return [entry for entry in timely if wanted is None or entry.sequence in wanted]


def _calls_of(selection: Selection, tool: str) -> Iterator[Scanned]:
    rows = selection.scan("message", like='%"calls":[{%')
    return (row for row in rows if any(_is_of(call, tool) for call in row.event["message"]["calls"]))


def _is_of(call: dict[str, Any], tool: str | None) -> bool:
    return tool is None or may_be_named(name_forms(call["name"]), tool)
