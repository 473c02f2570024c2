"""Reads the tools of a request, the calls of them, and the answers to approval requests."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from agent_framework import AgentSession, Content, FunctionInvocationContext, FunctionTool, Message

from ...record.messages import ToolSpec
from ...record.permissions.tool_names import ServerName
from ..permissions.uses import ApprovalAnswer, ToolUse
from ..recall import recall
from ..run.callers import is_kind_of
from ..run.providers import hosted_names
from ..run.run import Run
from . import internals

_RECALL = FunctionTool(name=recall.__name__, description=recall.__doc__ or "", func=recall)

# The Responses API returns what these tools found only if the request asks for it.
_RESULTS_OF = {
    "file_search": "file_search_call.results",
    "code_interpreter": "code_interpreter_call.outputs",
    "web_search": "web_search_call.results",
}

APPROVER_KEY = "onrecord_by"
"""Names the person in an approval response's `additional_properties`."""


def tools_in(options: Mapping[str, Any]) -> list[Any]:
    tools = options.get("tools") or []
    return tools if isinstance(tools, list) else list(tools) if isinstance(tools, tuple) else [tools]


def with_recall(tools: list[Any]) -> list[Any]:
    is_offered = any(getattr(each, "name", None) == _RECALL.name for each in tools)
    return tools if is_offered else [*tools, _RECALL]


def names_of(tool: Any) -> tuple[str, ...]:
    if not isinstance(tool, FunctionTool):
        return hosted_names(tool)
    on_server = internals.name_on_server(tool)
    return (tool.name, ServerName(on_server)) if on_server else (tool.name,)


def names_in(tools: Sequence[Any], called: str) -> tuple[str, ...]:
    every = map(names_of, chain(tools, of_sub_agents(tools)))
    return next((names for names in every if names[0] == called), (called,))


def of_sub_agents(tools: Sequence[Any]) -> Iterator[Any]:
    """The tools of the agents among `tools`, and of the agents among those."""
    seen, waiting = set(), list(tools)
    while waiting:
        agent = internals.agent_of(waiting.pop())
        if agent is not None and id(agent) not in seen:
            seen.add(id(agent))
            served = (function for server in getattr(agent, "mcp_tools", ()) for function in server.functions)
            waiting += (own := [*tools_in(getattr(agent, "default_options", {})), *served])
            yield from own


def unanswerable(run: Run[Message], session: AgentSession | None) -> frozenset[str]:
    """The tools whose approval requests the host would answer without showing them."""
    return internals.always_approved(session) | (run.delegation.unanswerable if run.delegation else frozenset())


def spec_of(tool: Any) -> ToolSpec:
    if isinstance(tool, FunctionTool):
        return ToolSpec(tool.name, tool.description or "", json.dumps(tool.parameters(), ensure_ascii=False))
    return ToolSpec(hosted_names(tool)[0], parameters=json.dumps(tool, ensure_ascii=False, default=str))


def results_to_include(client: Any, tools: Sequence[Any]) -> list[str]:
    """The values of `include` that make the results of these tools part of the reply."""
    if not is_kind_of(type(client), "RawOpenAIChatClient", "agent_framework_openai"):
        return []
    types = [hosted_names(tool)[-1] for tool in tools if not isinstance(tool, FunctionTool)]
    return [value for kind, value in _RESULTS_OF.items() if any(each.startswith(kind) for each in types)]


def use_of(tool: FunctionTool, call_id: str, arguments: Mapping[str, Any]) -> ToolUse:
    properties = tool.parameters().get("properties", {})
    defaults = {
        name: spec["default"] for name, spec in properties.items() if isinstance(spec, dict) and "default" in spec
    }
    return ToolUse(call_id, names_of(tool), arguments, defaults)


def use_in(context: FunctionInvocationContext) -> ToolUse:
    return use_of(context.function, internals.call_id_of(context), dict(context.arguments))


def answers_in(contents: Iterator[Content], standing: Collection[str]) -> list[ApprovalAnswer]:
    """The answers that the host passed in.

    A call that was only held beside another resumes as approved without ever being shown. It is not among these.
    """
    answers = []
    answered_tools = set()
    for content in contents:
        call = content.function_call if content.type == "function_approval_response" else None
        # Under a standing rule, only the first answer for the tool is the person's own.
        if call and call.call_id and not (call.name in standing and call.name in answered_tools):
            by = str(content.additional_properties.get(APPROVER_KEY, ""))
            answers.append(ApprovalAnswer(call.call_id, content.approved is True, by))
            answered_tools.add(call.name)
    return answers
