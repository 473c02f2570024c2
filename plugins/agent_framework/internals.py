"""Everything that the adapter uses of Agent Framework that is not its public API. Each use has a test."""

import copy
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from agent_framework import (
    AgentResponse,
    AgentSession,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    FunctionInvocationContext,
    FunctionTool,
    HistoryProvider,
    InMemoryHistoryProvider,
)
from agent_framework import Message as Native

from ...record.messages import ToolResult
from ...record.transcripts.hosted import cited_in
from ..grounding.control import Control
from ..run.callers import calling, is_kind_of

Response = TypeVar("Response", AgentResponse[Any], ChatResponse[Any])

# A rejected call's result has no mark but this wording.
REJECTED = "Error: Tool call invocation was rejected by user."
# Orchestrations write these in the user's role, where they would read as a yes to the agent's last question.
NUDGES = (
    "please continue.",
    "User did not respond. Continue assisting autonomously.",
    "Continue working on the task. If it is complete, say so.",
)
# The harness shows a model its own to-do list, notes, memory and sub-agents' work through these.
_NOTE_PROVIDERS = ("TodoProvider", "FileMemoryProvider", "BackgroundAgentsProvider", "HistoryProvider")
_NOTE_TOOLS = {f"agent_framework._harness._{name}" for name in ("todo", "file_memory", "memory", "background_agents")}
_ORCHESTRATIONS = "agent_framework_orchestrations"
# Where a session's state holds the approval requests that are open.
APPROVALS = "tool_approval"
RUNS = (
    "agent_framework._agents:RawAgent.run",
    "agent_framework._middleware:AgentMiddlewareLayer.run",
    "agent_framework._workflows._agent:WorkflowAgent.run",
    "agent_framework._workflows._functional:FunctionalWorkflow.run",
    "agent_framework._workflows._functional:FunctionalWorkflowAgent.run",
    "agent_framework._workflows._workflow:Workflow.run",
)
AG_UI_RUNS = (
    "agent_framework_ag_ui._agent:AgentFrameworkAgent.run",
    "agent_framework_ag_ui._workflow:AgentFrameworkWorkflow.run",
)
DECLARED_CLIENT = "agent_framework_declarative._loader:AgentFactory._get_client"


def amend_agent_response(stream: Any, amend: Callable[[AgentResponse[Any]], AgentResponse[Any]]) -> Any:
    """An agent builds its streamed response by `map` on its client's stream, and offers no hook on the result."""
    plain_map = stream.map

    def amended(final: Any) -> Any:
        return amend(final) if isinstance(final, AgentResponse) else final

    stream.map = lambda *args, **kwargs: plain_map(*args, **kwargs).with_result_hook(amended)
    return stream


def response_from(client: Any, updates: Sequence[Any], response_format: Any) -> ChatResponse[Any]:
    """A stream as one response, put together in the way of this client, which may override the default."""
    response: ChatResponse[Any] = client._finalize_response_updates(updates, response_format=response_format)
    return response


def set_value(response: Response, value: object) -> None:
    """`value` has no setter, and would otherwise be parsed from the text."""
    response._value, response._value_parsed = value, True


def agent_of(tool: Any) -> Any:
    """`as_tool` returns an ordinary `FunctionTool`. None for any other."""
    if (agent := getattr(tool, "_wrapped_agent", None)) is not None:
        return agent
    # On core 1.23, only the tool's function holds the agent.
    function: Any = getattr(tool, "func", None)
    is_wrapper = getattr(function, "__qualname__", "").endswith(".as_tool.<locals>._agent_wrapper")
    return inspect.getclosurevars(inspect.unwrap(function)).nonlocals.get("self") if is_wrapper else None


def is_agent(tool: Any) -> bool:
    return agent_of(tool) is not None


def returns_prose(tool: Any) -> bool:
    """Whether a model wrote what a tool returns: an agent, or the harness giving back a to-do list, note or memory."""
    return is_agent(tool) or getattr(getattr(tool, "func", None), "__module__", None) in _NOTE_TOOLS


def name_on_server(tool: FunctionTool) -> str | None:
    """An MCP tool's name without its `tool_name_prefix`."""
    return (tool.additional_properties or {}).get("_mcp_remote_name")


def is_from_ag_ui(session: AgentSession | None) -> bool:
    """AG-UI makes a new session for each request, and keeps only the messages and its own approvals."""
    return "ag_ui_thread_id" in (getattr(session, "metadata", None) or {})


def ag_ui_conversation(input_data: Mapping[str, Any]) -> str | None:
    """The caller's thread id. A browser chooses it, so where users sign in, it comes after the user's scope."""
    thread, scope = input_data.get("thread_id") or input_data.get("threadId"), input_data.get("__ag_ui_snapshot_scope")
    if not thread or not scope or scope.startswith("ag-ui:single-user:"):
        return str(thread) if thread else None
    return f"{scope.replace('%', '%25').replace('/', '%2F')}/{thread}"


def pending_requests(session: AgentSession | None) -> list[Content]:
    state = session.state.get(APPROVALS, {}) if session else {}
    return [*map(Content.from_dict, state.get("pending_approval_requests", ()))]


def history_in(session: AgentSession) -> Sequence[Native]:
    """The messages that the default history provider keeps in a session's state."""
    return session.state.get(InMemoryHistoryProvider.DEFAULT_SOURCE_ID, {}).get("messages") or ()


def call_id_of(context: FunctionInvocationContext) -> str:
    return str(context.metadata["call_id"])


def is_resumed(context: FunctionInvocationContext) -> bool:
    """Whether the call was held for an approval, its own or that of another call in its batch."""
    return "approval_response" in context.metadata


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


def lift_approval(tools: list[Any], names: Collection[str]) -> Callable[[], None]:
    """Swap in copies that need no approval, for a batch whose calls are all refused. Gives the way to undo it."""
    lifted = {tool.name: tool for tool in tools if isinstance(tool, FunctionTool) and tool.name in names}
    copies = {name: copy.copy(tool) for name, tool in lifted.items()}
    for tool in copies.values():
        tool.approval_mode = "never_require"

    def swap_in(others: dict[str, FunctionTool]) -> None:
        tools[:] = [others.get(tool.name, tool) if isinstance(tool, FunctionTool) else tool for tool in tools]

    swap_in(copies)
    return lambda: swap_in(lifted)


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
            if source.get("source_type") in history_types:
                has_history = True
            else:
                by_source.setdefault(source.get("source_id"), []).append(position)

    def stands_in_for_history(positions: list[int]) -> bool:
        roles = [messages[position].role for position in positions]
        return not has_history and list(pairwise(roles)).count(("user", "assistant")) > 1

    return frozenset(at for positions in by_source.values() if not stands_in_for_history(positions) for at in positions)


@dataclass(frozen=True)
class Provided:
    """What an agent's context providers gave a run, which its client is not told."""

    instructions: str = ""
    """The end of the agent's instructions."""
    note_sources: frozenset[str] = frozenset()
    """The ids of the providers whose messages hold what a model wrote."""

    def note_positions(self, messages: Sequence[Native]) -> frozenset[int]:
        if not self.note_sources:
            return frozenset()
        sources = enumerate(message.additional_properties.get("_attribution") for message in messages)
        return frozenset(at for at, by in sources if isinstance(by, dict) and by.get("source_id") in self.note_sources)


def provided_to_caller() -> Provided:
    """Read from the agent that is calling its client at this moment."""
    for _, variables in calling({"_call_chat_client"}, "RawAgent", "agent_framework"):
        added = getattr(variables.get("context", {}).get("session_context"), "instructions", ())
        notes = (
            provider.source_id
            for provider in variables["self"].context_providers
            if any(is_kind_of(type(provider), kind, "agent_framework") for kind in _NOTE_PROVIDERS)
        )
        return Provided("\n".join(added), frozenset(notes))
    return Provided()


def control_asked_for(response_format: Any) -> Control | None:
    """Whether the caller is a manager that steers its team. A Magentic one asks for plans as it does for an answer."""
    if is_kind_of(response_format, "AgentOrchestrationOutput", _ORCHESTRATIONS):
        return Control(answer_field="final_message")
    for method, _ in calling({"plan", "replan", "create_progress_ledger"}, "MagenticManagerBase", _ORCHESTRATIONS):
        relayed = "instruction_or_question" if method == "create_progress_ledger" else ""
        return Control(relayed_field=relayed, quotes_itself=method == "replan")
    return None


def web_results(result: Content) -> list[Any]:
    """The snippets that an OpenAI web search found, which the client leaves in the raw item."""
    raw = result.raw_representation
    return (getattr(raw, "results", None) or []) if getattr(raw, "type", None) == "web_search_call" else []


def dropped_evidence(update: ChatResponseUpdate) -> list[ToolResult]:
    """What the clients that go with core 1.23 leave in a raw event: a code interpreter's logs, Claude's citations."""
    event = None if update.contents else update.raw_representation
    if (citation := getattr(getattr(event, "delta", None), "citation", None)) is not None:
        return list(cited_in([citation.model_dump()]))
    item: Any = getattr(event, "item", None) if getattr(event, "type", None) == "response.output_item.done" else None
    if getattr(item, "type", None) != "code_interpreter_call":
        return []
    logs = "\n".join(output.logs for output in item.outputs or () if output.type == "logs")
    return [ToolResult(item.id, logs, "code_interpreter_tool")] if logs else []


def _subclass_names(base: type) -> set[str]:
    return {base.__name__}.union(*map(_subclass_names, base.__subclasses__()))
