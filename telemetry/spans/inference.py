"""Adds facts to the framework's own span of a model call, which starts and ends out of the pack's reach."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeVar

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span, SpanProcessor, TracerProvider

from .describe import Facts
from .writer import bounded

Piece = TypeVar("Piece")

_facts: ContextVar[Facts | None] = ContextVar("onrecord_model_call", default=None)


class InferenceMarker(SpanProcessor):
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        # By name, as both frameworks set gen_ai.operation.name only after the start.
        if (facts := _facts.get()) and span.name.partition(" ")[0] in ("chat", "generate_content"):
            span.set_attributes(bounded(facts))

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True  # The SDK stops flushing the application's processors at the first that does not return True.


@lru_cache(maxsize=16)
def add_marker(provider: TracerProvider) -> None:
    """Once for each provider, because a processor can never be removed."""
    provider.add_span_processor(InferenceMarker())


async def marked(pieces: AsyncGenerator[Piece, None], facts: Facts) -> AsyncGenerator[Piece, None]:
    async with aclosing(pieces):
        # The span starts before the first piece. Held over a yield, the facts would reach the caller's own calls.
        token = _facts.set(facts)
        try:
            first = await anext(pieces)
        except StopAsyncIteration:
            return
        finally:
            _facts.reset(token)
        yield first
        async for piece in pieces:
            yield piece
