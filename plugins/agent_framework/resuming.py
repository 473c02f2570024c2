"""Takes in the answers to approval requests with which a host resumes a run."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agent_framework import AgentSession, Content, Message

from ..permissions.gate import ApprovalAnswer
from ..run.run import Run
from . import internals, toolset
from .delegations import PAUSED_AGENTS, paused_in


class Resumption:
    def __init__(self, run: Run[Message], messages: Sequence[Message], session: AgentSession | None) -> None:
        self._run, self._messages, self._session = run, messages, session
        fresh = (content for message in messages if internals.is_from_host(message) for content in message.contents)
        self.answers: list[ApprovalAnswer] = toolset.answers_in(fresh, internals.always_approved(session))
        state = session.state if session and self.answers else {}
        self._paused = {key: copy.deepcopy(state[key]) for key in (internals.APPROVALS, PAUSED_AGENTS) if key in state}

    async def take_in(self) -> list[Message]:
        """Log the answers, and give the messages to go on with."""
        await self._run.gate.answer(self.answers)
        for answer in self.answers:
            paused_in(self._session).get(answer.call_id, {}).update(approved=answer.approved, by=answer.by)
        return [*map(self._with_refusals_passed_on, self._messages)]

    @contextmanager
    def open_to_a_retry(self) -> Iterator[None]:
        """After a failure the session takes the same answers again, and the gate gives back what has run."""
        try:
            yield
        except StopAsyncIteration:
            raise
        except BaseException:
            if self._session and self._run.log.state.ledger.is_configured:
                self._session.state.update(self._paused)
            raise

    def _with_refusals_passed_on(self, message: Message) -> Message:
        if not (internals.is_from_host(message) and any(map(self._must_go_on, message.contents))):
            return message
        changed = copy.copy(message)
        changed.contents = [copy.copy(content) for content in message.contents]
        for content in filter(self._must_go_on, changed.contents):
            content.approved = True
        return changed

    def _must_go_on(self, content: Content) -> bool:
        """The framework would end a refused call itself: a sub-agent that must hear of it, or one that has run."""
        call = content.function_call if content.type == "function_approval_response" and not content.approved else None
        if call is None or not call.call_id:
            return False
        approval = self._run.log.state.ledger.approvals.get(call.call_id)
        return call.call_id in paused_in(self._session) or (approval is not None and approval.status == "spent")
