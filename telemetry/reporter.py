"""Where one guard tells of its decisions: in spans, in the record's events, and to the host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from opentelemetry import trace

from ..record.decided import Decided
from .spans.describe import Reportable
from .spans.names import Operation
from .tracing import OperationSpan, Telemetry

Stamped = TypeVar("Stamped", bound=Decided)
Listener = Callable[[Operation, Reportable, str, bool], None]
"""Takes an operation, its result, the conversation's id, and whether the guard enforces."""


@dataclass(frozen=True)
class Reporter:
    telemetry: Telemetry = field(default_factory=Telemetry)
    enforced: bool = True
    listener: Listener | None = None

    @contextmanager
    def span(self, operation: Operation, conversation: str) -> Iterator[OperationSpan]:
        """Trace one operation. If it ends with a result, the listener is told."""
        with self.telemetry.span(operation, conversation, enforced=self.enforced) as span:
            yield span
            if self.listener and span.reported is not None:
                self.listener(operation, span.reported, conversation, self.enforced)

    def stamped(self, event: Stamped) -> Stamped:
        """The event as it is to be logged from here."""
        return event.model_copy(update={"enforced": self.enforced, "trace_id": current_trace_id()})


def current_trace_id() -> str:
    span = trace.get_current_span().get_span_context()
    return trace.format_trace_id(span.trace_id) if span.is_valid else ""
