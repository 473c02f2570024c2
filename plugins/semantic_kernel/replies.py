"""Reads a reply for review, and carries the verdict out on it or on its stream."""

import operator
import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from semantic_kernel.contents import (
    AuthorRole,
    ChatMessageContent,
    StreamingChatMessageContent,
    StreamingTextContent,
    TextContent,
)
from semantic_kernel.functions import FunctionResult

from ...record.messages import Message
from ..answers import BlockedAnswer, Grounding
from ..run import Verdict
from .codec import CODEC
from .orchestration import final_result, with_final_result

Chunk = StreamingChatMessageContent

# Kept beside the messages: the thread stores the very object that the caller gets, and saves its metadata.
_traces: dict[int, Grounding] = {}


def grounding_of(response: object) -> Grounding | None:
    """The trace of each number in an answer. None if grounding is off, or the run wrote no text.

    Takes an agent's response, a message or a `FunctionResult`; for a stream, its last chunk, all of them, or their sum.
    """
    if isinstance(response, Grounding):
        return response
    if isinstance(response, list | tuple):
        return next(filter(None, map(grounding_of, reversed(response))), None)
    if isinstance(response, FunctionResult):
        return grounding_of(response.value)
    if isinstance(response, ChatMessageContent):
        return _traces.get(id(response)) or grounding_of(response.inner_content)
    message = getattr(response, "message", None)
    return grounding_of(message) if isinstance(message, ChatMessageContent) else None


def attach(message: ChatMessageContent, grounding: Grounding | None) -> None:
    if grounding:
        _traces[id(message)] = grounding
        weakref.finalize(message, _traces.pop, id(message), None)


def for_review(reply: ChatMessageContent, *, may_finish: bool) -> Message:
    """The reply in neutral form. The call that ends an orchestration is its answer, so it is read as text."""
    finals = [(item, text) for item in reply.items if may_finish and (text := final_result(item)) is not None]
    if not finals:
        return CODEC.read(reply)
    others = [item for item in reply.items if all(item is not final for final, _ in finals)]
    message = CODEC.read(reply.model_copy(update={"items": others}))
    return replace(message, text="\n".join(filter(None, (message.text, *(text for _, text in finals)))))


def delivered(reply: ChatMessageContent, verdict: Verdict, *, may_finish: bool) -> ChatMessageContent:
    """A new message, since the old one's raw form and token probabilities hold the draft."""
    if verdict.action == "deliver":
        return reply
    replaces = verdict.action == "replace"
    items: list[Any] = []
    text = ("" if replaces else CODEC.read(reply).text) + verdict.text
    for item in reply.items:
        if may_finish and (result := final_result(item)) is not None:
            result = (verdict.text or BlockedAnswer().message) if replaces else result + verdict.text
            items.append(with_final_result(item, result))  # type: ignore[arg-type]
            text = text.removesuffix(verdict.text)
        elif not isinstance(item, TextContent):
            items.append(item.model_copy(update={"inner_content": None}))
    items += [TextContent(text=text)] if text else []
    metadata = {key: value for key, value in reply.metadata.items() if key != "logprobs"}
    return reply.model_copy(update={"items": items, "metadata": metadata, "inner_content": None})


def usage_with(metadata: dict[str, Any], rejected: Sequence[Any]) -> dict[str, Any]:
    """The metadata, with what the rejected drafts used added to its usage."""
    usages = [usage for usage in (metadata.get("usage"), *rejected) if hasattr(usage, "__add__")]
    return {**metadata, "usage": reduce(operator.add, usages)} if rejected and usages else metadata


def joined(chunks: Sequence[Chunk]) -> ChatMessageContent:
    """A stream as one message. Adding chunks to each other would take quadratic time."""
    items: list[Any] = [item for chunk in chunks for item in chunk.items]
    text = "".join(item.text for item in items if isinstance(item, TextContent))
    others = [Chunk(AuthorRole.ASSISTANT, items=[i], choice_index=0) for i in items if not isinstance(i, TextContent)]
    return ChatMessageContent(
        role=AuthorRole.ASSISTANT,
        items=[*(reduce(operator.add, others).items if others else ()), *([TextContent(text=text)] if text else ())],
        ai_model_id=chunks[0].ai_model_id if chunks else None,
        finish_reason=next((chunk.finish_reason for chunk in chunks if chunk.finish_reason), None),
        metadata={key: value for chunk in chunks for key, value in chunk.metadata.items() if value is not None},
    )


def as_chunks(message: ChatMessageContent, attempt: int) -> list[Chunk]:
    """The text, then the rest: an agent does not pass on a chunk that holds a call."""
    text = text_chunk(message, CODEC.read(message).text, attempt)
    items = [item for item in message.items if not isinstance(item, TextContent)]
    rest = {"items": items, "metadata": message.metadata, "finish_reason": message.finish_reason}
    return [*([text] if text.content else ()), text.model_copy(update=rest)]


def text_chunk(like: ChatMessageContent, text: str, attempt: int, grounding: Grounding | None = None) -> Chunk:
    """A chunk that can be added to those of `like`. Its `inner_content` survives that, and is never saved."""
    return Chunk(
        role=AuthorRole.ASSISTANT,
        choice_index=0,
        items=[StreamingTextContent(choice_index=0, text=text)],
        inner_content=grounding,
        ai_model_id=like.ai_model_id,
        function_invoke_attempt=attempt,
    )
