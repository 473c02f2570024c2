"""A call as the gate is given it, and what the caller can read of the gate's decisions."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from ...record.events import GateDecided
from ...record.frozen import Frozen
from ...record.messages import MARK, ToolCall
from ...record.permissions.rules import Effect


@dataclass(frozen=True)
class ToolUse:
    """A call as the tool would receive it."""

    call_id: str
    names: tuple[str, ...]
    """Every name that the tool goes by, the full one first."""
    arguments: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """What the tool uses for the arguments that the call leaves out."""
    by_model: bool = True

    @property
    def call(self) -> ToolCall:
        """The call in one spelling, so that an approval can be bound to it."""
        arguments = json.dumps(_jsonable(self.arguments), sort_keys=True, ensure_ascii=False)
        return ToolCall(self.call_id, self.names[0], arguments)

    @property
    def effective_arguments(self) -> dict[str, Any]:
        return _jsonable({**self.defaults, **self.arguments})


@dataclass(frozen=True)
class ApprovalAnswer:
    """A person's answer to an approval request."""

    call_id: str
    approved: bool
    by: str = ""


class GateDecision(Frozen):
    """What the gate decided about one call of a run. `by` is the person who approved or rejected it, if named."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    effect: Effect
    reason: str
    by: str = ""


def decisions_in(events: Iterable[GateDecided]) -> tuple[GateDecision, ...]:
    return tuple(
        GateDecision(
            call_id=event.call.id,
            tool=event.call.name,
            arguments=event.call.parsed_arguments(),
            **event.model_dump(include={"effect", "reason", "by"}),
        )
        for event in events
    )


def refusal(tool: str, reason: str) -> str:
    """What the model is told in place of a result."""
    return f"{MARK} Denied: {tool} did not run. {reason}"


def _jsonable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        try:
            return to_jsonable_python(value, fallback=str, bytes_mode="base64")
        except ValueError:  # One of the host's own objects, which refers to itself.
            return f"<{type(value).__name__}>"

    return {name: plain(value) for name, value in arguments.items()}
