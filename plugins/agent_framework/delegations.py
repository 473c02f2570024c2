"""Puts a sub-agent's approval request to the host of its caller, and resumes the sub-agent with the answer.

The caller pauses on a second call of the agent's tool, which is shown as the call that the sub-agent wants to make.
"""

import copy
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from agent_framework import (
    AgentSession,
    ChatContext,
    ChatMiddleware,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    FunctionInvocationContext,
    FunctionMiddleware,
    Message,
    ResponseStream,
)
from agent_framework.exceptions import ToolExecutionException

from ...record.messages import Message as Neutral
from ...record.messages import ToolCall
from ...record.permissions.ledger import resumed_id
from ..permissions.approvals import AGENT_WAITING
from ..run import scope, tool_call
from ..run.run import Run
from . import internals, toolset
from .codec import CODEC

PAUSED_AGENTS = "onrecord_paused_agents"
"""The key in a session's state under which each paused sub-agent's session and request are kept, by call id."""


def paused_in(session: AgentSession | None) -> dict[str, dict[str, Any]]:
    paused: dict[str, dict[str, Any]] = session.state.get(PAUSED_AGENTS, {}) if session else {}
    return paused


def show_real_call(request: Content, session: AgentSession | None) -> None:
    """The framework binds an answer to a request's ids, so its name and arguments can be the sub-agent's."""
    if (call := request.function_call) and (paused := paused_in(session).get(call.call_id or "")):
        real = paused["request"]["function_call"]
        request.function_call = shown = copy.copy(call)
        shown.name, shown.arguments = real["name"], real.get("arguments")


def awaited_by(request: Content, session: AgentSession | None) -> str:
    """The id under which the record knows the call that a request is about."""
    call_id = (request.function_call.call_id if request.function_call else None) or ""
    return str(paused_in(session).get(call_id, {}).get("awaited", call_id))


@dataclass(eq=False)
class SubAgentMiddleware(FunctionMiddleware):
    """Goes just before the gate, which a sub-agent that is resumed has passed already."""

    run: Run[Message]
    to_ask: list[ToolCall] = field(default_factory=list)

    async def process(self, context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
        tool, session, outer = scope.current_tool(), context.session, self.run.delegation
        if tool is None or not internals.is_agent(context.function):
            await call_next()
            return
        tool.delegation = delegation = scope.Delegation(
            can_pause=session is not None and not internals.is_from_ag_ui(session) and (not outer or outer.can_pause),
            unanswerable=toolset.unanswerable(self.run, session),
        )
        if paused := paused_in(session).get(internals.call_id_of(context)):
            requests = await self._resume(context, paused, delegation)
        else:
            requests = await self._start(call_next, delegation)
        if session is None or not (requests or paused):
            return
        others = {key: each for key, each in paused_in(session).items() if each is not paused}
        if requests:
            call = toolset.use_in(context).call
            self.to_ask.append(again := ToolCall(resumed_id(call.id), call.name, call.arguments))
            inner, request = delegation.history, requests[0]
            show_real_call(request, inner)
            others[again.id] = {
                "session": inner.to_dict(),
                "request": request.to_dict(),
                "awaited": awaited_by(request, inner),
            }
            context.result = AGENT_WAITING
        session.state[PAUSED_AGENTS] = others

    async def _start(self, call_next: Callable[[], Awaitable[None]], delegation: scope.Delegation) -> list[Content]:
        try:
            await call_next()
        except ToolExecutionException:
            requests = internals.pending_requests(delegation.history) if delegation.can_pause else []
            if not requests:
                raise
            return requests
        return []

    async def _resume(
        self, context: FunctionInvocationContext, paused: dict[str, Any], delegation: scope.Delegation
    ) -> list[Content]:
        answer = Content.from_dict(paused["request"]).to_function_approval_response(paused.get("approved", False))
        answer.additional_properties[toolset.APPROVER_KEY] = paused.get("by", "")
        delegation.history = AgentSession.from_dict(copy.deepcopy(paused["session"]))
        stream = internals.agent_of(context.function).run(
            Message("user", [answer]),
            stream=True,
            session=delegation.history,
            function_invocation_kwargs=dict(context.kwargs),
        )
        response = await stream.get_final_response()
        context.result = response.text
        return [each for each in response.user_input_requests if each.type == "function_approval_request"]


@dataclass(eq=False)
class AskingMiddleware(ChatMiddleware):
    """Replies in the model's place while a sub-agent waits. Pausing inside its tool would lose the batch's results."""

    agents: SubAgentMiddleware

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        calls, self.agents.to_ask = self.agents.to_ask, []
        options = context.options or {}
        if not calls or options.get("tool_choice") == "none":
            await call_next()
            return
        for call in calls:
            await tool_call.log_call(self.agents.run, call)
        internals.require_approval(toolset.tools_in(options), {call.name for call in calls})
        reply = CODEC.write(Neutral("assistant", calls=tuple(calls)))

        async def updates() -> Any:
            yield ChatResponseUpdate(contents=reply.contents, role="assistant", finish_reason="tool_calls")

        streamed: Any = context.stream and ResponseStream(updates(), finalizer=ChatResponse.from_updates)
        context.result = streamed or ChatResponse(messages=[reply], finish_reason="tool_calls")
