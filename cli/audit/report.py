"""Reports on audited cases, for a terminal or as JSON."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.text import Text

from ...audit.numbers import failing
from ...audit.numbers.check import SOURCES
from ...record.findings import Citation, Claim
from ..terminal import plain
from .cases import AuditedCase

_STYLES = {"supported": "green", "unsupported": "bold red", "unverified": "yellow"}


def print_json(results: Sequence[AuditedCase]) -> None:
    for result in results:
        claims = [{**asdict(claim), "withheld": claim.withheld} for claim in result.audit.claims]
        found = {**asdict(result.audit), "claims": claims, "numbers": [asdict(number) for number in result.numbers]}
        print(json.dumps({"id": result.id, "ok": result.audit.ok, **found}))


def print_report(results: Sequence[AuditedCase]) -> None:
    console = Console(highlight=False, soft_wrap=True)

    def say(text: str, indent: int = 0, style: str = "") -> None:
        console.print(Text(textwrap.indent(plain(text), " " * indent), style))

    for result in results:
        audit = result.audit
        withheld = sum(claim.withheld for claim in audit.claims)
        say(
            f"{result.id}: {withheld} of {len(audit.claims)} claims withheld"
            if audit.claims
            else f"{result.id}: no claims",
            style="bold",
        )
        for claim in audit.claims:
            line = result.summary.count("\n", 0, claim.start) + 1
            kept = ", kept" if claim.spared else ""
            say(f"{claim.verdict} {claim.kind}{kept}, line {line}: {claim.text}", 2, _STYLES[claim.verdict])
            for detail in _details(claim):
                say(detail, 4)
        for rule in audit.omitted_rules:
            say(f"Rule left out: {rule}", 2)
        if untraced := failing(result.numbers, SOURCES):
            say(f"Numbers with no source: {'; '.join(number.text for number in untraced)}", 2)
        for reading in audit.readings:
            say(reading.in_words(), 2, "" if reading.outcome == "trusted" else "yellow")
        for warning in audit.warnings:
            say(f"Warning: {warning}", 2, "yellow")
        if withheld and len(results) == 1:
            say("\nThe summary without them:", style="bold")
            say(audit.marked.rstrip(), 2)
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
