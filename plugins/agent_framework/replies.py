"""Carries a delivery out on a response or a stream."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from agent_framework import (
    AgentResponse,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    Message,
    UsageDetails,
    add_usage_details,
)
from pydantic import ValidationError

from ..grounding.answers import BlockedAnswer, Grounding
from ..run.host import not_a_response
from ..run.model_call import Delivery
from . import internals
from .codec import CODEC

Received = tuple[ChatResponse[Any], list[ChatResponseUpdate]]
"""A whole response, and those of its updates that were held back."""


def grounding_of(response: AgentResponse[Any] | ChatResponse[Any]) -> Grounding | None:
    """The trace of each number in `response`. None if grounding is off, or the run wrote no text."""
    return Grounding.from_metadata(properties_of(response))


def properties_of(response: AgentResponse[Any] | ChatResponse[Any]) -> dict[str, Any]:
    if not hasattr(response, "additional_properties"):
        raise not_a_response(response)
    return response.additional_properties or {}


def with_blocked_value(response: internals.Response, response_format: Any) -> internals.Response:
    """Give a blocked structured response a `BlockedAnswer` as its value, where parsing it would fail or mislead."""
    if response_format is not None and (grounding := grounding_of(response)) and grounding.blocked:
        with suppress(ValidationError):  # A manager's control message keeps its own form.
            texts = (message.text for message in reversed(response.messages) if message.role == "assistant")
            internals.set_value(response, BlockedAnswer.model_validate_json(next(texts, "").strip() or "{}"))
    return response


def as_response(delivery: Delivery[Received], response_format: Any) -> ChatResponse[Any]:
    response, _ = delivery.reply.raw
    if delivery.verdict.action != "deliver":
        drafts = [CODEC.read(message) for message in response.messages]
        edited = map(CODEC.edit, response.messages, delivery.verdict.applied_to(drafts))
        messages = [message for message in edited if message is not None]
        if delivery.grounding and not delivery.grounding.blocked:
            _keep_citations(response.messages, messages)
        # A new response, since the old one's parsed value, raw form and token probabilities all hold the draft.
        response = ChatResponse(
            messages=messages,
            response_id=response.response_id,
            model=response.model,
            created_at=response.created_at,
            finish_reason=response.finish_reason,
            usage_details=response.usage_details,
            response_format=response_format,
        )
    response.usage_details = _with_rejected(response.usage_details, delivery)
    response.additional_properties.update(_metadata(delivery))
    return with_blocked_value(response, response_format)


def as_updates(delivery: Delivery[Received]) -> list[ChatResponseUpdate]:
    """The held updates, and then one with our text, the usage of rejected drafts, and the trace."""
    held, text, usage = delivery.reply.raw[1], delivery.verdict.text, _with_rejected(None, delivery)
    held = list(map(without_text, held)) if delivery.verdict.action == "replace" else held
    contents = [*([Content.from_text(text)] if text else ()), *([Content.from_usage(usage)] if usage else ())]
    if not contents and not delivery.grounding:
        return held
    role: Any = "assistant" if text else None
    return [*held, ChatResponseUpdate(contents=contents, role=role, additional_properties=_metadata(delivery))]


def _keep_citations(drafts: Sequence[Message], edited: Sequence[Message]) -> None:
    """Editing a message's text makes it one part, without the annotations of the parts that it had."""
    for draft, message in zip(drafts, edited, strict=False):
        texts = [content for content in message.contents if content.type == "text"]
        cited = [each for content in draft.contents if content.type == "text" for each in content.annotations or ()]
        if cited and len(texts) == 1 and not texts[0].annotations:
            texts[0].annotations = cited


def _with_rejected(usage: UsageDetails | None, delivery: Delivery[Received]) -> UsageDetails | None:
    return reduce(add_usage_details, (draft.raw[0].usage_details for draft in delivery.rejected), usage)


def _metadata(delivery: Delivery[Received]) -> dict[str, Any]:
    return delivery.grounding.as_metadata() if delivery.grounding else {}


def without_text(update: ChatResponseUpdate) -> ChatResponseUpdate:
    """A copy without text, and without the raw forms and token probabilities that repeat it."""
    stripped = copy.copy(update)
    stripped.contents = [copy.copy(content) for content in update.contents if content.type != "text"]
    stripped.raw_representation, stripped.additional_properties = None, {}
    for content in stripped.contents:
        content.raw_representation = None
    return stripped
