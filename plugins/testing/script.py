"""What a script reads and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...audit.policy.reader.request import INSTRUCTIONS as READER_INSTRUCTIONS
from ...compaction.summary.prompt import INSTRUCTIONS


@dataclass(frozen=True)
class Call:
    """A tool call. Its id is generated unless given."""

    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True)
class Reply:
    """One reply. A `status` other than 200 is an HTTP error, and `delay` is in seconds."""

    text: str = ""
    calls: Sequence[Call] = ()
    reasoning: str = ""
    """Sent as an encrypted reasoning item, on the Responses API."""
    finish_reason: str | None = None
    input_tokens: int | None = None
    status: int = 200
    delay: float = 0


@dataclass(frozen=True)
class ModelRequest:
    """A request as it arrived. `messages` has it in the Chat Completions form, whichever API carried it."""

    path: str
    body: dict[str, Any]

    @cached_property
    def messages(self) -> list[dict[str, Any]]:
        if "messages" in self.body:
            return [{**message, "content": _text(message.get("content"))} for message in self.body["messages"]]
        instructions = self.body.get("instructions")
        messages: list[dict[str, Any]] = [{"role": "system", "content": instructions}] if instructions else []
        for item in self.body["input"]:
            kind = item.get("type", "message")
            if kind == "message":
                messages.append({"role": item["role"], "content": _text(item["content"])})
            elif kind == "function_call_output":
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": _text(item["output"])})
            elif kind == "function_call":
                if not messages or "tool_calls" not in messages[-1]:
                    messages.append({"role": "assistant", "content": "", "tool_calls": []})
                function = {"name": item["name"], "arguments": item["arguments"]}
                messages[-1]["tool_calls"].append({"id": item["call_id"], "type": "function", "function": function})
        return messages

    @property
    def text(self) -> str:
        """The content of all messages."""
        return "\n".join(message["content"] for message in self.messages)

    @property
    def last(self) -> dict[str, Any]:
        return self.messages[-1]

    @property
    def is_summary(self) -> bool:
        """Whether `AuditedSummarizer`, with its default instructions, sent this."""
        return bool(self.messages) and self.messages[0]["content"] == INSTRUCTIONS

    @property
    def is_reading(self) -> bool:
        """Whether the audit sent this, to have a summary read."""
        return bool(self.messages) and self.messages[0]["content"] == READER_INSTRUCTIONS


def _text(content: Any) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""
