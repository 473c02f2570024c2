"""Verdicts as the GenAI conventions' evaluation event. No event holds conversation text, whatever the settings."""

import time

from opentelemetry import trace
from opentelemetry._logs import Logger, SeverityNumber

from . import names
from .describe import Evaluated, Facts, evaluation_of, explanation_of
from .writer import bounded


def emit_evaluation(logger: Logger, parent: trace.Span, facts: Facts, value: Evaluated | None) -> None:
    """`value` is None if the check ended in an error before it had a verdict."""
    score: dict[str, float] = {}
    if value is not None:
        facts = facts | evaluation_of(value) | {names.EVALUATION_EXPLANATION: explanation_of(value)}
        score = {names.EVALUATION_SCORE: float(facts[names.EVALUATION_LABEL] == "pass")}
    logger.emit(
        timestamp=time.time_ns(),
        context=trace.set_span_in_context(parent),
        severity_number=SeverityNumber.INFO,
        event_name=names.EVALUATION_EVENT,
        body=names.EVALUATION_EVENT,  # Azure's exporter drops the event's name, and shows the body.
        attributes={**bounded(facts), **score},
    )
