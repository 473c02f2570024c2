"""Carries a verdict out on a response or a stream."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

from agent_framework import AgentResponse, ChatResponse, ChatResponseUpdate, Content, UsageDetails

from ..answers import GROUNDING_KEY, BlockedAnswer, Grounding
from ..run import Verdict
from .codec import CODEC

Response = TypeVar("Response", AgentResponse[Any], ChatResponse[Any])


def grounding_of(response: AgentResponse[Any] | ChatResponse[Any]) -> Grounding | None:
    """The trace of each number in a response. None if grounding is off, or the run wrote no text."""
    return Grounding.from_metadata(response.additional_properties)


def metadata(grounding: Grounding | None) -> dict[str, Any]:
    return {GROUNDING_KEY: grounding.model_dump_json()} if grounding else {}


def with_blocked_value(response: Response, response_format: Any) -> Response:
    """Give a blocked structured response a `BlockedAnswer` as its value, where parsing it would fail or mislead."""
    if response_format is not None and (grounding := grounding_of(response)) and grounding.blocked:
        response._value, response._value_parsed = BlockedAnswer(), True
    return response


def delivered_response(response: ChatResponse[Any], verdict: Verdict, response_format: Any) -> ChatResponse[Any]:
    if verdict.action == "deliver":
        return response
    wanted = verdict.applied_to([CODEC.read(message) for message in response.messages])
    edited = (CODEC.edit(native, message) for native, message in zip(response.messages, wanted, strict=True))
    # A new response, since the old one's parsed value, raw form and token probabilities all hold the draft.
    return ChatResponse(
        messages=[message for message in edited if message is not None],
        response_id=response.response_id,
        model=response.model,
        created_at=response.created_at,
        finish_reason=response.finish_reason,
        usage_details=response.usage_details,
        response_format=response_format,
    )


def without_text(updates: Sequence[ChatResponseUpdate]) -> list[ChatResponseUpdate]:
    stripped = [copy.copy(update) for update in updates]
    for update in stripped:
        update.contents = [copy.copy(content) for content in update.contents if content.type != "text"]
        update.raw_representation, update.additional_properties = None, {}
        for content in update.contents:
            content.raw_representation = None
    return stripped


def closing_update(text: str, usage: UsageDetails | None, grounding: Grounding | None) -> list[ChatResponseUpdate]:
    """What follows a stream's own updates: our text, the usage of rejected drafts, and the trace."""
    contents = [*([Content.from_text(text)] if text else ()), *([Content.from_usage(usage)] if usage else ())]
    if not contents and not grounding:
        return []
    role = "assistant" if text else None
    return [ChatResponseUpdate(contents=contents, role=role, additional_properties=metadata(grounding))]  # type: ignore[arg-type]
