"""Writes a description onto a span and its children, within the limits of every back end."""

import logging
from collections.abc import Mapping
from typing import Literal

from opentelemetry import trace

from ...record.pacing import giving_way
from ...record.text import fair_share, well_formed
from . import names, parts
from .describe import Child, Description, Facts, LongText
from .privacy import TextPolicy, TextScreen

logger = logging.getLogger("onrecord.telemetry")

MAX_CHILDREN = 1000
# Azure refuses an item over 64 KB, and its JSON can take six bytes for one of ours.
_TEXT_BYTES_PER_SPAN = 7000
_FACT_BYTES = 1000
_SMALLEST_PART = 200

Loss = Literal["dropped", "cut"]
_LOSSES: dict[Loss, str] = {
    "dropped": "The application's tracer provider is dropping onrecord's spans, as its sampler left one out. "
    "Some summaries and findings will be missing from traces.",
    "cut": "The application's tracer provider limits attributes (see OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and "
    "OTEL_ATTRIBUTE_COUNT_LIMIT), so text and findings in onrecord's spans may be cut.",
}
_REMEDY = 'To keep them all, set exporter = "otlp" or "azure_monitor" under [telemetry]. The record is not affected.'


class SpanWriter:
    """Writes through one tracer provider, and warns once of each way in which that provider loses data."""

    def __init__(self, provider: trace.TracerProvider) -> None:
        self._tracer = provider.get_tracer(names.SCOPE)
        self._warned: set[Loss] = set()

    def start(self, name: str, facts: Facts, parent: trace.Span | None = None) -> trace.Span:
        context = trace.set_span_in_context(parent) if parent else None
        span = self._tracer.start_span(name, context, attributes=bounded(facts))
        if not (span.is_recording() and span.get_span_context().trace_flags.sampled):
            if not isinstance(self._tracer, trace.NoOpTracer):
                self._warn("dropped")
        elif _part_bytes(span) < parts.PART_BYTES:
            self._warn("cut")
        return span

    def set_facts(self, span: trace.Span, facts: Facts) -> None:
        span.set_attributes(bounded(facts))

    def end(self, span: trace.Span, error: str = "") -> None:
        if error:
            span.set_status(trace.StatusCode.ERROR, error)
        if getattr(span, "dropped_attributes", 0):
            self._warn("cut")
        span.end()

    def write(self, span: trace.Span, description: Description, policy: TextPolicy, shared: Facts) -> None:
        """`shared` goes on every child too, so that a query needs no join."""
        screen = TextScreen(policy)
        children = list(description.children)
        if len(children) > MAX_CHILDREN:
            span.set_attribute(names.CHILDREN_OMITTED, len(children) - MAX_CHILDREN)
            children = sorted(children, key=lambda child: not child.doubtful)[:MAX_CHILDREN]

        # All text is screened before any is written: a hook that fails once has shown that it cannot be relied on.
        whole = screen.text(description.checked_text) if children else None
        texts = _screened(description.texts, screen)
        long_texts = [screen.text(text.text) for text in description.long_texts]
        child_texts = [
            {} if screen.hides(child.excerpt, whole) else _screened(child.texts, screen) for child in children
        ]
        if screen.capture == "redaction_failed":
            texts, long_texts, child_texts = {}, [None] * len(long_texts), [{}] * len(children)

        span.set_attributes(texts)
        self.set_facts(span, description.facts | {names.CAPTURE: screen.capture})
        for long_text, exported in zip(description.long_texts, long_texts, strict=True):
            self._write_parts(span, long_text, exported, shared | {names.CAPTURE: screen.capture})
        for child, exported_texts in giving_way(zip(children, child_texts, strict=True)):
            self._write_child(span, child, exported_texts, shared)

    def _write_child(self, parent: trace.Span, child: Child, texts: Mapping[str, str], shared: Facts) -> None:
        span = self.start(child.name, shared | child.facts, parent)
        span.set_attributes(texts)
        if child.error:
            span.set_attribute(names.ERROR_TYPE, "stopped")
        self.end(span, child.error)

    def _write_parts(self, head: trace.Span, text: LongText, exported: str | None, shared: Facts) -> None:
        keys = names.TEXTS[text.kind]
        described = well_formed(text.text) if exported is None else exported
        pieces = [] if exported is None else parts.split(exported, _part_bytes(head))
        sha256 = parts.sha256_of(described)
        self.set_facts(
            head, {keys.id: text.id, keys.sha256: sha256, keys.bytes: len(described.encode()), keys.parts: len(pieces)}
        )
        facts: Facts = {
            **shared,
            keys.part_id: text.id,
            names.PART_KIND: text.kind,
            names.PART_COUNT: len(pieces),
            names.PART_WHOLE_SHA256: sha256,
        }
        for index, piece in enumerate(pieces):
            span = self.start(keys.part_span, facts | {names.PART_INDEX: index}, head)
            span.set_attribute(names.PART_TEXT, piece)
            kept = getattr(span, "attributes", None)
            if kept and kept.get(names.PART_TEXT) != piece:
                self._warn("cut")
            self.end(span)

    def _warn(self, loss: Loss) -> None:
        if loss not in self._warned:
            self._warned.add(loss)
            logger.warning("%s %s", _LOSSES[loss], _REMEDY)


def _part_bytes(span: trace.Span) -> int:
    """Smaller parts get a text through a provider's length limit, which the SDK has no public way to ask for."""
    limit = getattr(getattr(span, "_limits", None), "max_span_attribute_length", None)
    if not isinstance(limit, int):
        return parts.PART_BYTES
    return min(parts.PART_BYTES, max(_SMALLEST_PART, limit - 2 * len(parts.BAR)))


def bounded(facts: Facts) -> Facts:
    return {
        key: parts.clip(well_formed(value), _FACT_BYTES) if isinstance(value, str) else value
        for key, value in facts.items()
        if value != ""
    }


def _screened(texts: Mapping[str, str], screen: TextScreen) -> dict[str, str]:
    """Redact, then share the span's room: short values stay whole, and the long ones split what is left."""
    exported = {key: screened for key, text in texts.items() if text and (screened := screen.text(text))}
    share = fair_share((len(text.encode()) for text in exported.values()), _TEXT_BYTES_PER_SPAN)
    return exported if share is None else {key: parts.clip(text, share) for key, text in exported.items()}
