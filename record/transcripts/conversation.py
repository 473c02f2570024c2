"""Turns stored messages and Responses API items into neutral messages."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..messages import MARK, Attachment, Message, Origin, Role, ToolCall, ToolResult
from ..text import digest_of
from .blocks import Aside, Json, Part, is_context, is_item, origin_of, read_block, read_call, read_result, type_of
from .dialects import langchain_fields, respelled
from .documents import JsonNumber, Malformed, as_text, inside, kind_of

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_CONTENT_KEYS = ("contents", "items", "content", "parts")
_MAX_CALLS = 256
"""Keeps the work linear on an endless run of calls."""
_OTHER_BODY_KEYS = ("tool_calls", "function_call", "refusal", "audio", "reasoning_content")


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and (
        "role" in value or "parts" in value or is_item(value) or bool(langchain_fields(value))
    )


class Conversation:
    """Collects the messages of one conversation. Each may be in any format."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._tool_names: dict[str, str] = {}
        self._unanswered: list[ToolCall] = []
        self._repeats: Counter[ToolCall] = Counter()

    def add(self, value: Any, *, continues: bool = False) -> None:
        """With `continues`, it is a further piece of the reply before it."""
        if not isinstance(value, dict):
            raise Malformed(f'a message must be an object with a "role", not {kind_of(value)}.')
        if not (is_message(value) and ("role" in (value := respelled(value)) or is_item(value))):
            raise Malformed('this message has no "role". Give it one of system, developer, user, assistant, tool.')
        if "role" in value:
            role = _role_of(value["role"])
            self._add(role, _parts_of(role, value), origin_of(value), " " if "contents" in value else "")
            if continues or (value["role"] == "model" and "parts" in value):  # Gemini keeps a stream's every chunk.
                self._join_last_replies()
            if is_context(value):
                self.messages[-1] = self.messages[-1].as_injected()
        else:
            self._add_item(read_block(value, by_model=True), origin_of(value))

    def add_all(self, values: Any) -> None:
        if not isinstance(values, list):
            raise Malformed(f"the messages must be a list, not {kind_of(values)}.")
        for index, value in enumerate(values):
            with inside(index):
                self.add(value)

    def _add_item(self, parts: list[Part], origin: Origin | None) -> None:
        """The Responses API lists the calls of one reply as separate items, so they are joined to it again."""
        last = self.messages[-1] if self.messages else None
        if last and _takes_calls(last, origin) and len(parts) == 1 and isinstance(call := parts[0], ToolCall):
            self.messages[-1] = replace(last, calls=(*last.calls, self._asked(call)))
        else:
            self._add("tool" if isinstance(parts[0], ToolResult) else "assistant", parts, origin, "")

    def _add(self, role: Role, parts: list[Part], origin: Origin | None, joiner: str) -> None:
        if role == "assistant" and self.messages and self.messages[-1].role != "assistant":
            self._unanswered.clear()
        calls = tuple(self._asked(part) for part in parts if isinstance(part, ToolCall))
        results = tuple(self._answered(part, origin) for part in parts if isinstance(part, ToolResult))
        attachments = tuple(part for part in parts if isinstance(part, Attachment))
        text = _joined(parts, joiner if role == "assistant" else "\n")
        count = len(self.messages)
        if results and role not in ("assistant", "tool"):
            # Anthropic's format carries results in a user message. They must not gain the user's authority.
            self.messages.append(Message("tool", results=results))
            results = ()
        self.messages += [Message(role, part.text, origin=part.origin) for part in parts if isinstance(part, Aside)]
        if text or calls or results or attachments or len(self.messages) == count:
            # A saved request has no metadata, so only the mark shows that the pack wrote this.
            if role != "assistant" and text.startswith(MARK):
                origin = origin or "pack"
            origin = None if role == "tool" and not text else origin
            self.messages.append(Message(role, text, calls, results, attachments, origin))

    def _asked(self, call: ToolCall) -> ToolCall:
        """A call without an id gets one, since its arguments say whose numbers its result holds."""
        if not call.id:
            # Not from its place, so that it is the same in each request that repeats the call.
            self._repeats[call] += 1
            call = replace(call, id=f"call_{digest_of(call.name, call.arguments, str(self._repeats[call]))[:8]}")
        self._tool_names[call.id] = call.name
        self._unanswered.append(call)
        return call

    def _answered(self, result: ToolResult, origin: Origin | None) -> ToolResult:
        """A result without an id answers the reply's first open call of that tool."""
        for at, call in enumerate(self._unanswered[:_MAX_CALLS]):
            if call.id == result.call_id or (not result.call_id and result.name in ("", call.name)):
                result = replace(result, call_id=self._unanswered.pop(at).id)
                break
        return replace(
            result, name=result.name or self._tool_names.get(result.call_id, ""), origin=result.origin or origin
        )

    def _join_last_replies(self) -> None:
        match self.messages[-2:]:
            case [Message("assistant") as first, Message("assistant") as last] if first.origin == last.origin:
                gap = "\n" if first.text and last.text and (first.calls or first.results) else ""
                held = first.calls + last.calls, first.results + last.results, first.attachments + last.attachments
                self.messages[-2:] = [Message("assistant", first.text + gap + last.text, *held, last.origin)]


def _takes_calls(message: Message, origin: Origin | None) -> bool:
    return (
        message.role == "assistant"
        and message.origin == origin
        and not message.results
        and len(message.calls) < _MAX_CALLS
    )


def _role_of(value: Any) -> Role:
    if isinstance(value, dict):  # Early releases of Agent Framework.
        value = value.get("value")
    if isinstance(value, str) and (role := _ROLES.get(value.strip().lower())):
        return role
    shown = repr(value[:40]) if isinstance(value, str) else kind_of(value)
    raise Malformed(f"the role is {shown}. Use system, developer, user, assistant or tool.", "role")


def _parts_of(role: Role, message: Json) -> list[Part]:
    present = [key for key in _CONTENT_KEYS if key in message]
    key = next((key for key in present if message[key]), present[0] if present else "content")
    content = message.get(key)
    if not present and not any(key in message for key in _OTHER_BODY_KEYS):
        _refuse_unknown_body(message)
    if role == "tool" and not _holds_results(content):
        return [read_result({k: v for k, v in message.items() if k != "id"}, content)]
    parts: list[Part] = []
    if isinstance(thought := message.get("reasoning_content") or message.get("reasoning"), str):
        parts += read_block({"type": "reasoning", "text": thought}, by_model=True)
    with inside(key):
        parts += _content_parts(content, by_model=role == "assistant")
    spoken = message["audio"].get("transcript") if isinstance(message.get("audio"), dict) else None
    parts += [text for text in (message.get("refusal"), spoken) if isinstance(text, str)]
    calls = _chat_calls(message)
    listed = {call.id for call in calls if call.id}  # LangChain keeps the provider's block for a call as well.
    return [*(part for part in parts if not (isinstance(part, ToolCall) and part.id in listed)), *calls]


def _content_parts(content: Any, *, by_model: bool) -> list[Part]:
    if isinstance(content, list):
        parts: list[Part] = []
        for index, block in enumerate(content):
            with inside(index):
                parts += read_block(block, by_model=by_model)
        return parts
    if isinstance(content, dict) and ("text" in content and type_of(content)):
        return read_block(content, by_model=by_model)
    if isinstance(content, str | JsonNumber | None) or (by_model and isinstance(content, dict)):
        return [as_text(content)]  # An object from the model is a structured answer that was stored parsed.
    raise Malformed(f"the content must be a string or a list of parts, not {kind_of(content)}.")


def _chat_calls(message: Json) -> list[ToolCall]:
    calls: list[ToolCall] = []
    listed = message.get("tool_calls") or []
    if not isinstance(listed, list):
        raise Malformed(f"the tool calls must be a list, not {kind_of(listed)}.", "tool_calls")
    for index, call in enumerate(listed):
        with inside("tool_calls", index):
            calls.append(read_call(call))
    if message.get("function_call"):
        with inside("function_call"):
            calls.append(read_call(message["function_call"]))
    return calls


def _holds_results(content: Any) -> bool:
    """Whether a tool message lists results, as the frameworks do, or is itself one result, as in Chat Completions."""
    return isinstance(content, list) and any(
        isinstance(block, dict) and type_of(block).endswith(("function_result", "tool_result")) for block in content
    )


def _refuse_unknown_body(message: Json) -> None:
    """A message in an unknown format would read as empty, and so would pass every check."""
    for key, value in message.items():
        if key.lower() in ("text", "message", "body", "value", "output", "result", *_CONTENT_KEYS) and value:
            raise Malformed(f'this message keeps its content under "{key}", which is not read. Use "content".')


def _joined(parts: list[Part], joiner: str) -> str:
    """A message's text. Neighbouring parts are joined by `joiner`; parts with a block between them, by a line break."""
    pieces: list[str] = []
    gap = joiner
    for part in parts:
        if not isinstance(part, str):
            gap = joiner or "\n"
        elif part:
            if pieces and (gap == " " or not (pieces[-1][-1].isspace() or part[0].isspace())):
                pieces.append(gap)
            pieces.append(part)
            gap = joiner
    return "".join(pieces)
