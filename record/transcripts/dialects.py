"""Respells LangChain, Bedrock Converse, Gemini and OpenTelemetry messages in the forms that `blocks` reads."""

from typing import Any

from pydantic.alias_generators import to_snake

from ..messages import ORIGIN_KEY
from .blocks import Json, type_of
from .documents import Malformed, as_text

_LANGCHAIN_TYPES = ("system", "human", "ai", "tool", "function", "chat")
_MEDIA_KEYS = ("image", "audio", "video", "document", "inline_data", "file_data", "search_result")
_MARKER_KEYS = {"cache_point", "thought_signature", "tool_addition", "tool_removal"}


def snake_cased(value: Any) -> Any:
    """An object as Gemini's SDK names its keys, without the nulls that it writes. Values are data, and stay."""
    return {to_snake(k): v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


def langchain_fields(value: Json) -> Json | None:
    """A message from `messages_to_dict`, `dumpd` or `model_dump`, with its role. None for anything else."""
    match value:
        case {"role": _}:
            return None
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)} | {"type": str(kind), "data": dict(fields)}:
            pass
        case {"type": str(kind)}:
            fields = value
        case _:
            return None
    role = kind.lower().removesuffix("chunk").removesuffix("message")
    if role not in _LANGCHAIN_TYPES or "content" not in fields:
        return None
    extras = fields["additional_kwargs"] if isinstance(fields.get("additional_kwargs"), dict) else {}
    message = {"role": extras.get("__openai_role__", role), "metadata": extras, **fields}
    message["tool_calls"] = fields.get("tool_calls") or extras.get("tool_calls")
    message["function_call"] = None if message["tool_calls"] else extras.get("function_call")
    if extras.get("lc_source") == "summarization":
        message[ORIGIN_KEY] = "summary"
    if isinstance(fields["content"], list):
        message["content"] = list(map(_without_block_id, fields["content"]))
    return message


def respelled(value: Json) -> Json:
    """A message with typed blocks. Each block keeps its place, so that a fault in it can still be found."""
    message = langchain_fields(value) or value
    if isinstance(parts := message.get("parts"), list):
        return {"role": "user", **{k: v for k, v in message.items() if v is not None}, "parts": [*map(_typed, parts)]}
    if isinstance(content := message.get("content"), list) and message.get("role") not in ("tool", "function"):
        return {**message, "content": list(map(_typed, content))}
    return message


def _without_block_id(block: Any) -> Any:
    """LangChain gives a text block an id, whose digits are not evidence."""
    is_text = isinstance(block, dict) and type_of(block) == "text" and as_text(block.get("id")).startswith("lc_")
    return {"type": "text", "text": block.get("text")} if is_text else block


def _typed(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    if not (kind := type_of(block)):
        fields = {key: snake_cased(value) for key, value in snake_cased(block).items()}
        return _from_gemini(fields) or _from_bedrock(fields) or _without_words(fields) or block
    if kind.endswith("tool_call_response"):
        output = block.get("response", block.get("result", block.get(kind)))
        return {"type": "tool_result", "id": block.get("id"), "name": block.get("name"), "content": output}
    if kind.startswith("tool-") or kind == "dynamic-tool":  # As attachments, their results would be passed over.
        raise Malformed(f'a part of type "{kind[:40]}" is not read. Save the messages as the model was sent them.')
    return block


def _from_gemini(part: Json) -> Json | None:
    match part:
        case {"thought": True}:
            return {"type": "reasoning", "text": part.get("text")}
        case {"function_call": dict(call)} | {"tool_call": dict(call)}:
            return {"name": call.get("tool_type"), **call, "type": "tool_call"}
        case {"function_response": dict(result)} | {"tool_response": dict(result)}:
            output = result.get("response")
            failed = isinstance(output, dict) and bool(output.get("error"))
            # A response must be an object, so any other value is wrapped in one.
            if isinstance(output, dict) and len(output) == 1 and output.keys() & {"output", "result", "error"}:
                [output] = output.values()
            return {**result, "type": "tool_result", "content": output, "is_error": failed}
        case {"executable_code": dict(code)}:
            return {**code, "type": "tool_call", "name": "code_execution"}
        case {"code_execution_result": dict(ran)}:
            failed = ran.get("outcome", "OUTCOME_OK") != "OUTCOME_OK"
            return {**ran, "type": "tool_result", "name": "code_execution", "is_error": failed}
    return None


def _from_bedrock(block: Json) -> Json | None:
    match block:
        case {"tool_use": dict(call)}:
            return {**call, "type": "tool_use", "id": call.get("tool_use_id")}
        case {"tool_result": {"content": list(content)} as result}:
            return {**result, "type": "tool_result", "content": "\n".join(filter(None, map(_bedrock_text, content)))}
        case {"reasoning_content": dict(thought)}:
            return {"type": "reasoning", "text": [thought.get("reasoning_text")]}
        case {"guard_content": dict(guarded)}:
            text = guarded.get("text")
            return {"type": "text", "text": text.get("text")} if isinstance(text, dict) else {"type": "image"}
        case {"citations_content": {"content": list(content)} as cited}:
            citations = cited["citations"] if isinstance(cited.get("citations"), list) else []
            passages = [{"cited_text": _bedrock_text(citation)} for citation in citations]
            return {"type": "text", "text": "".join(map(_bedrock_text, content)), "citations": passages}
    return None


def _bedrock_text(block: Any) -> str:
    """The text or data in a result's block or a citation. Media has none."""
    match block:
        case {"text": value} | {"json": value}:
            return as_text(value)
        case {"sourceContent": list(content)} | {"searchResult": {"content": list(content)}}:
            return "\n".join(map(_bedrock_text, content))
    return "" if isinstance(block, dict) else as_text(block)


def _without_words(block: Json) -> Json | None:
    if "text" in block:
        return None
    if kind := next((key for key in _MEDIA_KEYS if key in block), None):
        media = block[kind].get("mime_type") if isinstance(block[kind], dict) else None
        return {**block, "type": kind if kind in ("image", "audio") else "file", "mime_type": media}
    return {"type": "text"} if block and block.keys() <= _MARKER_KEYS else None
