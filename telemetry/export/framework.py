"""Brings the framework's own spans, which go to the global provider, to the pack's back end as well."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter

from ..spans import names
from ..spans.privacy import TextPolicy

logger = logging.getLogger("onrecord.telemetry")

_FRAMEWORK_SCOPES = ("agent_framework", "semantic_kernel", "agent_runtime")
# Where the frameworks put conversation text once their own switches for it are on, and where errors quote it.
_TEXT_KEYS = (
    "gen_ai.input.",
    "gen_ai.output.messages",
    "gen_ai.system_instructions",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
    "exception.message",
    "exception.stacktrace",
    "build.error.message",
)


class Tap(SpanProcessor):
    """One processor on the global provider for all back ends, because a processor can never be removed."""

    def __init__(self, provider: TracerProvider, owned: bool) -> None:
        self.provider = provider
        self._routes: tuple[tuple[object, SpanProcessor], ...] = ()
        self._owned = owned
        provider.add_span_processor(self)

    def on_end(self, span: ReadableSpan) -> None:
        scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
        # An application that has its own provider did not ask for all of its spans to be sent elsewhere.
        wanted = scope != names.SCOPE if self._owned else scope.startswith(_FRAMEWORK_SCOPES)
        if wanted and span.context and span.context.trace_flags.sampled:
            for queue in dict(self._routes).values():  # Once to each destination.
                queue.on_end(span)

    def add(self, queue: SpanProcessor, exporter: SpanExporter) -> None:
        self._routes += ((_destination(exporter), queue),)

    def remove(self, queue: SpanProcessor) -> None:
        self._routes = tuple(route for route in self._routes if route[1] is not queue)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True  # The SDK stops flushing the application's processors at the first that does not return True.

    def already_exports_like(self, exporter: SpanExporter) -> bool:
        """Whether the application sends its spans to the same place, as far as the SDK's internals show it."""
        processors = getattr(getattr(self.provider, "_active_span_processor", None), "_span_processors", ())
        theirs = (getattr(processor, "span_exporter", None) for processor in processors)
        return any(_destination(other) == _destination(exporter) for other in theirs)


_tap: Tap | None = None


def global_tap(resource: Resource) -> Tap | None:
    """The tap on the global provider. If the application has set no provider, one is set here."""
    global _tap
    owned = isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if owned:
        trace.set_tracer_provider(TracerProvider(resource=resource))
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        logger.warning("The global tracer provider is not the SDK's, so only onrecord's own spans are exported.")
        return None
    if _tap is None or _tap.provider is not provider:
        _tap = Tap(provider, owned)
    return _tap


def screened(span: ReadableSpan, policies: Iterable[TextPolicy]) -> ReadableSpan:
    """A copy of a framework's span with only the text that every policy lets out."""
    strict = [policy for policy in policies if not policy.capture_text or policy.redact]
    if not strict:
        return span

    def exported(text: str | None) -> str | None:
        for policy in strict:
            text = policy.exported(text) if text else None
        return text

    return ReadableSpan(
        span.name,
        span.context,
        span.parent,
        span.resource,
        _screened_attributes(span.attributes, exported),
        [Event(event.name, _screened_attributes(event.attributes, exported), event.timestamp) for event in span.events],
        span.links,
        span.kind,
        status=trace.Status(span.status.status_code, exported(span.status.description)),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )


def _screened_attributes(attributes: Mapping[str, Any] | None, exported: Callable[[str], str | None]) -> dict[str, Any]:
    pairs = (attributes or {}).items()
    screened = {key: exported(str(value)) if key.startswith(_TEXT_KEYS) else value for key, value in pairs}
    return {key: value for key, value in screened.items() if value is not None}


def _destination(exporter: object) -> tuple[object, ...]:
    endpoint = str(getattr(exporter, "_endpoint", "")).replace("localhost:", "127.0.0.1:")
    return type(exporter), getattr(exporter, "_instrumentation_key", None) or endpoint
