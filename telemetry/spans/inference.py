"""Marks the framework's own span of a model call, which starts and ends out of the pack's reach, as compacted."""

from contextvars import ContextVar
from functools import lru_cache

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span, SpanProcessor

from . import names

sending_compacted = ContextVar("onrecord_sending_compacted", default=False)


class CompactedMarker(SpanProcessor):
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        # By name, as both frameworks set gen_ai.operation.name only after the start.
        if sending_compacted.get() and span.name.partition(" ")[0] in ("chat", "generate_content"):
            span.set_attribute(names.CONVERSATION_COMPACTED, True)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True  # The SDK stops flushing the application's processors at the first that does not return True.


@lru_cache(maxsize=16)
def add_marker(provider: trace.TracerProvider) -> None:
    """Once for each provider, because a processor can never be removed."""
    if add := getattr(provider, "add_span_processor", None):
        add(CompactedMarker())
