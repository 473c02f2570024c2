"""Translation between Agent Framework's messages and the neutral ones."""

import copy
import json
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any, get_args

from agent_framework import GROUP_ANNOTATION_KEY, SUMMARY_OF_MESSAGE_IDS_KEY, ChatResponse, ChatResponseUpdate, Content
from agent_framework import Message as Native

from ...record.messages import ORIGIN_KEY, Attachment, Message, Origin, Role, ToolCall, ToolResult
from ...record.text import digest_of
from ...record.transcripts.hosted import cited_in, found_by
from ..run.host import as_marked, marked_origin
from . import internals

_ROLES: dict[str, Role] = {role: role for role in get_args(Role)}
_HOSTED = ("mcp_server_tool", "search_tool", "code_interpreter_tool", "shell_tool", "image_generation_tool")
_HOSTED_CALLS = frozenset(f"{kind}_call" for kind in _HOSTED if kind != "shell_tool")
_CALLS = _HOSTED_CALLS | {"function_call", "computer_tool_call", "shell_tool_call"}
_RESULTS = frozenset({"function_result", "computer_tool_result", *(f"{kind}_result" for kind in _HOSTED)})
_CONTROL = frozenset({"usage", "function_approval_request", "function_approval_response"})
_fields = attrgetter("type", "text", "call_id", "name", "arguments", "result", "uri", "protected_data")


class AgentFrameworkCodec:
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
        message = Message(role, text, tuple(calls), tuple(results), tuple(attachments), _origin(native))
        return as_marked(message, native.additional_properties)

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
        results, calls = iter(message.results), iter(message.calls)
        contents = []
        for content in native.contents:
            if content.type in _RESULTS:
                text = next(results).text
                contents.append(content if text == _result(content).text else _with_result(content, text))
            elif content.type in _CALLS:
                arguments = next(calls).arguments
                contents.append(
                    content if arguments == _call(content).arguments else _with_arguments(content, arguments)
                )
            elif content.type == "text":
                contents += [content] if message.text == before.text else []
            elif content.type in _CONTROL or _attachment(content) in message.attachments:
                contents.append(content)
        if message.text and message.text != before.text:
            at = next((at for at, content in enumerate(contents) if content.type == "function_call"), len(contents))
            contents.insert(at, Content.from_text(message.text))
        edited = copy.copy(native)
        edited.contents, edited.raw_representation = contents, None
        edited.additional_properties = dict(native.additional_properties)
        return edited if contents else None


CODEC = AgentFrameworkCodec()


def result_text(result: Any) -> str:
    """A tool's return value as the model will read it."""
    return _result(Content.from_function_result("", result=result)).text


def found_in(contents: Iterable[Content]) -> Iterator[ToolResult]:
    """The evidence in a reply that its stored form lacks or does not show as a result."""
    for content in contents:
        if content.type == "text":
            yield from cited_in(list(content.annotations or ()))
        elif content.type == "search_tool_result" and (pages := internals.web_results(content)):
            yield ToolResult(content.call_id or "", _as_text(pages), content.tool_name or "")


def found_in_reply(response: ChatResponse[Any], updates: Iterable[ChatResponseUpdate]) -> list[ToolResult]:
    """The same for a whole reply, with the updates that it came in if it was streamed."""
    dropped = (result for update in updates for result in internals.dropped_evidence(update))
    return [*dropped, *found_in(content for message in response.messages for content in message.contents)]


def _origin(native: Native) -> Origin | None:
    marks = native.additional_properties
    if origin := marked_origin(marks):
        return origin
    if native.role == "user" and native.text in internals.NUDGES:
        return "notice"
    group = marks.get(GROUP_ANNOTATION_KEY)
    return "summary" if isinstance(group, dict) and group.get(SUMMARY_OF_MESSAGE_IDS_KEY) else None


def _call(content: Content) -> ToolCall:
    name = content.name or content.tool_name or content.type.removesuffix("_call")
    arguments = content.arguments or content.commands or content.inputs
    return ToolCall(content.call_id or content.image_id or "", name, _as_text(arguments))


def _result(content: Content) -> ToolResult:
    value = next((value for value in (content.result, content.output, content.outputs) if value is not None), None)
    value = found_by(content.type, value, content.additional_properties)
    name = "" if content.type == "function_result" else content.tool_name or ""
    is_error = content.exception is not None or value == internals.REJECTED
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


def _with_arguments(content: Content, arguments: str) -> Content:
    shortened = copy.copy(content)
    shortened.arguments, shortened.raw_representation = arguments, None
    return shortened


def _with_result(content: Content, text: str) -> Content:
    shortened = copy.copy(content)
    shortened.result, shortened.items, shortened.raw_representation = text, [Content.from_text(text)], None
    return shortened
