"""Which conversation the running task belongs to."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from ...record.errors import ConfigurationError
from ...record.log import ConversationLog
from ...record.permissions.rules import Permissions
from ...record.permissions.tool_names import ToolNames

Value = TypeVar("Value")


@dataclass
class ToolScope:
    """Set while a tool runs. An agent that starts inside it works for the caller, in the caller's conversation."""

    log: ConversationLog
    conversation_id: str | None
    permissions: tuple[Permissions, ...]
    """Those of the calling agent and of the agents above it."""
    tool_names: ToolNames
    ran_an_agent: bool = False


_named: ContextVar[str | None] = ContextVar("onrecord_conversation", default=None)
_tool: ContextVar[ToolScope | None] = ContextVar("onrecord_tool", default=None)


@contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def conversation(conversation_id: str) -> AbstractContextManager[None]:
    """Put every agent that runs inside this block into one conversation: one ledger, one body of evidence.

    Raises `ConfigurationError` unless `conversation_id` is a non-empty string.
    """
    if not isinstance(conversation_id, str) or not conversation_id.strip():
        raise ConfigurationError('A conversation needs a non-empty string as its id, such as "ticket-42".')
    return setting(_named, conversation_id)


@contextmanager
def inside(tool: ToolScope) -> Iterator[ToolScope]:
    # The name is cleared so that a `conversation` block inside the tool can be told from the one around it.
    with setting(_tool, tool), setting(_named, None):
        yield tool


def named_conversation() -> str | None:
    return _named.get()


def current_tool() -> ToolScope | None:
    return _tool.get()


def required_tool() -> ToolScope:
    """The scope of one of the pack's own tools."""
    if (tool := _tool.get()) is None:
        raise ConfigurationError(
            "This tool reads the record, so its agent needs a client or service built by onrecord."
        )
    return tool
