"""Audits the cases in a file, and reports on them for a terminal or as JSON."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from ..audit.numbers import EvidenceIndex, failing, trace_numbers
from ..audit.policy import PolicyRecord, SummaryAudit, audit_summary
from ..record.errors import InputError
from ..record.findings import Citation, Claim, TracedNumber
from ..record.permissions.ledger import LedgerState
from ..record.transcripts import Case, read_cases, read_text
from .terminal import plain

_STYLES = {"supported": "green", "unsupported": "bold red", "unverified": "yellow"}


@dataclass(frozen=True, slots=True)
class AuditedCase:
    id: str | int | float
    summary: str
    audit: SummaryAudit
    numbers: tuple[TracedNumber, ...]


def audit_file(path: Path, summary_path: Path | None) -> list[AuditedCase]:
    """Audit every case before any is printed, so that bad input never leaves half a report."""
    given = None if summary_path is None else read_text(summary_path)
    results: list[AuditedCase] = []
    for case in read_cases(path):
        if given is not None and results:
            raise InputError(f"{path} holds several cases, and --summary is for one. Give each case its own summary.")
        summary = case.summary if given is None else given
        if summary is None:
            raise InputError(f'{path}: {case.id} has no summary. Give --summary FILE, or add a "summary" to the case.')
        try:
            results.append(_audit_case(case, summary))
        except InputError as error:
            raise InputError(f"{path}, case {case.id}: {error}") from None
    return results


def _audit_case(case: Case, summary: str) -> AuditedCase:
    record, index = PolicyRecord(), EvidenceIndex()
    for message in case.messages:
        record.add(message)
        index.add(message)
    ledger = LedgerState.replay(case.permissions, case.messages) if case.permissions else None
    audit = audit_summary(summary, record, ledger=ledger, tools=case.tools)
    return AuditedCase(case.id, summary, audit, tuple(trace_numbers(summary, index)))


def print_json(results: Sequence[AuditedCase]) -> None:
    for result in results:
        numbers = [asdict(number) for number in result.numbers]
        print(json.dumps({"id": result.id, "ok": result.audit.ok, **asdict(result.audit), "numbers": numbers}))


def print_report(results: Sequence[AuditedCase]) -> None:
    console = Console(highlight=False, soft_wrap=True)

    def say(text: str, indent: int = 0, style: str = "") -> None:
        console.print(Text(textwrap.indent(plain(text), " " * indent), style))

    for result in results:
        audit = result.audit
        withheld = sum(claim.verdict != "supported" for claim in audit.claims)
        say(
            f"{result.id}: {withheld} of {len(audit.claims)} claims withheld"
            if audit.claims
            else f"{result.id}: no claims",
            style="bold",
        )
        for claim in audit.claims:
            line = result.summary.count("\n", 0, claim.start) + 1
            say(f"{claim.verdict} {claim.kind}, line {line}: {claim.text}", 2, _STYLES[claim.verdict])
            for detail in _details(claim):
                say(detail, 4)
        for rule in audit.omitted_rules:
            say(f"Rule left out: {rule}", 2)
        if untraced := failing(result.numbers, ("tools", "prompt")):
            say(f"Numbers with no source: {'; '.join(number.text for number in untraced)}", 2)
        for warning in audit.warnings:
            say(f"Warning: {warning}", 2, "yellow")
        if withheld and len(results) == 1:
            say("\nThe summary without them:", style="bold")
            say(audit.repaired.rstrip() or "(nothing is left)", 2)
    if len(results) > 1:
        say(f"\n{sum(not result.audit.ok for result in results)} of {len(results)} summaries have findings.")


def _details(claim: Claim) -> list[str]:
    if claim.verdict == "supported":
        return [_cited(citation) for citation in claim.evidence]
    details = [claim.reason, *(_cited(citation) for citation in claim.evidence if citation != claim.first_said)]
    return [*details, f"first said by the {_cited(claim.first_said)}"] if claim.first_said else details


def _cited(citation: Citation) -> str:
    place = "" if citation.message is None else f", message {citation.message}"
    return f"{citation.source}{place}: {citation.quote}"
