"""Which conversation the running task belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ..record.errors import ConfigurationError
from ..record.log import ConversationLog
from ..record.permissions import Permissions


@dataclass
class ToolScope:
    """Set while a tool runs. An agent that starts inside it works for the caller, in the caller's conversation."""

    log: ConversationLog
    conversation_id: str | None
    permissions: tuple[Permissions, ...]
    """Those of the calling agent and of the agents above it."""
    ran_an_agent: bool = False


_named: ContextVar[str | None] = ContextVar("onrecord_conversation", default=None)
_tool: ContextVar[ToolScope | None] = ContextVar("onrecord_tool", default=None)


@contextmanager
def conversation(conversation_id: str) -> Iterator[None]:
    """Put every agent that runs inside this block into one conversation: one ledger, one body of evidence."""
    if not isinstance(conversation_id, str) or not conversation_id.strip():
        raise ConfigurationError('A conversation needs a non-empty string as its id, such as "ticket-42".')
    token = _named.set(conversation_id)
    try:
        yield
    finally:
        _named.reset(token)


@contextmanager
def running_tool(scope: ToolScope) -> Iterator[ToolScope]:
    # The name is cleared so that a `conversation` block inside the tool can be told from the one around it.
    tool, named = _tool.set(scope), _named.set(None)
    try:
        yield scope
    finally:
        _named.reset(named)
        _tool.reset(tool)


def named_conversation() -> str | None:
    return _named.get()


def current_tool() -> ToolScope | None:
    return _tool.get()
