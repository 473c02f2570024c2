"""Weighs the readers' findings against each other, the rules and the ledger."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...record.findings import WORST_FIRST, Claim, ReaderPass, Vote
from ...record.permissions.ledger import LedgerState
from ...record.pools import pool_for
from ..model import OUTPUT_TOKENS, TextModel
from ..text.layout import SummaryLayout, segment
from .auditor import SummaryAudit, concluded
from .history import PolicyRecord
from .reader.reading import read
from .reader.request import ReaderRequest, request_for
from .rules.words import bare

RECORD_TOKENS = 12_000

_SILENCE = "it did not take this for a claim"


async def consult_readers(
    summary: str,
    audit: SummaryAudit,
    record: PolicyRecord,
    readers: Mapping[str, TextModel],
    *,
    ledger: LedgerState | None = None,
    timeout: float = 120,  # noqa: ASYNC109 - it bounds each call, and a late reading is dropped, not an error
    record_tokens: int = RECORD_TOKENS,
    withhold_unverified: bool = False,
    max_output_tokens: int = OUTPUT_TOKENS,
) -> SummaryAudit:
    """Have each reader read the whole summary in one call. Only a unanimous verdict stands; any other is `unverified`.

    `audit` is what `audit_summary` made of `summary`, `record` and `ledger`, and takes the place of a reading that is
    dropped. `readers` maps names to models. Each is shown about `record_tokens` of the record at most, and
    may write `max_output_tokens`, thinking included. Give `withhold_unverified` as you did to `audit_summary`.
    """
    if not readers or not summary.strip():
        return audit
    pool = pool_for(len(summary))

    def prepared() -> tuple[SummaryLayout, ReaderRequest]:
        layout = segment(summary)
        return layout, request_for(summary, layout, *record._timeline.window(summary, ledger, record_tokens))

    layout, request = await pool.run(prepared)
    calls = (read(*reader, request, summary, layout, timeout, max_output_tokens) for reader in readers.items())
    results = await asyncio.gather(*calls)
    readings = tuple(reading for reading, _ in results)
    seats = (list(_seat(reading, found, audit.claims)) for reading, found in results)
    warnings = () if any(reading.outcome == "trusted" for reading in readings) else audit.warnings

    def weighed() -> SummaryAudit:
        claims = _agreed(summary, list(seats), readings)
        cited = [bare(each.quote) for claim in claims if claim.verdict == "supported" for each in claim.evidence]
        omitted = tuple(rule for rule in audit.omitted_rules if not any(words in bare(rule) for words in cited))
        audited = concluded(summary, layout, claims, withhold_unverified)
        return replace(audited, omitted_rules=omitted, warnings=warnings, readings=readings)

    return await pool.run(weighed)


def _seat(reading: ReaderPass, found: Sequence[Claim], ruled: Sequence[Claim]) -> Iterator[Claim]:
    """One reader's claims, with those of the rules that it did not or could not set aside."""
    overruled: set[Claim] = set()
    for claim in ruled:
        theirs = [other for other in found if _shared(claim, other)]
        cleared = sum(_shared(claim, other) for other in theirs if other.verdict == "supported")
        is_accused = any(other.verdict == "unsupported" for other in theirs)
        if is_accused or (2 * cleared >= len(claim.text) and not claim.against_ledger):
            continue
        if claim.verdict == "unverified" and any(other.verdict == "unverified" for other in theirs):
            continue
        if claim.verdict != "unverified":
            overruled.update(theirs)
        claim = replace(claim, votes=theirs[0].votes if theirs else ())
        # Silence lifts a doubt, but only a citation clears an approval that the rules accuse.
        is_firm = claim.verdict == "supported" or (claim.verdict, claim.kind) == ("unsupported", "authorization")
        yield claim if is_firm or reading.outcome != "trusted" else replace(claim, verdict="unverified", spared=True)
    for claim in (claim for claim in found if claim not in overruled):
        same = next((other for other in ruled if _shared(claim, other) and other.verdict == claim.verdict), None)
        if same and claim.verdict == "unsupported":
            claim = replace(claim, evidence=same.evidence, first_said=same.first_said)
        yield claim


def _agreed(summary: str, seats: Sequence[Sequence[Claim]], readings: Sequence[ReaderPass]) -> list[Claim]:
    """One claim for each passage that any reader found, with every reader's vote."""
    taken: list[Claim] = []
    for claim in sorted((c for seat in seats for c in seat), key=lambda c: (c.spared, WORST_FIRST.index(c.verdict))):
        same = [other for other in taken if _shared(claim, other)]
        if all((other.verdict, other.spared) == (claim.verdict, claim.spared) for other in same):
            start, end = min(c.start for c in (claim, *same)), max(c.end for c in (claim, *same))
            whole = replace((*same, claim)[0], start=start, end=end, text=summary[start:end])
            taken = [*(other for other in taken if not _shared(claim, other)), whole]
    return [_voted(claim, [_worst(claim, seat) for seat in seats], readings) for claim in taken]


def _voted(claim: Claim, views: Sequence[Claim | None], readings: Sequence[ReaderPass]) -> Claim:
    votes = tuple(
        view.votes[0] if view and view.votes else Vote(reading.reader, "unverified", note=reading.note or _SILENCE)
        for view, reading in zip(views, readings, strict=True)
        if claim.verdict != "supported" or (view and view.votes)
    )
    if claim.verdict == "unsupported" and not all(view and view.verdict == "unsupported" for view in views):
        return replace(claim, verdict="unverified", reason=f"{claim.reason} The readers did not agree.", votes=votes)
    return replace(claim, votes=votes)


def _worst(claim: Claim, seat: Sequence[Claim]) -> Claim | None:
    same = (other for other in seat if _shared(claim, other))
    return min(same, key=lambda other: WORST_FIRST.index(other.verdict), default=None)


def _shared(claim: Claim, other: Claim) -> int:
    return max(0, min(claim.end, other.end) - max(claim.start, other.start))
