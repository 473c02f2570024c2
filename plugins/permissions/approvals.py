"""Approval for hosts that have none of their own: awaited in process, or a pause that outlives the process."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from ...record.frozen import Frozen
from ...record.log import ConversationLog
from ...record.messages import ToolCall
from ...record.permissions.starts import PAUSED
from . import outcomes
from .gate import ApprovalAnswer, Gate, ToolUse, refusal

WAITING = f"{PAUSED} this call has not run, and waits for a person's approval. Do not make it again."
"""Stands in for the result of a paused call, since services refuse a call that has none."""

AGENT_WAITING = f"{PAUSED} this agent has begun, and waits for a person's approval of a call. Do not call it again."


class ApprovalRequest(Frozen):
    """A call that needs a person's answer, with the arguments that the tool would receive."""

    conversation: str
    call_id: str
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, conversation: str, call: ToolCall) -> "ApprovalRequest":
        return cls(conversation=conversation, call_id=call.id, tool=call.name, arguments=call.parsed_arguments())


Approver = Callable[[ApprovalRequest], bool | Awaitable[bool]]


async def clear(gate: Gate, use: ToolUse, *, approver: Approver | None, can_pause: bool) -> str | None:
    """None if the call may run now. Otherwise the text that takes its result's place: a refusal, or `WAITING`."""
    # One step, so that a parallel call which finds a grant's last use gone is asked about instead of refused.
    async with gate.log.lock("gate"):
        if not (approver or can_pause) or not await gate.ask([use]):
            return await gate.admit(use)
    if approver is None:
        return WAITING
    approved = False
    try:
        answer = approver(ApprovalRequest.of(gate.log.id, use.call))
        approved = (await answer if inspect.isawaitable(answer) else answer) is True
    finally:  # Nothing could resume this call later, so its request must not stay open.
        await gate.answer([ApprovalAnswer(use.call_id, approved)])
    return await gate.admit(use) if approved else refusal(use.names[0], "Approval was refused.")


async def open_requests(log: ConversationLog) -> list[ApprovalRequest]:
    approvals = (await log.refresh()).ledger.approvals.values()
    return [ApprovalRequest.of(log.id, approval.call) for approval in approvals if approval.status == "open"]


async def answer(gate: Gate, request: ApprovalRequest, approved: bool, *, by: str) -> bool:
    """Log an answer. It counts only if this very request is still open."""
    if request not in await open_requests(gate.log):
        return False
    await gate.answer([ApprovalAnswer(request.call_id, approved is True, by)])
    return True


async def outcome_of(log: ConversationLog, call_id: str) -> str | None:
    """What became of a paused call: `WAITING`, None if it is approved and yet to run, or the text of its result."""
    approval = log.state.ledger.approvals.get(call_id)
    if approval is None or approval.status == "open":
        return WAITING
    if approval.status == "approved":
        return None
    if approval.status == "refused":
        return refusal(approval.call.name, "Approval was refused.")
    return await outcomes.replay(log, call_id, approval.call.name)
