"""Approval requests as a person sees them, and approval for hosts that have none of their own."""

import inspect
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from pydantic import Field

from ...record.frozen import Frozen
from ...record.log import ConversationLog
from ...record.permissions.starts import PAUSED
from . import outcomes
from .gate import EXPIRED, REFUSED, Gate
from .uses import ApprovalAnswer, ToolUse, refusal

WAITING = f"{PAUSED} this call has not run, and waits for a person's approval. Do not make it again."
"""Stands in for the result of a paused call, since services refuse a call that has none."""

AGENT_WAITING = f"{PAUSED} this agent has begun, and waits for a person's approval of a call. Do not call it again."


class ApprovalRequest(Frozen):
    """A call that needs a person's answer, with the arguments that the tool would receive."""

    id: str = ""
    """Names this request among all in the record."""
    conversation: str
    call_id: str
    tool: str
    arguments: dict[str, Any]
    reason: str = ""
    """The rule that asks for approval, with its `reason`."""
    labels: dict[str, str] = Field(default_factory=dict)
    asked: datetime | None = None
    expires: datetime | None = None

    @classmethod
    def of(cls, log: ConversationLog, call_id: str) -> "ApprovalRequest":
        approval, (_, asked, labels) = log.state.ledger.approvals[call_id], log.state.asked[call_id]
        return cls(
            id=log.state.request_id(call_id),
            conversation=log.id,
            call_id=call_id,
            tool=approval.call.name,
            arguments=approval.call.parsed_arguments(),
            reason=approval.reason,
            labels=dict(labels),
            asked=asked,
            expires=approval.expires,
        )

    def __eq__(self, other: object) -> bool:
        """By the call alone, so that a host can rebuild a request from what it has stored of it."""
        same = ("conversation", "call_id", "tool", "arguments")
        return isinstance(other, ApprovalRequest) and all(getattr(self, key) == getattr(other, key) for key in same)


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
        answer = approver(ApprovalRequest.of(gate.log, use.call_id))
        approved = (await answer if inspect.isawaitable(answer) else answer) is True
    finally:  # Nothing could resume this call later, so its request must not stay open.
        await gate.answer([ApprovalAnswer(use.call_id, approved)])
    return await gate.admit(use) if approved else refusal(use.names[0], REFUSED)


async def open_requests(log: ConversationLog) -> list[ApprovalRequest]:
    approvals = (await log.refresh()).ledger.approvals
    return [ApprovalRequest.of(log, call_id) for call_id, approval in approvals.items() if approval.is_open]


async def answer(gate: Gate, request: ApprovalRequest, approved: bool, *, by: str) -> bool:
    """Log an answer. It counts only if this very request is still open."""
    if request not in await open_requests(gate.log):
        return False
    return bool(await gate.answer([ApprovalAnswer(request.call_id, approved is True, by)], request_id=request.id))


def is_settled(log: ConversationLog, call_id: str) -> bool:
    """Whether a request has been answered or has expired, as last read."""
    approval = log.state.ledger.approvals.get(call_id)
    return approval is not None and not approval.is_open


async def outcome_of(log: ConversationLog, call_id: str) -> str | None:
    """What became of a paused call: `WAITING`, None if it is approved and yet to run, or the text of its result."""
    if not is_settled(log, call_id):
        return WAITING
    approval = log.state.ledger.approvals[call_id]
    if approval.status == "approved":
        return None
    if approval.status == "spent":
        return await outcomes.replay(log, call_id, approval.call.name)
    return refusal(approval.call.name, REFUSED if approval.status == "refused" else EXPIRED)
