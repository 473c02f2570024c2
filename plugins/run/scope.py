"""Which conversation the running task belongs to."""

import inspect
import uuid
from collections.abc import AsyncGenerator, Awaitable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ...record.errors import ConfigurationError
from ...record.log import ConversationLog
from ...record.permissions.labels import Labels, checked_labels
from ...record.permissions.tool_names import ToolNames
from ..permissions.gate import Gate

Value = TypeVar("Value")


@dataclass
class ToolScope:
    """Set while a tool runs. An agent that starts inside it works for the caller, in the caller's conversation."""

    gate: Gate
    """The calling agent's, which has the permissions of the agents above it too."""
    conversation_id: str | None
    tool_names: ToolNames
    ran_an_agent: bool = False
    is_step: bool = False
    """Whether it is a step of the host's own process, so that what it tells an agent is the user's."""
    delegation: "Delegation | None" = None
    """Set if the tool is an agent."""

    @property
    def log(self) -> ConversationLog:
        return self.gate.log


@dataclass
class Delegation:
    """Carries a sub-agent's history, in its framework's form, across a pause of its caller."""

    can_pause: bool
    history: Any = None
    unanswerable: frozenset[str] = frozenset()
    """The tools whose approval requests the caller's host would answer without showing them."""


_named: ContextVar[str | None] = ContextVar("onrecord_conversation", default=None)
_labels: ContextVar[Labels | None] = ContextVar("onrecord_labels", default=None)
_tool: ContextVar[ToolScope | None] = ContextVar("onrecord_tool", default=None)


@contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def conversation(conversation_id: str, labels: Mapping[str, object] | None = None) -> AbstractContextManager[None]:
    """Put every agent that runs inside this block into one conversation: one ledger, one body of evidence.

    `labels`, such as the tenant, user and role, replace the conversation's earlier ones; without any, those stay.
    Raises `ConfigurationError` unless `conversation_id` is a non-empty string, and each label a short text or a number.
    """
    if not isinstance(conversation_id, str) or not conversation_id.strip():
        raise ConfigurationError('A conversation needs a non-empty string as its id, such as "ticket-42".')
    return _block(conversation_id, None if labels is None else checked_labels(labels))


@contextmanager
def _block(conversation_id: str, labels: Labels | None) -> Iterator[None]:
    kept = _labels.get() if labels is None and conversation_id == _named.get() else labels
    with setting(_named, conversation_id), setting(_labels, kept):
        yield


@contextmanager
def inside(tool: ToolScope) -> Iterator[ToolScope]:
    # The name is cleared so that a `conversation` block inside the tool can be told from the one around it.
    with setting(_tool, tool), setting(_named, None), setting(_labels, None):
        yield tool


@dataclass(frozen=True)
class Place:
    """Where a run was made. A stream or a coroutine starts only when it is read, which may be anywhere."""

    named: str | None
    tool: ToolScope | None = None
    labels: Labels | None = None

    @contextmanager
    def entered(self) -> Iterator[None]:
        with setting(_named, self.named), setting(_tool, self.tool), setting(_labels, self.labels):
            yield

    def keep(self, run: Any) -> Any:
        """A coroutine or an async generator that stays here. Anything else is given back as it is."""
        return self._stream(run) if inspect.isasyncgen(run) else self._result(run) if inspect.iscoroutine(run) else run

    async def _result(self, run: Awaitable[Value]) -> Value:
        with self.entered():
            return await run

    async def _stream(self, run: AsyncGenerator[Value, Any]) -> AsyncGenerator[Value, None]:
        try:
            while True:
                yield await self._result(anext(run))  # Only for each step, or it would leak to the reader.
        except StopAsyncIteration:
            return
        finally:
            await self._result(run.aclose())


def here() -> Place | None:
    """None outside every conversation and tool."""
    named, tool = _named.get(), _tool.get()
    return Place(named, tool, _labels.get()) if named or tool else None


def conversation_here() -> str | None:
    """The id of the conversation that an agent would join, whatever its session."""
    tool = _tool.get()
    return _named.get() or (tool.log.id if tool else None)


def new_unnamed_id() -> str:
    """For a conversation that the host gave no id."""
    return f"unnamed-{uuid.uuid4().hex}"


def named_conversation() -> str | None:
    return _named.get()


def given_labels() -> Labels | None:
    return _labels.get()


def current_tool() -> ToolScope | None:
    return _tool.get()


def required_tool() -> ToolScope:
    """The scope of one of the pack's own tools."""
    if (tool := _tool.get()) is None:
        raise ConfigurationError(
            "This tool reads the record, so its agent needs a client or service built by onrecord."
        )
    return tool
