"""Collects the summary drafts of a conversation, and finds the messages that their evidence quotes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from ...record.events import Compacted, SummaryRejected
from ...record.findings import Citation, Claim, Summary
from ..phrases import counted
from .story import Draft, Finding, Link, Quote


def notes_of(event: Compacted) -> str:
    return "\n\n".join(filter(None, (event.rules, event.work_log)))


class Drafts:
    def __init__(self) -> None:
        self.all: list[Draft] = []
        self.by_delivered_id: dict[str, Draft] = {}
        self._said: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._searches: dict[tuple[str, str], tuple[int, list[str]]] = {}

    def hear(self, role: str, text: str, anchor: str) -> None:
        """Note a text that later evidence may quote."""
        self._said[role].append((text, anchor))

    def of_compaction(self, sequence: int, event: Compacted) -> tuple[Draft, ...]:
        first = len(self.all)
        for summary in event.interim:
            about = "One piece of a long backlog. It fed the next summary, and the agent never saw it."
            self._add(sequence, "interim", about, summary, "", event.enforced)
        if event.summary:
            purpose = " for a successor" if event.trigger == "handoff" else ""
            about = f"Stands for the first {counted(event.covered, 'message')}{purpose}."
            self._add(sequence, "delivered", about, event.summary, notes_of(event), event.enforced)
        return tuple(self.all[first:])

    def of_rejection(self, sequence: int, event: SummaryRejected) -> Draft:
        draft = Draft(
            number=len(self.all) + 1,
            sequence=sequence,
            kind="rejected",
            about=f"Never used, because {event.reason}.",
            text=event.draft,
            findings=self._findings(event.claims, "withheld" if event.enforced else "would be cut"),
            ids=(("draft", event.draft_id),) if event.draft_id else (),
        )
        self.all.append(draft)
        return draft

    def _add(
        self,
        sequence: int,
        kind: Literal["delivered", "interim"],
        about: str,
        summary: Summary,
        notes: str,
        enforced: bool,
    ) -> None:
        draft = Draft(
            number=len(self.all) + 1,
            sequence=sequence,
            kind=kind if enforced else "not enforced",
            about=about,
            text=summary.draft,
            findings=self._findings(
                summary.claims, "would be cut" if not enforced else "sent anyway" if summary.sent_anyway else "withheld"
            ),
            delivered=summary.delivered if kind == "delivered" or summary.sent_anyway else summary.repaired,
            notes=notes,
            remarks=tuple(_remarks(summary, notes)),
            ids=(("draft", summary.draft_id), ("delivered", summary.delivered_id)),
        )
        self.all.append(draft)
        self.by_delivered_id[summary.delivered_id] = draft

    def _findings(
        self, claims: Sequence[Claim], fate: Literal["withheld", "sent anyway", "would be cut"]
    ) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                claim,
                anchor=f"s{len(self.all) + 1}-{position}",
                fate=fate if claim.withheld else "kept",
                evidence=tuple(self._quote(cited) for cited in claim.evidence if cited != claim.first_said),
                first_said=self._quote(claim.first_said) if claim.first_said else None,
            )
            for position, claim in enumerate(claims, 1)
        )

    def _quote(self, cited: Citation) -> Quote:
        # A citation counts the host's messages, which are not the record's events, so its words are looked up.
        said = self._said.get(cited.source, [])
        searched, found = self._searches.get((cited.source, cited.quote), (0, []))
        if len(found) < 2:
            found += [anchor for text, anchor in said[searched:] if cited.quote in text]
            self._searches[cited.source, cited.quote] = (len(said), found)
        return Quote(Link(cited.source, found[0] if len(found) == 1 else ""), cited.quote)


def _remarks(summary: Summary, notes: str) -> Iterator[str]:
    if summary.numbers:
        yield f"Numbers in the draft that have no source: {'; '.join(number.text for number in summary.numbers)}."
    yield from (f"The draft left out this rule: {rule}" for rule in summary.omitted_rules if rule not in notes)
    yield from summary.warnings
    yield from (reading.in_words() for reading in summary.readings if reading.outcome not in ("trusted", "declined"))
