"""Shows the caller what the gate decided: on the response, and on each approval request."""

from collections.abc import Iterable
from typing import Any

from agent_framework import AgentResponse, AgentSession, ChatResponse, Content, Message, ResponseStream
from pydantic import TypeAdapter

from ..permissions.uses import GateDecision, decisions_in
from ..run.run import Run
from . import internals
from .delegations import awaited_by, show_real_call
from .replies import properties_of

_KEY = "onrecord_decisions"
_PAUSED_IN = "onrecord_paused_in"


def decisions_of(response: AgentResponse[Any] | ChatResponse[Any]) -> tuple[GateDecision, ...]:
    """The gate's decisions in the run, its sub-agents' too, in order. There are none while the gate only watches."""
    return TypeAdapter(tuple[GateDecision, ...]).validate_json(properties_of(response).get(_KEY, "[]"))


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
        if session and not (run.caller or internals.is_from_ag_ui(session)):
            session.state[_PAUSED_IN] = run.log.id


def conversation_of_pause(session: AgentSession | None) -> str | None:
    """Where the gate paused this session. The note of it is dropped once the session waits for nothing."""
    if session and _PAUSED_IN in session.state and not internals.pending_requests(session):
        del session.state[_PAUSED_IN]
    return session.state.get(_PAUSED_IN) if session else None
