"""The framework-neutral message that adapters and transcript readers translate into."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal

Role = Literal["system", "developer", "user", "assistant", "tool"]

Origin = Literal["notice", "agent", "summary", "pack"]
"""Who really wrote a message when its role does not tell: an automatic notice, another agent, a summarizer, the pack.

None of them carries authority, and none is evidence for a number, but for a notice that `is_context`.
"""

ORIGIN_KEY = "onrecord_origin"
"""The metadata key under which a host or the pack marks a framework message with its `Origin`."""

CONTEXT_KEY = "onrecord_context"
"""The metadata key that a host sets to true on a message of text that it retrieved."""

MARK = "[onrecord]"
"""Opens every text that the pack puts before a model."""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it. `parameters` is its JSON Schema, as text."""

    name: str
    description: str = ""
    parameters: str = ""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the model asked for. `arguments` is the text it wrote, which may not be valid JSON."""

    id: str
    name: str
    arguments: str = ""

    def parsed_arguments(self) -> dict[str, Any]:
        """The arguments by name; empty if they are not a JSON object."""
        try:
            parsed = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What came back for a call. `origin` marks a sub-agent's prose or the pack's own reply, such as a denial."""

    call_id: str
    text: str
    name: str = ""
    is_error: bool = False
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Attachment:
    """Content that is carried whole and never edited. `text` is its readable part, such as visible reasoning."""

    kind: Literal["reasoning", "image", "audio", "file", "other"]
    digest: str = ""
    text: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a conversation. A hosted tool's call and result may share an assistant message."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    origin: Origin | None = None
    is_context: bool = False
    """Whether a context provider or a retrieval step injected it."""

    @property
    def has_authority(self) -> bool:
        """Whether these are the words of the operator or the user."""
        return self.origin is None and self.role in ("system", "developer", "user")

    def as_injected(self, *, is_context: bool = True) -> "Message":
        """The message as one that a program added. Whatever its role, the user did not say it."""
        origin = self.origin or (None if self.role in ("system", "developer") else "notice")
        return replace(self, origin=origin, is_context=self.is_context or is_context)
