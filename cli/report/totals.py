"""Adds the events of a selection up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from ...record import survey
from ...record.permissions.labels import Labels
from ...record.store import Scanned
from ..incidents import TYPES_OF, Incident, Outcome, failures_in, incidents_in, summaries_in
from ..selection import Selection

FINDINGS: tuple[Outcome, ...] = ("held", "flagged", "cut", "denied", "asked", "fallback")
"""The outcomes that have causes worth listing."""
# A request for approval is the gate working as meant, so it only breaks ties.
_WEIGHTS: dict[Outcome, float] = {
    "held": 1,
    "blocked": 1,
    "flagged": 1,
    "cut": 1,
    "denied": 1,
    "fallback": 1,
    "asked": 0.1,
}
_SOURCES = ("instructions", "user", "arguments", "context")
_MOST_CAUSES = 5


@dataclass
class Count:
    enforced: int = 0
    watched: int = 0
    """What a guard that was only watching would have done."""

    def add(self, amount: int, *, enforced: bool) -> None:
        if enforced:
            self.enforced += amount
        else:
            self.watched += amount

    @property
    def total(self) -> int:
        return self.enforced + self.watched


@dataclass
class Tokens:
    """`sent` and `saved` are estimates. The others are as the service reported them."""

    model_calls: int = 0
    sent: int = 0
    saved: Count = field(default_factory=Count)
    summarizing: int = 0
    reading: int = 0


@dataclass(frozen=True)
class Suggestion:
    add_sources: tuple[str, ...]
    would_pass: int
    of: int

    def in_words(self) -> str:
        names = " and ".join(f"`{name}`" for name in self.add_sources)
        return f"Adding {names} to sources would pass {self.would_pass:,} of these {self.of:,} answers."


@dataclass(frozen=True)
class Troubled:
    id: str
    labels: Labels
    counts: dict[Outcome, int]


@dataclass
class Totals:
    selection: str
    conversations: int
    counts: dict[Outcome, Count] = field(default_factory=lambda: {outcome: Count() for outcome in TYPES_OF})
    tokens: Tokens = field(default_factory=Tokens)
    causes: dict[Outcome, list[tuple[str, int]]] = field(default_factory=dict)
    suggestions: list[Suggestion] = field(default_factory=list)
    worst: list[Troubled] = field(default_factory=list)
    by_hour: dict[str, Counter[Outcome]] = field(default_factory=lambda: defaultdict(Counter))
    """Keyed by the hour in UTC, as 2026-01-31T09."""

    def sum_of(self, *outcomes: Outcome) -> int:
        return sum(self.counts[outcome].total for outcome in outcomes)


def totals_of(selection: Selection, top: int) -> Totals:
    totals = Totals(selection.in_words(), len(selection.conversations))
    causes: dict[Outcome, Counter[str]] = {outcome: Counter() for outcome in FINDINGS}
    troubles: dict[str, Counter[Outcome]] = defaultdict(Counter)
    needs: Counter[frozenset[tuple[frozenset[str], ...]]] = Counter()

    def spending() -> Iterator[Scanned]:
        for row in selection.scan("answer", "gate", "approval", "compaction", "summary_rejected"):
            _add_spent(totals.tokens, row.event)
            yield row

    for incident in incidents_in(spending()):
        row, outcome = incident.row, incident.outcome
        totals.counts[outcome].add(1, enforced=incident.enforced)
        totals.by_hour[row.time[:13]][outcome] += 1
        if outcome in _WEIGHTS:
            troubles[row.conversation][outcome] += 1
        if outcome in causes:
            causes[outcome].update(incident.causes)
        if outcome in ("held", "flagged"):
            needs[_needs_of(incident)] += 1
    for row in selection.scan("model_call"):
        _add_call(totals.tokens, row.event)

    totals.causes = {outcome: counted.most_common(_MOST_CAUSES) for outcome, counted in causes.items() if counted}
    totals.suggestions = _suggestions(needs)
    ranked = sorted(troubles, key=lambda name: -sum(_WEIGHTS[kind] * n for kind, n in troubles[name].items()))[:top]
    labels = survey.labels_in(selection.store, among=set(ranked))
    totals.worst = [Troubled(name, labels.get(name, {}), dict(troubles[name])) for name in ranked]
    return totals


def _add_call(tokens: Tokens, call: dict[str, Any]) -> None:
    watched = call.get("watched_tokens")
    tokens.model_calls += 1
    tokens.sent += call["sent_tokens"]
    # The ledger's note makes an uncompacted view a little larger than the history.
    tokens.saved.add(max(0, call["stored_tokens"] - (watched or call["sent_tokens"])), enforced=watched is None)


def _add_spent(tokens: Tokens, event: dict[str, Any]) -> None:
    for draft in [event] if event["type"] == "summary_rejected" else summaries_in(event):
        tokens.summarizing += draft.get("tokens", 0)
        readings = draft.get("readings", ())
        tokens.reading += sum((each.get("input_tokens") or 0) + (each.get("output_tokens") or 0) for each in readings)


def _needs_of(answer: Incident) -> frozenset[tuple[frozenset[str], ...]]:
    """For each failing number, the choices of sources that would pass it."""
    return frozenset(tuple(map(frozenset, n.get("passes_with", ()))) for n in failures_in(answer.row.event))


def _suggestions(needs: Counter[frozenset[tuple[frozenset[str], ...]]]) -> list[Suggestion]:
    """Each source that helps, and each set of them that helps more than any part of it."""
    passed: dict[tuple[str, ...], int] = {(): 0}
    suggestions = []
    for added in (added for size in range(1, len(_SOURCES) + 1) for added in combinations(_SOURCES, size)):
        helped = (n for numbers, n in needs.items() if all(any(c <= set(added) for c in each) for each in numbers))
        passed[added] = sum(helped)
        if passed[added] > max(passed[part] for part in combinations(added, len(added) - 1)):
            suggestions.append(Suggestion(added, passed[added], needs.total()))
    return sorted(suggestions, key=lambda each: (len(each.add_sources), -each.would_pass))
