"""Translation between Semantic Kernel's messages and the neutral ones."""

import ast
import json
import re
from collections.abc import Hashable, Mapping
from typing import Any, cast, get_args

from semantic_kernel.contents import (
    AudioContent,
    AuthorRole,
    FunctionCallContent,
    FunctionResultContent,
    ImageContent,
    ReasoningContent,
    TextContent,
)
from semantic_kernel.contents import ChatMessageContent as Native
from semantic_kernel.contents.binary_content import BinaryContent
from semantic_kernel.contents.history_reducer.chat_history_reducer_utils import SUMMARY_METADATA_KEY

from ...record.messages import ORIGIN_KEY, Attachment, Message, Origin, Role, ToolCall, ToolResult, digest_of

_ROLES: dict[str, Role] = {role: role for role in get_args(Role)}
# The kernel stores a failure like any result, so its own wording is all that marks one.
_KERNEL_ERRORS = (
    "An error occurred while invoking the function ",
    "The tool call with name `",
    "The tool call arguments are malformed.",
    "Missing required argument(s): ",
    "Received unexpected argument(s): ",
)
_CONTENT_LISTS = ("[TextContent(", "[ChatMessageContent(")
_CONTENT_FIELDS = re.compile(
    r"""content_type='(\w+)'(?:, text=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"), encoding=)?""", re.DOTALL
)


class MessageCodec:
    def fingerprint(self, native: Native) -> Hashable:
        return native.role, *map(_item_fingerprint, native.items)

    def read(self, native: Native) -> Message:
        texts, calls, results, attachments = [], [], [], []
        for item in native.items:
            if isinstance(item, TextContent):
                texts.append(item.text)
            elif isinstance(item, FunctionCallContent):
                calls.append(call_of(item))
            elif isinstance(item, FunctionResultContent):
                results.append(result_of(item))
            else:
                attachments.append(_attachment(item))
        role, text = _ROLES[native.role.value], " ".join(filter(None, texts))
        return Message(role, text, tuple(calls), tuple(results), tuple(attachments), _origin(native.metadata))

    def write(self, message: Message) -> Native:
        items: list[Any] = [
            *([TextContent(text=message.text)] if message.text else ()),
            *(FunctionCallContent(id=call.id, name=call.name, arguments=call.arguments) for call in message.calls),
            *(FunctionResultContent(id=r.call_id, name=r.name or "tool", result=r.text) for r in message.results),
        ]
        marks = {ORIGIN_KEY: message.origin} if message.origin else {}
        return Native(role=AuthorRole(message.role), items=items, metadata=marks)

    def edit(self, native: Native, message: Message) -> Native | None:
        same_text = message.text == self.read(native).text
        results = iter(message.results)
        keeps_reasoning = any(item.kind == "reasoning" for item in message.attachments)
        items: list[Any] = [TextContent(text=message.text)] if message.text and not same_text else []
        for item in native.items:
            if isinstance(item, FunctionResultContent):
                items.append(item.model_copy(update={"result": next(results).text, "inner_content": None}))
            elif isinstance(item, TextContent):
                items += [item] if same_text else []
            elif keeps_reasoning or not isinstance(item, ReasoningContent):
                items.append(item)
        changes = {"items": items, "inner_content": None, "metadata": dict(native.metadata)}
        return native.model_copy(update=changes) if items else None

    def as_read(self, native: Native) -> Native:
        """The message with its results as the pack read and measured them. See `result_text`."""
        results = (item.result for item in native.items if isinstance(item, FunctionResultContent))
        if any(str(result).startswith(_CONTENT_LISTS) for result in results):
            return self.edit(native, self.read(native)) or native
        return native


CODEC = MessageCodec()


def call_of(item: FunctionCallContent) -> ToolCall:
    arguments = item.arguments or ""
    text = arguments if isinstance(arguments, str) else json.dumps(dict(arguments), ensure_ascii=False, default=str)
    return ToolCall(item.id or "unknown", item.name or "", text)


def result_of(item: FunctionResultContent) -> ToolResult:
    text = result_text(item.result)
    return ToolResult(item.id or "unknown", text, item.name or "", text.startswith(_KERNEL_ERRORS))


def result_text(value: Any) -> str:
    """A tool's return value as text.

    MCP tools and prompt functions return lists of content, which the kernel sends and saves as their `repr`: each
    text twice, escaped, among ids and token counts. The texts are read back out of that, so that a result is the
    same before and after its history is saved.
    """
    rendered = str(value)
    if not rendered.startswith(_CONTENT_LISTS):
        return rendered
    fields = [found for found in _CONTENT_FIELDS.findall(rendered) if found[0] != "message"]
    try:
        return "\n".join(ast.literal_eval(text) for _, text in fields) if fields else rendered
    except (SyntaxError, ValueError):  # Not all of it is text.
        return rendered


def _item_fingerprint(item: Any) -> Hashable:
    if item.content_type == "text":
        return cast(str, item.text)
    if item.content_type == "function_call":
        return item.id, item.name, str(item.arguments)
    if item.content_type == "function_result":
        return item.id, str(item.result)
    return _attachment(item).digest


def _origin(metadata: Mapping[str, Any]) -> Origin | None:
    if ORIGIN_KEY in metadata:
        origin: Origin = metadata[ORIGIN_KEY] if metadata[ORIGIN_KEY] in get_args(Origin) else "notice"
        return origin
    return "summary" if metadata.get(SUMMARY_METADATA_KEY) else None


def _attachment(item: Any) -> Attachment:
    digest = digest_of(item.tag, str(item))
    if isinstance(item, ReasoningContent):
        return Attachment("reasoning", digest, item.text or "")
    if isinstance(item, ImageContent | AudioContent):
        return Attachment("image" if isinstance(item, ImageContent) else "audio", digest)
    return Attachment("file" if isinstance(item, BinaryContent) else "other", digest)
