"""Shows the caller what the gate decided: on the response, and on each approval request."""

from collections.abc import Iterable
from typing import Any

from agent_framework import AgentResponse, AgentSession, ChatResponse, Content, Message, ResponseStream
from pydantic import TypeAdapter

from ..permissions.uses import GateDecision, decisions_in
from ..run.run import Run
from .delegations import awaited_by, show_real_call

_KEY = "onrecord_decisions"


def decisions_of(response: AgentResponse[Any] | ChatResponse[Any]) -> tuple[GateDecision, ...]:
    """The gate's decisions in the run, its sub-agents' too, in order. There are none while the gate only watches."""
    return TypeAdapter(tuple[GateDecision, ...]).validate_json((response.additional_properties or {}).get(_KEY, "[]"))


def with_decisions(response: Any, run: Run[Message], session: AgentSession | None) -> Any:
    """`response` is a stream, or an awaitable."""
    shown = 0

    def show(carrier: Any, contents: Iterable[Content]) -> None:
        nonlocal shown
        for request in (content for content in contents if content.type == "function_approval_request"):
            _explain(request, run, session)
        if len(run.decisions) > shown:  # As JSON text, so that the response stays serializable.
            shown, listed = len(run.decisions), ",".join(each.model_dump_json() for each in decisions_in(run.decisions))
            carrier.additional_properties = {**(carrier.additional_properties or {}), _KEY: f"[{listed}]"}

    async def whole() -> Any:
        done = await response
        show(done, (content for message in done.messages for content in message.contents))
        return done

    is_stream = isinstance(response, ResponseStream)
    return response.with_transform_hook(lambda update: show(update, update.contents)) if is_stream else whole()


def _explain(request: Content, run: Run[Message], session: AgentSession | None) -> None:
    show_real_call(request, session)
    state, call_id = run.log.state, awaited_by(request, session)
    if (approval := state.ledger.approvals.get(call_id)) and approval.is_open:
        request.additional_properties.update(onrecord_reason=approval.reason, onrecord_id=state.request_id(call_id))
