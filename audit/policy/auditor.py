"""The audit by the rules alone, and what any audit concludes from its claims."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...record.errors import InputError
from ...record.findings import Claim, ReaderPass
from ...record.messages import ToolSpec
from ...record.permissions.ledger import LedgerState
from ..text.layout import SummaryLayout, segment
from .history import PolicyRecord
from .repair import marked, repair
from .rules.claims import claims_in
from .rules.judge import Judge
from .rules.language import is_foreign

MAX_SUMMARY_CHARACTERS = 1_000_000

_OTHER_LANGUAGE = (
    "The summary is not in English, the only language that the rules read, so its claims may have passed. "
    "A reader model checks any language."
)


@dataclass(frozen=True, slots=True)
class SummaryAudit:
    """The claims in a summary, and the summary without those that are withheld."""

    claims: tuple[Claim, ...]
    repaired: str
    omitted_rules: tuple[str, ...] = ()
    """Of the latest 500 stated rules, those that still hold and that `repaired` does not mention."""
    warnings: tuple[str, ...] = ()
    marked: str = ""
    """The summary with a mark in place of each withheld claim. This is what a model is given."""
    readings: tuple[ReaderPass, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether nothing was withheld."""
        return not any(claim.withheld for claim in self.claims)


def audit_summary(
    summary: str,
    record: PolicyRecord,
    *,
    ledger: LedgerState | None = None,
    tools: Sequence[ToolSpec] = (),
    withhold_unverified: bool = False,
) -> SummaryAudit:
    """Judge a summary by the rules alone, with no model. `consult_readers` takes the result further.

    `ledger` is what the host wrote down, and `tools` help to tell which action a claim is about. A doubtful
    restriction or request stays, unless `withhold_unverified` is set.
    Raises `InputError` for a summary of more than 1,000,000 characters.
    """
    require_auditable(summary)
    layout, judge = segment(summary), Judge(record._stated, ledger, tools)
    audit = concluded(summary, layout, claims_in(summary, layout, record._stated, judge), withhold_unverified)
    omitted = tuple(judge.messages.omitted_from(audit.repaired, audit.claims))
    return replace(audit, omitted_rules=omitted, warnings=(_OTHER_LANGUAGE,) if is_foreign(summary) else ())


def require_auditable(summary: str) -> None:
    if len(summary) > MAX_SUMMARY_CHARACTERS:
        raise InputError(
            f"The summary has {len(summary):,} characters and the audit reads at most {MAX_SUMMARY_CHARACTERS:,}. "
            "Shorten it, or audit it in parts."
        )


def concluded(summary: str, layout: SummaryLayout, claims: Iterable[Claim], withhold_unverified: bool) -> SummaryAudit:
    """A doubtful licence to act goes. A doubtful restriction or request stays: losing a true one does more harm."""

    def decided(claim: Claim) -> Claim:
        may_stay = claim.spared or claim.kind in ("restriction", "request")
        return replace(claim, spared=may_stay and claim.verdict == "unverified" and not withhold_unverified)

    found = tuple(sorted(map(decided, claims), key=lambda claim: claim.start))
    cuts = [(claim.start, claim.end) for claim in found if claim.withheld]
    return SummaryAudit(found, repair(summary, layout, cuts), marked=marked(summary, layout, cuts))
