"""Everything that the adapter uses of Agent Framework that is not its public API. Each use has a test."""

import copy
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeVar

from agent_framework import AgentResponse, AgentSession, ChatResponse, FunctionTool, HistoryProvider
from agent_framework import Message as Native

Response = TypeVar("Response", AgentResponse[Any], ChatResponse[Any])

# A rejected call's result has no mark but this wording.
REJECTED = "Error: Tool call invocation was rejected by user."
# Orchestrations write these in the user's role, where they would read as a yes to the agent's last question.
NUDGES = (
    "please continue.",
    "User did not respond. Continue assisting autonomously.",
    "Continue working on the task. If it is complete, say so.",
)


class FinalizesStreams:
    """An agent builds its streamed response through this method of its client, and offers no hook on the result."""

    __slots__ = ()
    _amend: Callable[[AgentResponse[Any], Any], AgentResponse[Any]]

    def _finalize_agent_response_updates(self, updates: Any, *, response_format: Any = None) -> AgentResponse[Any]:
        finalize = super()._finalize_agent_response_updates  # type: ignore[misc]
        return self._amend(finalize(updates, response_format=response_format), response_format)


def response_from(client: Any, updates: Sequence[Any], response_format: Any) -> ChatResponse[Any]:
    """A stream as one response, put together in the way of this client, which may override the default."""
    response: ChatResponse[Any] = client._finalize_response_updates(updates, response_format=response_format)
    return response


def set_value(response: Response, value: object) -> None:
    """`value` has no setter, and would otherwise be parsed from the text."""
    response._value, response._value_parsed = value, True


def is_agent(tool: Any) -> bool:
    """`as_tool` returns an ordinary `FunctionTool`."""
    return getattr(tool, "_wrapped_agent", None) is not None


def coerced(tool: FunctionTool, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the tool will receive them, which an approval must be bound to before the call runs."""
    with suppress(TypeError):  # The gate then sees them as they are, and the framework refuses the call afterwards.
        return tool._prepare_arguments(arguments)
    return arguments


def require_approval(tools: list[Any], names: Collection[str]) -> None:
    """Swap in copies that need approval. The tool loop reads this very list, and then holds the whole batch.

    Pausing from function middleware instead would lose the results of the batch's other calls.
    """
    for position, tool in enumerate(tools):
        if isinstance(tool, FunctionTool) and tool.name in names:
            tools[position] = copy.copy(tool)
            tools[position].approval_mode = "always_require"


def always_approved(session: AgentSession | None) -> frozenset[str]:
    """The tools for which `ToolApprovalMiddleware` answers every request itself, whatever the arguments.

    It offers no way to ask, so its rules are read from the state that it saves.
    """
    states = (state for state in (session.state.values() if session else ()) if isinstance(state, dict))
    rules = (rule for state in states if "collected_approval_responses" in state for rule in state.get("rules", ()))
    return frozenset(rule["tool_name"] for rule in rules if rule.get("arguments") is None)


def is_from_host(message: Native) -> bool:
    """Whether the host passed a message in. The framework attributes each one that a provider adds."""
    return "_attribution" not in message.additional_properties


def injected_positions(messages: Sequence[Native]) -> frozenset[int]:
    """The messages that a context provider, such as the harness's to-do list, added to this call alone.

    Their role does not matter. Only where no history provider supplies any may a source that holds several exchanges
    be the host's own way of keeping history.
    """
    history_types = _subclass_names(HistoryProvider)
    by_source: dict[Any, list[int]] = {}
    has_history = False
    for position, message in enumerate(messages):
        if isinstance(source := message.additional_properties.get("_attribution"), dict):
            has_history |= source.get("source_type") in history_types
            if source.get("source_type") not in history_types:
                by_source.setdefault(source.get("source_id"), []).append(position)

    def stands_in_for_history(positions: list[int]) -> bool:
        roles = [messages[position].role for position in positions]
        return not has_history and list(pairwise(roles)).count(("user", "assistant")) > 1

    return frozenset(at for positions in by_source.values() if not stands_in_for_history(positions) for at in positions)


def _subclass_names(base: type) -> set[str]:
    return {base.__name__}.union(*map(_subclass_names, base.__subclasses__()))
