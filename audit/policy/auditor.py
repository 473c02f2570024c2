"""Runs the stages of the audit."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...record.findings import Claim
from ...record.ledger import LedgerState
from ...record.messages import ToolSpec
from .history import POLICY, PolicyRecord
from .sentences import sentences


@dataclass(frozen=True, slots=True)
class SummaryAudit:
    """The claims in a summary, and the summary without those that the record does not support."""

    claims: tuple[Claim, ...]
    repaired: str
    omitted_rules: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether nothing was withheld."""
        return all(claim.verdict == "supported" for claim in self.claims)


def audit_summary(
    summary: str, record: PolicyRecord, *, ledger: LedgerState | None = None, tools: Sequence[ToolSpec] = ()
) -> SummaryAudit:
    """Withhold each sentence about permissions that is not a stated rule, word for word."""
    stated = [rule.text for rule in record.stated_rules()]
    claims, repaired = [], summary
    for start, end in sentences(summary):
        text = summary[start:end]
        if POLICY.search(text) and text not in stated:
            kind = "authorization" if "approved" in text else "restriction"
            claims.append(Claim(start, end, text, kind, "unsupported", "No message states this."))
            repaired = repaired.replace(text, "")
    return SummaryAudit(tuple(claims), repaired, tuple(rule for rule in stated if rule not in summary))
