"""Reads one block of content. The formats' type names do not clash, so one reader serves them all."""

import re
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from ..messages import CONTEXT_KEY, MARK, ORIGIN_KEY, Attachment, Origin, ToolCall, ToolResult
from ..text import digest_of
from .documents import Malformed, as_json, as_text, kind_of
from .hosted import cited_in, found_by, without_opaque
from .kernel_results import KERNEL_ERRORS, texts_of

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Aside:
    """Text inside a message that its author did not write, such as a provider's summary."""

    text: str
    origin: Origin


Part = str | Aside | ToolCall | ToolResult | Attachment

_TEXT = {"text", "input_text", "output_text", "refusal"}
_TEXT_KEYS = {"type", "content_type", "text", "annotations", "citations", "cache_control", "encoding", "ai_model_id"}
_TEXT_KEYS |= {"additional_properties", "metadata", "_meta", "meta"}
_REASONING = {"reasoning", "text_reasoning", "thinking", "redacted_thinking"}
_MEDIA: dict[str, Literal["image", "audio", "file"]] = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "input_audio", "output_audio"), "audio"),
    **dict.fromkeys(("file", "input_file", "document", "binary", "file_reference", "data", "uri"), "file"),
    **dict.fromkeys(("hosted_file", "blob"), "file"),
}
_PAYLOAD_KEYS = {"source", "data", "image_url", "input_audio", "uri", "file_id", "file_data", "file_url"}
_CALLS = {"function", "custom", "function_call", "tool_use", "tool_call", "computer_call", "shell_call"}
_RESULTS = {"function_result", "tool_result"}
# Responses API items that hold both a hosted call and what it returned.
_HOSTED_OUTPUT = {
    "mcp_call": "output",
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
}
_ARGUMENT_KEYS = ("arguments", "input", "inputs", "args", "commands", "action", "actions", "queries", "code")


def read_block(block: Any, *, by_model: bool) -> list[Part]:
    """The parts that a content block or a Responses API item stands for."""
    if isinstance(block, str):
        return [block]
    if not isinstance(block, dict):
        raise Malformed(f"a content part must be an object or a string, not {kind_of(block)}.")
    kind = type_of(block)
    if not kind and "text" not in block:
        raise Malformed('this content part has no "type". Write text as {"type": "text", "text": "..."}.')
    if not kind or kind in _TEXT:
        text, origin = _text_of(block), origin_of(block)
        cited = cited_in(_first(block, "citations", "annotations")) if by_model and not origin else ()
        return [*cited, Aside(text, origin) if origin else text]
    if kind == "compaction":
        return [Aside(as_text(block.get("content")), "summary")]
    if kind == "onrecord_attachment" and block.get("kind") in ("reasoning", "image", "audio", "file", "other"):
        return [Attachment(block["kind"], as_text(block.get("digest")), as_text(block.get("text")))]
    if parts := _tool_parts(kind, block):
        return parts
    if by_model and kind not in _REASONING and kind not in _MEDIA and isinstance(block.get("text"), str):
        return [block["text"]]  # What a model says is checked, whatever the block is called.
    return [_attachment(kind, block)]


def read_call(block: Any) -> ToolCall:
    if not isinstance(block, dict):
        raise Malformed(f"a tool call must be an object, not {kind_of(block)}.")
    nested = _first(block, "function", "custom")
    body = nested if isinstance(nested, dict) else block
    return ToolCall(
        id=as_text(_first(block, "call_id", "id")),
        name=_tool_name(body) or re.sub(r"(_tool)?_(call|use)$", "", type_of(block)),
        arguments=as_text(_first(body, *_ARGUMENT_KEYS)),
    )


def read_result(block: Json, output: Any) -> ToolResult:
    """The result that a block or a tool message describes, given the value that the tool returned."""
    text = _output_text(output)
    failed = _reports_failure(block)
    if isinstance(output, dict):
        failed = failed or output.get("isError") is True or type_of(output).endswith("_tool_result_error")
    if "content_type" in block:
        failed = failed or text.startswith(KERNEL_ERRORS)
        text = texts_of(text, drop_media=True)
    return ToolResult(
        call_id=as_text(_first(block, "call_id", "tool_call_id", "tool_use_id", "id")),
        text=text or as_text(block.get("error") or None),
        name=_tool_name(block),
        is_error=failed,
        origin=origin_of(block) or ("pack" if text.startswith(MARK) else None),
    )


def type_of(block: Json) -> str:
    kind = _first(block, "type", "content_type")
    return kind if isinstance(kind, str) else ""


def is_item(value: Json) -> bool:
    """Whether an object without a role is an item of the Responses API."""
    kind = type_of(value)
    others = ("reasoning", "compaction", "item_reference", "tool_use", "tool_result")
    return kind in others or kind.startswith("mcp_") or kind.endswith(("_call", "_output"))


def origin_of(value: Json) -> Origin | None:
    """The origin that a host marked, or that a framework's own summary marker implies."""
    for holder in (value, value.get("metadata"), value.get("additional_properties")):
        if not isinstance(holder, dict):
            continue
        if (origin := holder.get(ORIGIN_KEY)) is not None:
            if origin not in get_args(Origin):
                raise Malformed(f"{ORIGIN_KEY} must be one of {', '.join(get_args(Origin))}.")
            return cast(Origin, origin)
        group = holder.get("_group")
        marks = group if isinstance(group, dict) else holder
        if holder.get("__summary__") or "_summary_of_message_ids" in marks or "_summary_of_group_ids" in marks:
            return "summary"
    return None


def is_context(value: Json) -> bool:
    """Whether a host marked a message as text that it retrieved."""
    holders = (value, value.get("metadata"), value.get("additional_properties"))
    return any(isinstance(holder, dict) and holder.get(CONTEXT_KEY) is True for holder in holders)


def _tool_parts(kind: str, block: Json) -> list[Part]:
    if kind in _HOSTED_OUTPUT:
        call = read_call(block)
        result = read_result({**block, "name": call.name}, block.get(_HOSTED_OUTPUT[kind]))
        return [call, result] if result.text or result.is_error else [call]
    if kind in _CALLS or kind.endswith(("_tool_call", "_tool_use", "_shell_call", "_patch_call")):
        return [read_call(block)]
    if kind in _RESULTS or kind.endswith(("_tool_result", "_call_output")):
        # Agent Framework stores a function's value in both `result` and `items`; it counts once.
        outputs = [block.get(key) for key in ("result", "output", "outputs", "content", "items")]
        output = next((value for value in outputs if value not in (None, "")), None)
        output = found_by(kind, output, block.get("additional_properties"))
        return [read_result(block, None if kind.startswith("image_generation") else output)]
    return []


def _first(block: Json, *keys: str) -> Any:
    return next((block[key] for key in keys if block.get(key) is not None), None)


def _text_of(block: Json) -> str:
    text = _first(block, "text", "refusal", "content")
    if isinstance(text, dict) and "value" in text:  # The Assistants API.
        text = text["value"]
    if isinstance(text, dict | list):
        raise Malformed(f"the text of a content part must be a string, not {kind_of(text)}.")
    return as_text(text)


def _tool_name(block: Json) -> str:
    name = as_text(_first(block, "name", "tool_name"))
    return name or "-".join(as_text(block[key]) for key in ("plugin_name", "function_name") if block.get(key))


def _reports_failure(block: Json) -> bool:
    flagged = any(block.get(key) for key in ("is_error", "isError", "error"))
    return flagged or block.get("exception") is not None or block.get("status") in ("failed", "error")


def _attachment(kind: str, block: Json) -> Attachment:
    digest = digest_of(as_json(block))
    if kind in _REASONING:
        text = _first(block, "text", "thinking") or block.get("summary") or block.get("content")
        pieces = text if isinstance(text, list) else [text]
        return Attachment(
            "reasoning", digest, "\n".join(_text_of(p) if isinstance(p, dict) else as_text(p) for p in pieces)
        )
    media = as_text(_first(block, "media_type", "mime_type")).partition("/")[0]
    return Attachment(_MEDIA.get(media) or _MEDIA.get(kind) or "other", digest)


def _output_text(output: Any) -> str:
    """A tool's value as text. Content blocks are unwrapped; anything else is data, and is kept whole."""
    if isinstance(output, dict):
        mcp_keys = {"content", "structuredContent", "isError", "_meta", "meta"}
        if isinstance(output.get("content"), list) and output.keys() <= mcp_keys:
            texts = [_block_text(block) for block in output["content"]]
            if None not in texts and (texts or len(output) > 1):
                return _with_structured("\n".join(filter(None, texts)), output.get("structuredContent"))
        text = _block_text(output)
        return as_json(without_opaque(output)) if text is None else text
    if isinstance(output, list):
        texts = [_block_text(block) for block in output]
        if texts and None not in texts:
            return "\n".join(filter(None, texts))
        # Among data, media still loses its payload: encoded bytes are full of digits.
        return as_json([without_opaque(item) for item, text in zip(output, texts, strict=True) if text != ""])
    return as_text(output)


def _with_structured(text: str, structured: Any) -> str:
    """MCP servers often repeat their structured result as text, and a value must not count twice."""
    data = as_text(structured)
    if "".join(data.split()) == "".join(text.split()):
        return text
    return "\n".join(filter(None, (text, data)))


def _block_text(block: Any) -> str | None:
    """The text of a content block in a result, "" for media, or None if this is not a content block."""
    if not isinstance(block, dict):
        return None
    kind = type_of(block)
    if kind in _TEXT and isinstance(block.get("text"), str) and block.keys() <= _TEXT_KEYS:
        return str(block["text"])
    if kind == "resource" and isinstance(resource := block.get("resource"), dict) and "uri" in resource:
        return as_text(resource.get("text"))
    if kind == "resource_link" and "uri" in block:
        return as_json(block)
    if kind == "logs" and block.keys() == {"type", "logs"}:
        return as_text(block["logs"])
    if kind not in _MEDIA:
        return None
    source = block.get("source")
    if isinstance(source, dict) and type_of(source) in ("text", "base64", "url", "file"):
        return as_text(source.get("data")) if type_of(source) == "text" else ""
    is_typed = any(key in block for key in ("mimeType", "media_type")) and block.keys() & _PAYLOAD_KEYS
    return "" if is_typed or kind.startswith(("image_url", "input_", "computer_")) else None
