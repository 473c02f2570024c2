"""Metrics for what the spans show. No label holds conversation text or a conversation id."""

from collections import Counter

from opentelemetry.metrics import MeterProvider

from ...record.events import AnswerChecked, Compacted, GateDecided, SummaryRejected
from ...record.findings import Summary
from . import names
from .describe import Reportable

_SECONDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_TOKENS = tuple(2**power for power in range(8, 22))


class Instruments:
    def __init__(self, provider: MeterProvider) -> None:
        meter = provider.get_meter(names.SCOPE)
        self._duration = meter.create_histogram(
            names.DURATION_METRIC, "s", "Operations, by outcome", explicit_bucket_boundaries_advisory=_SECONDS
        )
        self._tokens = meter.create_histogram(
            names.TOKENS_METRIC,
            "{token}",
            "Size of the request before and after a compaction",
            explicit_bucket_boundaries_advisory=_TOKENS,
        )
        self._hidden = meter.create_histogram(names.MESSAGES_METRIC, "{message}", "Messages left out of a view")
        self._claims = meter.create_counter(names.CLAIMS_METRIC, "{claim}", "Claims in drafts, by kind and verdict")
        self._numbers = meter.create_counter(names.NUMBERS_METRIC, "{number}", "Numbers in answers, by verdict")
        self._decisions = meter.create_counter(names.DECISIONS_METRIC, "{call}", "Tool calls, by tool and effect")

    def finished(self, operation: names.Operation, outcome: str, seconds: float) -> None:
        self._duration.record(seconds, {names.OPERATION: operation, names.OUTCOME: outcome})

    def count(self, operation: names.Operation, value: Reportable) -> None:
        match value:
            case Compacted():
                self._tokens.record(value.tokens_before, {names.TRIGGER: value.trigger, names.STAGE: "before"})
                self._tokens.record(value.tokens_after, {names.TRIGGER: value.trigger, names.STAGE: "after"})
                self._hidden.record(value.hidden, {names.TRIGGER: value.trigger})
            case Summary() | SummaryRejected() if operation == "audit":
                for (kind, verdict), claims in Counter((c.kind, c.verdict) for c in value.claims).items():
                    self._claims.add(claims, {names.FINDING_KIND: kind, names.FINDING_VERDICT: verdict})
            case AnswerChecked():
                for source, numbers in Counter(number.verdict for number in value.numbers).items():
                    self._numbers.add(numbers, {names.NUMBER_VERDICT: source, names.OUTCOME: value.outcome})
            case GateDecided():
                self._decisions.add(1, {names.TOOL_NAME: value.call.name, names.GATE_EFFECT: value.effect})
