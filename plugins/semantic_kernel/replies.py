"""Reads a reply for review, and carries the verdict out on it or on its stream."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

from semantic_kernel.contents import (
    AuthorRole,
    ChatMessageContent,
    StreamingChatMessageContent,
    StreamingTextContent,
    TextContent,
)
from semantic_kernel.functions import FunctionResult

from ...record.events import GateDecided
from ...record.messages import Message
from ..grounding.answers import Grounding
from ..permissions.uses import GateDecision, decisions_in
from ..run.host import not_a_response
from ..run.model_call import Delivery
from .codec import CODEC
from .connectors import total_usage
from .orchestration import final_result, with_final_result

Chunk = StreamingChatMessageContent
Content = TypeVar("Content", bound=ChatMessageContent)

Received = tuple[ChatMessageContent, list[Any]]
"""A whole reply, and what of it has not been passed on."""


class _TracedMetadata(dict[str, Any]):
    """Holds our findings beside the keys, which the thread would save: it stores the very message that is returned."""

    grounding: Grounding | None = None
    decisions: Sequence[GateDecided] = ()


def carrying(message: Content, **findings: Any) -> Content:
    metadata = _TracedMetadata(message.metadata)
    vars(metadata).update(getattr(message.metadata, "__dict__", {}), **findings)
    return message.model_copy(update={"metadata": metadata})


def grounding_of(response: object) -> Grounding | None:
    """The trace of each number in an answer. None if grounding is off, or the run wrote no text.

    `response` is an agent's, a message or a `FunctionResult`; for a stream, its last chunk, all of them, or their sum.
    """
    found = (getattr(each.metadata, "grounding", None) or each.inner_content for each in _latest_first(response))
    return next(filter(None, map(_grounding_in, found)), None)


def decisions_of(response: object) -> tuple[GateDecision, ...]:
    """The gate's decisions in the run, its sub-agents' too, in order. There are none while the gate only watches.

    `response` is an agent's, a message or a prompt's `FunctionResult`; for a stream, its last chunk or all of them.
    """
    found = (getattr(each.metadata, "decisions", ()) for each in _latest_first(response))
    return decisions_in(next(filter(None, found), ()))


def _latest_first(response: object) -> Iterator[ChatMessageContent]:
    if isinstance(response, ChatMessageContent):
        yield response
    elif isinstance(response, list | tuple):
        for each in reversed(response):
            yield from _latest_first(each)
    elif isinstance(response, FunctionResult):
        yield from _latest_first(response.value)
    elif isinstance(message := getattr(response, "message", None), ChatMessageContent):
        yield message
    elif type(response).__module__.startswith("agent_framework"):
        raise not_a_response(response)


def _grounding_in(found: object) -> Grounding | None:
    """The sum of a stream's chunks lists what each of them held."""
    held = found if isinstance(found, list) else [found]
    return next((each for each in reversed(held) if isinstance(each, Grounding)), None)


def for_review(reply: ChatMessageContent, *, may_finish: bool) -> list[Message]:
    """The reply in neutral form. The call that ends an orchestration is its answer, so it follows as a message."""
    finals = [(item, text) for item in reply.items if may_finish and (text := final_result(item)) is not None]
    others = [item for item in reply.items if all(item is not final for final, _ in finals)]
    message = CODEC.read(reply.model_copy(update={"items": others}) if finals else reply)
    return [message, *(Message("assistant", text) for _, text in finals)]


def delivered(delivery: Delivery[Received], attempt: int | None, blocked_text: str) -> list[Any]:
    """What is left to pass on: the one reply, or the held chunks of a stream and a last one with the trace."""
    (whole, held), verdict, trace = delivery.reply.raw, delivery.verdict, delivery.grounding
    closing = verdict.text if verdict.action == "append" else ""
    if held and (delivery.rejected or verdict.action != "deliver"):
        rest = _with_verdict(whole if attempt is None else joined(held), delivery, blocked_text)
        if usage := total_usage([rest, *(draft.raw[0] for draft in delivery.rejected)]):
            rest.metadata = {**rest.metadata, "usage": usage}
        held, closing = [rest] if attempt is None else _as_chunks(rest, attempt), ""
    if attempt is None:
        return [carrying(message, grounding=trace) if trace else message for message in held]
    message = CODEC.read(whole)
    trace = trace if len(message.calls) <= len(message.results) else None  # Only the answer carries the trace.
    return [*held, *([text_chunk(whole, closing, attempt, trace)] if closing or trace else ())]


def _with_verdict(reply: ChatMessageContent, delivery: Delivery[Received], blocked_text: str) -> ChatMessageContent:
    if delivery.verdict.action == "deliver":
        return reply
    drafts = delivery.reply.messages
    text, *finals = (message.text for message in delivery.verdict.applied_to(drafts))
    # `reply` may be only the end of a stream, whose earlier text is out.
    text = text.removeprefix(drafts[0].text.removesuffix(CODEC.read(reply).text))
    items: list[Any] = []
    for item in reply.items:
        if finals and final_result(item) is not None:
            items.append(with_final_result(item, finals.pop(0) or blocked_text))  # type: ignore[arg-type]
        elif not isinstance(item, TextContent):
            items.append(item.model_copy(update={"inner_content": None}))
    items += [TextContent(text=text)] if text else []
    return with_items(reply, items)


def with_items(message: Content, items: list[Any]) -> Content:
    """A copy that holds `items`, and neither the raw form nor the token probabilities of what it held before."""
    metadata = {key: value for key, value in message.metadata.items() if key != "logprobs"}
    return message.model_copy(update={"items": items, "metadata": metadata, "inner_content": None})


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


def _as_chunks(message: ChatMessageContent, attempt: int) -> list[Chunk]:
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
