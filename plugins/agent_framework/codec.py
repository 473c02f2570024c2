"""Translation between Agent Framework's messages and the neutral ones."""

import copy
import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, get_args

from agent_framework import GROUP_ANNOTATION_KEY, SUMMARY_OF_MESSAGE_IDS_KEY, Content, HistoryProvider
from agent_framework import Message as Native

from ...record.messages import ORIGIN_KEY, Attachment, Message, Origin, Role, ToolCall, ToolResult, digest_of

_ROLES: dict[str, Role] = {role: role for role in get_args(Role)}
_HOSTED = ("mcp_server_tool", "search_tool", "code_interpreter_tool", "shell_tool", "image_generation_tool")
_HOSTED_CALLS = frozenset(f"{kind}_call" for kind in _HOSTED if kind != "shell_tool")
_CALLS = _HOSTED_CALLS | {"function_call", "computer_tool_call", "shell_tool_call"}
_RESULTS = frozenset({"function_result", "computer_tool_result", *(f"{kind}_result" for kind in _HOSTED)})
_CONTROL = frozenset({"usage", "function_approval_request", "function_approval_response"})
_REJECTED = "Error: Tool call invocation was rejected by user."
# Orchestrations write these in the user's role, where they would read as a yes to the agent's last question.
_NUDGES = (
    "please continue.",
    "User did not respond. Continue assisting autonomously.",
    "Continue working on the task. If it is complete, say so.",
)
_fields = attrgetter("type", "text", "call_id", "name", "arguments", "result", "uri", "protected_data")


class MessageCodec:
    def fingerprint(self, native: Native) -> object:
        return native.role, *map(_fields, native.contents)

    def read(self, native: Native) -> Message:
        texts, calls, results, attachments = [], [], [], []
        for content in native.contents:
            if content.type == "text":
                texts.append(content.text or "")
            elif content.type in _CALLS:
                calls.append(_call(content))
            elif content.type in _RESULTS:
                results.append(_result(content))
                attachments += [_attachment(item) for item in content.items or () if item.type != "text"]
            elif content.type not in _CONTROL:
                attachments.append(_attachment(content))
        # A call that the service ran is complete even if it reports no result.
        answered = {result.call_id for result in results}
        hosted = (_call(content) for content in native.contents if content.type in _HOSTED_CALLS)
        results += [ToolResult(call.id, "", call.name) for call in hosted if call.id not in answered]
        role = _ROLES.get(native.role, "assistant")
        text = " ".join(filter(None, texts))
        return Message(role, text, tuple(calls), tuple(results), tuple(attachments), _origin(native))

    def write(self, message: Message) -> Native:
        contents = [
            *([Content.from_text(message.text)] if message.text else ()),
            *(Content.from_function_call(call.id, call.name, arguments=call.arguments) for call in message.calls),
            *(Content.from_function_result(result.call_id, result=result.text) for result in message.results),
        ]
        marks = {ORIGIN_KEY: message.origin} if message.origin else {}
        return Native(message.role, contents, additional_properties=marks)

    def edit(self, native: Native, message: Message) -> Native | None:
        before = self.read(native)
        results = iter(message.results)
        keeps_reasoning = any(item.kind == "reasoning" for item in message.attachments)
        contents = []
        for content in native.contents:
            if content.type in _RESULTS:
                text = next(results).text
                contents.append(content if text == _result(content).text else _with_result(content, text))
            elif content.type == "text":
                contents += [content] if message.text == before.text else []
            elif content.type != "text_reasoning" or keeps_reasoning:
                contents.append(content)
        if message.text and message.text != before.text:
            at = next((at for at, content in enumerate(contents) if content.type == "function_call"), len(contents))
            contents.insert(at, Content.from_text(message.text))
        edited = copy.copy(native)
        edited.contents, edited.raw_representation = contents, None
        edited.additional_properties = dict(native.additional_properties)
        return edited if contents else None


CODEC = MessageCodec()


def result_text(result: Any) -> str:
    """A tool's return value as the model will read it."""
    return _result(Content.from_function_result("", result=result)).text


def injected_positions(messages: Sequence[Native]) -> frozenset[int]:
    """The messages that a context provider, such as the harness's to-do list, added to this call alone."""
    history_types = _subclass_names(HistoryProvider)
    by_source: dict[Any, list[int]] = {}
    for position, message in enumerate(messages):
        source = message.additional_properties.get("_attribution")
        if isinstance(source, dict) and source.get("source_type") not in history_types:
            by_source.setdefault(source.get("source_id"), []).append(position)
    # A source that replays the agent's own turns is history, whatever its class.
    return frozenset(
        position
        for positions in by_source.values()
        if all(messages[position].role not in ("assistant", "tool") for position in positions)
        for position in positions
    )


def _subclass_names(base: type) -> set[str]:
    return {base.__name__}.union(*map(_subclass_names, base.__subclasses__()))


def _origin(native: Native) -> Origin | None:
    marks = native.additional_properties
    if ORIGIN_KEY in marks:
        origin: Origin = marks[ORIGIN_KEY] if marks[ORIGIN_KEY] in get_args(Origin) else "notice"
        return origin
    if native.role == "user" and native.text in _NUDGES:
        return "notice"
    group = marks.get(GROUP_ANNOTATION_KEY)
    return "summary" if isinstance(group, dict) and group.get(SUMMARY_OF_MESSAGE_IDS_KEY) else None


def _call(content: Content) -> ToolCall:
    name = content.name or content.tool_name or content.type.removesuffix("_call")
    arguments = content.arguments or content.commands or content.inputs
    return ToolCall(content.call_id or content.image_id or "", name, _as_text(arguments))


def _result(content: Content) -> ToolResult:
    value = next((value for value in (content.result, content.output, content.outputs) if value is not None), None)
    name = "" if content.type == "function_result" else content.tool_name or ""
    is_error = content.exception is not None or value == _REJECTED
    return ToolResult(content.call_id or content.image_id or "", _as_text(value), name, is_error)


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, Content):
        return value.text or "\n".join(filter(None, (value.stdout, value.stderr)))
    if isinstance(value, list) and any(isinstance(item, Content) for item in value):
        return "\n".join(filter(None, map(_as_text, value)))
    return json.dumps(value, ensure_ascii=False, default=_as_json)


def _as_json(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def _attachment(content: Content) -> Attachment:
    digest = digest_of(content.type, content.uri or content.file_id or "", content.protected_data or "")
    if content.type == "text_reasoning":
        return Attachment("reasoning", digest, content.text or "")
    if content.type not in ("data", "uri", "hosted_file"):
        return Attachment("other", digest)
    media = content.media_type or ""
    return Attachment(
        "image" if media.startswith("image") else "audio" if media.startswith("audio") else "file", digest
    )


def _with_result(content: Content, text: str) -> Content:
    shortened = copy.copy(content)
    shortened.result, shortened.items, shortened.raw_representation = text, [Content.from_text(text)], None
    return shortened
