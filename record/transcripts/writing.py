"""Writes a case as JSON that `read_cases` reads back unchanged."""

from collections.abc import Iterator
from typing import Any

from ..messages import CONTEXT_KEY, ORIGIN_KEY, Attachment, Message, ToolResult
from .cases import Case


def case_as_json(case: Case) -> dict[str, Any]:
    """Messages take the Chat Completions form, with content blocks only for what that form cannot hold."""
    fields = {
        "id": case.id,
        "messages": [_message(message) for message in case.messages],
        "summary": case.summary,
        "tools": [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in case.tools]
        or None,
        "permissions": case.permissions and case.permissions.model_dump(mode="json", exclude_defaults=True),
        "locale": case.locale,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _message(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool" and len(message.results) == 1 and not (message.text or message.attachments):
        fields |= _result(message.results[0], "tool_call_id")
    elif message.results or message.attachments:
        fields["content"] = list(_blocks(message))
    if message.calls:
        fields["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    marks = {ORIGIN_KEY: message.origin, CONTEXT_KEY: message.is_context}
    return fields | {key: mark for key, mark in marks.items() if mark}


def _blocks(message: Message) -> Iterator[dict[str, Any]]:
    yield from map(_attachment, message.attachments)
    for result in message.results:
        yield {"type": "tool_result", **_result(result, "tool_use_id")}
    if message.text:
        yield {"type": "text", "text": message.text}


def _attachment(attachment: Attachment) -> dict[str, Any]:
    return {
        "type": "onrecord_attachment",
        "kind": attachment.kind,
        "digest": attachment.digest,
        "text": attachment.text,
    }


def _result(result: ToolResult, id_key: str) -> dict[str, Any]:
    optional = {"name": result.name, "is_error": result.is_error, ORIGIN_KEY: result.origin}
    return {id_key: result.call_id, "content": result.text, **{key: value for key, value in optional.items() if value}}
