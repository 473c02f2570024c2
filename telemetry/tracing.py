"""What the rest of the pack calls: a span for each operation, which is told the result."""

import logging
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from opentelemetry import _logs, context, metrics, trace

from ..record.errors import ConfigurationError
from ..record.events import Trigger
from ..record.pools import SHORT_WORK
from .settings import TelemetrySettings
from .spans import names
from .spans.describe import Evaluated, Facts, Reportable, describe, outcome_of
from .spans.evaluations import emit_evaluation
from .spans.metrics import Instruments
from .spans.privacy import TextPolicy
from .spans.writer import SpanWriter

if TYPE_CHECKING:
    from .export.pipeline import Pipeline

logger = logging.getLogger("onrecord.telemetry")

Piece = TypeVar("Piece")

_FINDINGS_ON_THE_LOOP = 30

# Kept by provider, so that several packs warn once between them and share their instruments.
_writer_for = lru_cache(maxsize=16)(SpanWriter)
_instruments_for = lru_cache(maxsize=16)(Instruments)


class Telemetry:
    """Sends the pack's spans, metrics and events where the settings say.

    Args:
        settings: The `[telemetry]` section. By default the application's global providers are used.
        tracer_provider: Use this provider for spans, and set up no exporter.
        meter_provider: Use this provider for metrics.
        credential: A synchronous azure-identity credential, in place of the one that the settings name.
        redact: Rewrites each piece of conversation text before export. If it raises, no text is exported.

    Raises:
        ConfigurationError: The exporter cannot be set up, or an argument does not go with it.
    """

    def __init__(
        self,
        settings: TelemetrySettings | None = None,
        *,
        tracer_provider: trace.TracerProvider | None = None,
        meter_provider: metrics.MeterProvider | None = None,
        credential: object | None = None,
        redact: Callable[[str], str] | None = None,
    ) -> None:
        self.settings = settings or TelemetrySettings()
        if redact is not None and not callable(redact):
            raise ConfigurationError("redact must be a function that takes a string and returns one.")
        if credential is not None and self.settings.exporter != "azure_monitor":
            raise ConfigurationError('A credential is only used with exporter = "azure_monitor". Set that, or omit it.')
        self._policy = TextPolicy(self.settings.capture_text, redact)
        self._tracer_provider = tracer_provider
        self._meter_provider = meter_provider
        self._logger_provider: _logs.LoggerProvider | None = None
        self._pipeline: Pipeline | None = None
        self._failure_logged = False
        if tracer_provider is None and self.settings.exporter != "global":
            from .export.pipeline import acquire

            self._pipeline = acquire(self.settings, credential, self._policy)
            self._tracer_provider = self._pipeline.tracer_provider
            self._meter_provider = meter_provider or self._pipeline.meter_provider
            self._logger_provider = self._pipeline.logger_provider

    @contextmanager
    def span(
        self, operation: names.Operation, conversation_id: str | None, *, enforced: bool = True
    ) -> Iterator["OperationSpan"]:
        """Trace one operation. Its span is current inside the block."""
        span = OperationSpan(operation, self._policy, self._log_failure)
        try:
            span.open(self._writer(), self._instruments(), self._events(operation), conversation_id, enforced)
        except Exception as error:
            self._log_failure(error)
        try:
            yield span
        except BaseException as error:
            span.close(type(error))
            raise
        span.close(None)

    def model_call(
        self, pieces: AsyncGenerator[Piece, None], conversation_id: str | None, *, compacted: bool
    ) -> AsyncGenerator[Piece, None]:
        """The same pieces of a reply, with the conversation and whether it was compacted on the framework's span."""
        provider = trace.get_tracer_provider()
        if not hasattr(provider, "add_span_processor"):
            return pieces
        from .spans.inference import add_marker, marked

        try:
            add_marker(provider)
        except Exception as error:
            self._log_failure(error)
        facts: Facts = {names.CONVERSATION_ID: conversation_id or ""}
        # The conventions leave it unset, and never false.
        return marked(pieces, facts | {names.CONVERSATION_COMPACTED: True} if compacted else facts)

    def flush(self) -> bool:
        """Send what is waiting, for at most `flush_seconds`. False if spans were lost or are still waiting.

        An application's provider cannot tell whether its spans arrived, so there True only means that it flushed.
        """
        if self._pipeline:
            return self._pipeline.flush(self.settings.flush_seconds)
        spans = getattr(self._tracer_provider or trace.get_tracer_provider(), "force_flush", None)
        events = self.settings.sends_events and getattr(_logs.get_logger_provider(), "force_flush", None)
        if not (spans or events):
            return True
        from .export.delivery import within

        def force_flush() -> object:
            flushed = spans() if spans else True
            if events:
                events()
            return flushed

        return within(self.settings.flush_seconds, force_flush)

    def shutdown(self) -> None:
        """Flush, and trace nothing more. The exporter stops with its last user; an application's provider runs on."""
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.release(self._policy, self.settings.flush_seconds)
        else:
            self.flush()
        self._tracer_provider, self._meter_provider = trace.NoOpTracerProvider(), metrics.NoOpMeterProvider()
        self._logger_provider = _logs.NoOpLoggerProvider()

    def _writer(self) -> SpanWriter | None:
        # Looked up each time, because the application may set its provider after the pack is built.
        provider = self._tracer_provider or trace.get_tracer_provider()
        if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
            return None
        return _writer_for(provider)

    def _instruments(self) -> Instruments | None:
        if not self.settings.metrics:
            return None
        return _instruments_for(self._meter_provider or metrics.get_meter_provider())

    def _events(self, operation: names.Operation) -> _logs.Logger | None:
        if not (self.settings.sends_events and operation in names.EVALUATIONS):
            return None
        return _logs.get_logger(names.SCOPE, logger_provider=self._logger_provider)

    def _log_failure(self, error: Exception) -> None:
        if not self._failure_logged:
            self._failure_logged = True
            logger.warning("Tracing failed with %s. The run goes on, and the record is whole.", type(error).__name__)


class OperationSpan:
    """One operation in progress. No method raises."""

    def __init__(self, operation: names.Operation, policy: TextPolicy, on_failure: Callable[[Exception], None]) -> None:
        self._operation = operation
        self._policy = policy
        self._on_failure = on_failure
        self._began = time.perf_counter()
        self._instruments: Instruments | None = None
        self._events: _logs.Logger | None = None
        self.reported: Reportable | None = None
        self._enclosing = trace.get_current_span()
        self._traced: tuple[SpanWriter, trace.Span] | None = None
        self._shared: Facts = {}
        self._outcome = "done"
        self._error = ""

    def open(
        self,
        writer: SpanWriter | None,
        instruments: Instruments | None,
        events: _logs.Logger | None,
        conversation_id: str | None,
        enforced: bool,
    ) -> None:
        self._instruments, self._events = instruments, events
        self._shared = {names.CONVERSATION_ID: conversation_id} if conversation_id else {}
        self._shared |= {} if enforced else {names.ENFORCED: False}
        if writer:
            span = writer.start(names.SPANS[self._operation], self._shared)
            self._token = context.attach(trace.set_span_in_context(span))
            self._traced = writer, span

    @property
    def _evaluated(self) -> Evaluated | None:
        return self.reported if isinstance(self.reported, Evaluated) else None

    def started(self, *, trigger: Trigger, tokens_before: int) -> None:
        """What is known of a compaction up front, so that one that fails still shows it."""
        try:
            if self._traced:
                writer, span = self._traced
                writer.set_facts(span, {names.TRIGGER: trigger, names.TOKENS_BEFORE: tokens_before})
        except Exception as error:
            self._on_failure(error)

    def report(self, value: Reportable) -> None:
        """Show the operation's result. If there are several, the last one sets the outcome and the status."""
        self.reported = value
        try:
            self._outcome = outcome_of(self._operation, value)
            if self._traced and self._traced[1].is_recording():
                writer, span = self._traced
                description = describe(self._operation, value)
                self._error = description.error
                writer.write(span, description, self._policy, self._shared)
            if self._instruments:
                self._instruments.count(self._operation, value)
        except Exception as error:
            self._on_failure(error)

    async def report_aside(self, value: Reportable, findings: int) -> None:
        """As `report`. Each finding has a span of its own, so many of them are written in a thread."""
        if findings > _FINDINGS_ON_THE_LOOP:
            await SHORT_WORK.run(self.report, value)
        else:
            self.report(value)

    def close(self, raised: type[BaseException] | None) -> None:
        """End the span. Only the type of an exception is shown, as its text may hold secrets or conversation text."""
        facts: Facts = {names.ERROR_TYPE: "stopped"} if self._error else {}
        if raised:
            self._error = raised.__qualname__
            facts = {names.ERROR_TYPE: self._error, names.EXCEPTION: self._error}
            if self._outcome != "rejected":
                self._outcome = "failed"
        try:
            if self._traced:
                writer, span = self._traced
                context.detach(self._token)
                writer.set_facts(span, facts | {names.OUTCOME: self._outcome})
                writer.end(span, self._error)
            if self._instruments:
                self._instruments.finished(self._operation, self._outcome, time.perf_counter() - self._began)
            if self._events and (self._evaluated or raised):
                self._emit(self._events, raised)
        except Exception as error:
            self._on_failure(error)

    def _emit(self, events: _logs.Logger, raised: type[BaseException] | None) -> None:
        facts = self._shared | {names.EVALUATION_NAME: names.EVALUATIONS[self._operation], names.OUTCOME: self._outcome}
        if raised and not self._evaluated:
            facts[names.ERROR_TYPE] = raised.__qualname__
        # The conventions want the operation whose output was judged: the agent's run, or the writing of the summary.
        parent = (
            self._traced[1] if self._traced and not self._enclosing.get_span_context().is_valid else self._enclosing
        )
        emit_evaluation(events, parent, facts, self._evaluated)
