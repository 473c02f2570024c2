"""Translation between Semantic Kernel's messages and the neutral ones."""

import json
from collections.abc import Hashable
from typing import Any, cast

from pydantic import BaseModel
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

from ...record.messages import ORIGIN_KEY, Attachment, Message, ToolCall, ToolResult
from ...record.text import digest_of
from ...record.transcripts.blocks import read_block
from ...record.transcripts.kernel_results import CONTENT_LISTS, KERNEL_ERRORS, texts_of
from ..run.host import as_marked, marked_origin, named_after


class SemanticKernelCodec:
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
        origin = marked_origin(native.metadata) or ("summary" if native.metadata.get(SUMMARY_METADATA_KEY) else None)
        role: Any = native.role.value
        text = " ".join(filter(None, texts))
        return as_marked(Message(role, text, tuple(calls), tuple(results), tuple(attachments), origin), native.metadata)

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
        results, calls = iter(message.results), iter(message.calls)
        items: list[Any] = [TextContent(text=message.text)] if message.text and not same_text else []
        for item in native.items:
            if isinstance(item, FunctionResultContent):
                items.append(item.model_copy(update={"result": next(results).text, "inner_content": None}))
            elif isinstance(item, FunctionCallContent):
                changed = {"arguments": next(calls).arguments, "inner_content": None}
                items.append(
                    item if changed["arguments"] == call_of(item).arguments else item.model_copy(update=changed)
                )
            elif isinstance(item, TextContent):
                items += [item] if same_text else []
            elif _attachment(item) in message.attachments:
                items.append(item)
        changes = {"items": items, "inner_content": None, "metadata": dict(native.metadata)}
        return native.model_copy(update=changes) if items else None

    def as_read(self, native: Native) -> Native:
        """The message with its results as the pack read and measured them. See `result_text`."""
        results = (item.result for item in native.items if isinstance(item, FunctionResultContent))
        if any(str(result).startswith(CONTENT_LISTS) for result in results):
            return self.edit(native, self.read(native)) or native
        return native


CODEC = SemanticKernelCodec()


def found_in(reply: Native) -> list[ToolResult]:
    """Anthropic's citations and server tools' results, which its connector leaves in the raw reply."""
    blocks = getattr(reply.inner_content, "content", None)
    dumped = [b.model_dump(mode="json") for b in blocks if isinstance(b, BaseModel)] if isinstance(blocks, list) else []
    parts = [part for block in dumped if "type" in block for part in read_block(block, by_model=True)]
    calls = (part for part in parts if isinstance(part, ToolCall))
    return named_after(calls, (part for part in parts if isinstance(part, ToolResult)))


def call_of(item: FunctionCallContent) -> ToolCall:
    arguments = item.arguments or ""
    text = arguments if isinstance(arguments, str) else json.dumps(dict(arguments), ensure_ascii=False, default=str)
    return ToolCall(item.id or "unknown", item.name or "", text)


def result_of(item: FunctionResultContent) -> ToolResult:
    text = result_text(item.result)
    return ToolResult(item.id or "unknown", text, item.name or "", text.startswith(KERNEL_ERRORS))


def result_text(value: Any) -> str:
    """A tool's return value as text, the same before and after its history is saved."""
    return texts_of(str(value), drop_media=False)


def _item_fingerprint(item: Any) -> Hashable:
    if item.content_type == "text":
        return cast(str, item.text)
    if item.content_type == "function_call":
        return item.id, item.name, str(item.arguments)
    if item.content_type == "function_result":
        return item.id, str(item.result)
    return _attachment(item).digest


def _attachment(item: Any) -> Attachment:
    digest = digest_of(item.tag, str(item))
    if isinstance(item, ReasoningContent):
        return Attachment("reasoning", digest, item.text or "")
    if isinstance(item, ImageContent | AudioContent):
        return Attachment("image" if isinstance(item, ImageContent) else "audio", digest)
    return Attachment("file" if isinstance(item, BinaryContent) else "other", digest)
