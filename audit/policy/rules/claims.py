"""The rules from end to end: the claims in a summary, each with its verdict."""

from collections.abc import Iterator
from dataclasses import replace

from ....record.findings import WORST_FIRST, Claim
from ...text.layout import Segment, SummaryLayout
from .detect import Candidate, detect
from .inventions import invention_in, quotations
from .judge import Judge
from .stated import StatedPolicy
from .statements import read_statements, topic


def claims_in(summary: str, layout: SummaryLayout, record: StatedPolicy, judge: Judge) -> Iterator[Claim]:
    quoted, invented = quotations(summary, layout.segments, record)
    yield from invented
    taken = {offset for claim in invented for offset in range(claim.start, claim.end)}
    first_kept = len(summary) + 1
    for part in (part for part in reversed(layout.segments) if part.start not in taken):
        candidate = detect(summary, part, judge, len(layout.segments))
        claim = candidate and _quoting(summary, _claim(summary, candidate, judge), candidate, quoted, judge)
        if (not claim or claim.verdict == "unverified") and part.start not in quoted:
            claim = invention_in(summary, part, record) or claim
        # Without its heading, "Never deploy these:" would leave a bare list that says the opposite.
        if claim and first_kept >= (part.governs or 0):
            if claim.verdict == "supported" and candidate and any(s.leans_on_label for s in candidate.statements):
                first_kept = claim.start
            yield claim


def _quoting(summary: str, claim: Claim, candidate: Candidate, quoted: dict[int, bool], judge: Judge) -> Claim | None:
    """The user's own words stay, unless they no longer hold or the words around them claim more."""
    if claim.verdict == "supported" or quoted.keys().isdisjoint(range(claim.start, claim.end)):
        return claim
    if candidate.is_sure and any(map(judge.messages.is_outdated, candidate.statements)):
        return claim
    rest = "".join(summary[offset] for offset in range(claim.start, claim.end) if not quoted.get(offset))
    is_bare_reply = len(claim.text.split()) - len(rest.split()) < 3  # "Yes" was said of many things.
    around = [topic(rest)] if is_bare_reply else [each.scope for each in read_statements(Segment(0, 0, rest))]
    if rest != claim.text and not any(scope.terms for scope in around):
        return None
    return claim if claim.evidence else replace(claim, verdict="unverified")


def _claim(summary: str, candidate: Candidate, judge: Judge) -> Claim:
    """A sentence is as good as its worst clause."""
    judged = [(statement, judge.judge(statement, candidate.is_attributed)) for statement in candidate.statements]
    statement, finding = min(judged, key=lambda pair: WORST_FIRST.index(pair[1].verdict))
    if candidate.is_disputed and finding.verdict != "unverified":
        finding = replace(finding, verdict="unverified", reason="It is not clear whether it allows or restricts.")
    elif finding.verdict == "unsupported" and not (candidate.is_sure or (finding.decisive and candidate.odds > 0)):
        finding = replace(finding, verdict="unverified")
    elif statement.stance.force == "guess" and finding.verdict == "supported":  # Support needs an exact reading.
        finding = replace(finding, verdict="unverified", reason="It is in words that the rules cannot read.")
    remarks = [] if finding.verdict == "supported" else judge.origins(statement)
    return Claim(
        candidate.start,
        candidate.end,
        summary[candidate.start : candidate.end],
        "authorization" if statement.stance.permits else "restriction",
        finding.verdict,
        finding.reason,
        tuple(dict.fromkeys(finding.evidence)),
        next((remark for remark in remarks if remark.source == "assistant"), None),
        against_ledger=finding.against_ledger and finding.verdict == "unsupported",
    )
