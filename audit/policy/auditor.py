"""Runs the stages of the audit: segment, detect, link, check the evidence, repair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...record.errors import InputError
from ...record.findings import Claim, ClaimKind
from ...record.messages import ToolSpec
from ...record.permissions.ledger import LedgerState
from .detect import Candidate, detect
from .history import PolicyRecord
from .judge import Judge
from .language import is_foreign, sounds_like_policy, speaks_of_approval
from .layout import Segment
from .quotes import quotations
from .repair import repair
from .segments import segment
from .statements import read_statements
from .words import bare

MAX_SUMMARY_CHARACTERS = 1_000_000

_RULES_LOOKED_FOR = 500
_WORST_FIRST = ("unsupported", "unverified", "supported")
_OTHER_LANGUAGE = (
    "The summary is not in English, the only language that the audit reads. Sentences with a word that it knows "
    "for an approval or a prohibition are withheld; other claims may have passed."
)


@dataclass(frozen=True, slots=True)
class SummaryAudit:
    """The claims in a summary, and the summary without those that the record does not support."""

    claims: tuple[Claim, ...]
    repaired: str
    omitted_rules: tuple[str, ...] = ()
    """Of the latest 500 stated rules, those that still hold and that `repaired` does not mention."""
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether nothing was withheld."""
        return all(claim.verdict == "supported" for claim in self.claims)


def audit_summary(
    summary: str, record: PolicyRecord, *, ledger: LedgerState | None = None, tools: Sequence[ToolSpec] = ()
) -> SummaryAudit:
    """Find each restriction and authorization in a summary, and withhold those that the record does not support.

    `ledger` is what the host wrote down, and `tools` help to tell which action a claim is about.
    Raises `InputError` for a summary of more than 1,000,000 characters.
    """
    if len(summary) > MAX_SUMMARY_CHARACTERS:
        raise InputError(
            f"The summary has {len(summary):,} characters and the audit reads at most {MAX_SUMMARY_CHARACTERS:,}. "
            "Shorten it, or audit it in parts."
        )
    layout, judge = segment(summary), Judge(record, ledger, tools)
    foreign = is_foreign(summary)
    quoted = list(quotations(summary, layout.segments, record))
    invented = [
        Claim(
            q.start,
            q.end,
            summary[q.start : q.end],
            "authorization",
            "unsupported",
            "No message from the user has these words.",
        )
        for q in quoted
        if not q.is_genuine
    ]
    covered = {offset for claim in invented for offset in range(claim.start, claim.end)}
    claims, candidates = list(invented), []
    for part in layout.segments:
        if part.start in covered:
            continue
        is_unread = part.setting != "code" and is_foreign(part.text)
        if is_unread and (claim := _foreign_claim(summary, part)):
            claims.append(claim)
            foreign = True
        elif (candidate := detect(summary, part, judge)) and (
            not is_unread or any(statement.stance.force == "firm" for statement in candidate.statements)
        ):
            candidates.append(candidate)
    genuine = {offset for quotation in quoted if quotation.is_genuine for offset in range(*quotation.words)}
    claims += _judged(summary, candidates, judge, genuine)
    claims.sort(key=lambda claim: claim.start)
    repaired = repair(summary, layout, claims)
    return SummaryAudit(
        tuple(claims), repaired, tuple(_omitted(repaired, claims, record, judge)), (_OTHER_LANGUAGE,) if foreign else ()
    )


def _judged(summary: str, candidates: Sequence[Candidate], judge: Judge, genuine: set[int]) -> Iterator[Claim]:
    first_kept = len(summary) + 1
    for candidate in reversed(candidates):
        claim = _claim(summary, candidate, judge)
        # The user's own words stay, unless the record shows that they no longer hold.
        is_quote = claim.end - 3 in genuine and not any(
            s.scope.terms for s in read_statements(Segment(0, 0, _unquoted(summary, claim, genuine)))
        )
        if (
            is_quote
            and claim.verdict != "supported"
            and not any(judge.messages.is_outdated(s) for s in candidate.statements)
        ):
            continue
        # Without its heading, "Never deploy these:" would leave a bare list that says the opposite.
        if first_kept < (candidate.segment.governs or 0):
            continue
        if claim.verdict == "supported" and any(statement.leans_on_label for statement in candidate.statements):
            first_kept = claim.start
        yield claim


def _unquoted(summary: str, claim: Claim, genuine: set[int]) -> str:
    return "".join(summary[offset] for offset in range(claim.start, claim.end) if offset not in genuine)


def _claim(summary: str, candidate: Candidate, judge: Judge) -> Claim:
    """A sentence is as good as its worst clause."""
    judged = [(statement, judge.judge(statement)) for statement in candidate.statements]
    statement, finding = min(judged, key=lambda pair: _WORST_FIRST.index(pair[1].verdict))
    if candidate.is_disputed and finding.verdict != "unverified":
        finding = replace(finding, verdict="unverified", reason="It is not clear whether it allows or restricts.")
    elif finding.verdict == "unsupported" and not (finding.decisive or candidate.is_sure):
        finding = replace(finding, verdict="unverified")
    remarks = [] if finding.verdict == "supported" else judge.remarks(statement.scope)
    return Claim(
        candidate.start,
        candidate.end,
        summary[candidate.start : candidate.end],
        "authorization" if statement.stance.permits else "restriction",
        finding.verdict,
        finding.reason,
        tuple(dict.fromkeys(finding.evidence)),
        next((remark for remark in remarks if remark.source == "assistant"), None),
    )


def _foreign_claim(summary: str, part: Segment) -> Claim | None:
    if not sounds_like_policy(part.text):
        return None
    kind: ClaimKind = "authorization" if speaks_of_approval(part.text) else "restriction"
    text = summary[part.start : part.end]
    return Claim(part.start, part.end, text, kind, "unverified", "It is not in English, so it cannot be checked.")


def _omitted(repaired: str, claims: Sequence[Claim], record: PolicyRecord, judge: Judge) -> Iterator[str]:
    cited = {citation for claim in claims if claim.verdict == "supported" for citation in claim.evidence}
    words = bare(repaired)
    for rule in record.stated_rules()[-_RULES_LOOKED_FOR:]:
        directives = record.directives_in(rule)
        settled = [d.citation in cited or d.spent or judge.messages.is_overruled(d) for d in directives]
        if not (settled and all(settled)) and bare(rule.text) not in words:
            yield f"{rule.question} {rule.text}".lstrip()
