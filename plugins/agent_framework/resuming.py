"""Takes in the answers to approval requests with which a host resumes a run, or that were given from elsewhere."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from agent_framework import AgentSession, Content, Message

from ..permissions.uses import ApprovalAnswer
from ..run.run import Run
from . import internals, toolset
from .delegations import PAUSED_AGENTS, awaited_by, paused_in


class Resumption:
    def __init__(
        self, run: Run[Message], messages: Sequence[Message], session: AgentSession | None, tools: Sequence[Any]
    ) -> None:
        self._run, self._messages, self._session, self._tools = run, messages, session, tools
        fresh = (content for message in filter(internals.is_from_host, messages) for content in message.contents)
        self.answers: list[ApprovalAnswer] = toolset.answers_in(fresh, internals.always_approved(session))
        self._unanswered = [] if self.answers or run.only_watches else internals.pending_requests(session)
        self.is_due = bool(self.answers or self._unanswered)
        state = session.state if session and self.is_due else {}
        self._paused = {key: copy.deepcopy(state[key]) for key in (internals.APPROVALS, PAUSED_AGENTS) if key in state}

    async def take_in(self) -> list[Message]:
        """Log the answers, and give the messages to go on with."""
        if self._unanswered and (given := await self._answers_on_record()):
            self._messages = [*self._messages, Message("user", given)]
            self.answers = toolset.answers_in(iter(given), ())
        else:
            await self._run.gate.answer(self.answers)
        for answer in self.answers:
            paused_in(self._session).get(answer.call_id, {}).update(approved=answer.approved, by=answer.by)
            if not answer.approved:
                self._run.gate.go_on_without(answer.call_id)
        return [*map(self._with_refusals_passed_on, self._messages)]

    @contextmanager
    def open_to_a_retry(self) -> Iterator[None]:
        """After a failure the session takes the same answers again, and the gate gives back what has run."""
        try:
            yield
        except StopAsyncIteration:
            raise
        except BaseException:
            if self._session and self._run.gate.enforces and self._run.log.state.ledger.is_configured:
                self._session.state.update(self._paused)
            raise

    async def _answers_on_record(self) -> list[Content]:
        """What was answered from elsewhere, or has expired, once that goes for all that the session waits for."""
        log = self._run.log
        approvals = (await log.refresh()).ledger.approvals
        asked = [(request, approvals.get(awaited_by(request, self._session))) for request in self._unanswered]
        # The framework also shows the other calls of a tool that the gate asks about. These need no answer.
        plain = {tool.name for tool in self._tools if getattr(tool, "approval_mode", None) == "never_require"}
        is_settled = (
            not approval.is_open if approval else getattr(request.function_call, "name", None) in plain
            for request, approval in asked
        )
        if not (any(approval for _, approval in asked) and all(is_settled)):
            return []
        # An expired call goes on to the gate, which says so. A gate that only watches would let it run.
        stopped = ("refused",) if self._run.gate.enforces else ("refused", "open")
        return [r.to_function_approval_response(not (each and each.status in stopped)) for r, each in asked]

    def _with_refusals_passed_on(self, message: Message) -> Message:
        if not (internals.is_from_host(message) and any(map(self._must_go_on, message.contents))):
            return message
        changed = copy.copy(message)
        changed.contents = [copy.copy(content) for content in message.contents]
        for content in filter(self._must_go_on, changed.contents):
            content.approved = True
        return changed

    def _must_go_on(self, content: Content) -> bool:
        """Whether a refusal must reach our middleware, which the framework calls only for an approved call.

        A paused sub-agent has to be told of it, and a call that has run already has to give its result.
        """
        call = content.function_call if content.type == "function_approval_response" and not content.approved else None
        if call is None or not call.call_id or self._run.only_watches:
            return False
        approval = self._run.log.state.ledger.approvals.get(call.call_id)
        is_spent = approval is not None and approval.status == "spent"
        return call.call_id in paused_in(self._session) or (is_spent and self._run.gate.enforces)
