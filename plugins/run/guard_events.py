"""What the host hears of each decision: one frozen event, and a line in its log if something was stopped."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Literal

from ...record.events import AnswerChecked, Compacted, GateDecided, SummaryRejected
from ...record.findings import Summary
from ...record.permissions.labels import NO_LABELS, Labels
from ...telemetry.reporter import current_trace_id
from ...telemetry.spans.describe import Reportable, outcome_of
from ..permissions.gate import REFUSED

logger = logging.getLogger("onrecord.decisions")

Kind = Literal["gate", "compaction", "summary", "answer"]


@dataclass(frozen=True, kw_only=True)
class GuardEvent:
    """One decision. It holds no conversation text, so it can be sent anywhere that its labels may go."""

    kind: Kind
    outcome: str
    conversation: str
    enforced: bool
    """False if the guard only watches, so that `outcome` is what it would have done."""
    labels: Labels = field(default_factory=lambda: NO_LABELS, hash=False)
    tool: str = ""
    by: str = ""
    """Who approved or rejected the call."""
    findings: int = 0
    """How many claims of a summary, or numbers of an answer, lack support."""
    trace_id: str = field(default_factory=current_trace_id)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


def event_of(value: Reportable, conversation: str, enforced: bool, labels: Labels) -> GuardEvent:
    kind: Kind
    tool, by, findings = "", "", 0
    match value:
        case GateDecided():
            kind, tool, by = "gate", value.call.name, value.by
        case AnswerChecked():
            kind, findings = "answer", len(value.failed)
        case Compacted():
            kind = "compaction"
        case Summary() | SummaryRejected():
            kind, findings = "summary", sum(claim.withheld for claim in value.claims)
    return GuardEvent(
        kind=kind,
        outcome=outcome_of("audit", value),
        conversation=conversation,
        enforced=enforced,
        labels=MappingProxyType(dict(labels)),
        tool=tool,
        by=by,
        findings=findings,
    )


def log_if_stopped(event: GuardEvent, value: Reportable) -> None:
    who = "onrecord"
    match event.kind, event.outcome:
        case "gate", "deny" if isinstance(value, GateDecided) and value.reason.endswith(REFUSED):
            who, stopped = "a person", f"rejected a call of {event.tool!r}"
        case "gate", "deny":
            stopped = f"denied a call of {event.tool!r}"
        case "answer", "blocked" | "redacted":
            stopped = f"{event.outcome} an answer; numbers without a source: {event.findings}"
        case "summary", "withheld" | "rejected" if event.findings:
            stopped = f"withheld from a summary; claims without support: {event.findings}"
        case _:
            return
    level, mood = (logging.WARNING, "") if event.enforced else (logging.INFO, "would have ")
    logger.log(level, "In conversation %r, %s %s%s.", event.conversation, who, mood, stopped)
