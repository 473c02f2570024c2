"""One call of the service, which the kernel's tool loop runs in and the filters find."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import AuthorRole, ChatHistory, ChatMessageContent, FunctionResultContent

from ..permissions import approvals
from ..run import scope, tool_call
from ..run.run import Run
from .codec import call_of
from .pauses import PAUSED_IN, Pause
from .replies import Content, carrying

current_turn: ContextVar["Turn"] = ContextVar("onrecord_turn")


@dataclass(eq=False)
class Turn:
    """A call that no tool loop of ours asked for gets a turn of its own, without a history."""

    run: Run[ChatMessageContent]
    kernel: Kernel | None
    approver: approvals.Approver | None
    history: ChatHistory | None = None
    can_pause: bool = False
    resumed: dict[str | None, Pause] = field(default_factory=dict)
    """The calls that are being made again, by their new ids."""
    failure: Exception | None = None
    """Kept here to be raised, because the kernel would turn it into a tool error and go on."""

    @contextmanager
    def active(self) -> Iterator[None]:
        with scope.setting(current_turn, self):
            yield
        if self.failure:
            raise self.failure

    def with_decisions(self, messages: list[Content]) -> list[Content]:
        decisions = self.run.decisions
        return [carrying(message, decisions=decisions) for message in messages] if decisions else messages

    async def resume(
        self, pauses: list[Pause], settings: PromptExecutionSettings, arguments: Any
    ) -> ChatMessageContent | None:
        """Add each paused call that has been answered to the history again, with its real result.

        If a sub-agent then pauses again, the turn ends there, with the message that is given back.
        """
        if not pauses or self.kernel is None or self.history is None:
            return None
        paused_again = None
        await self.run.now_or_aside(self.run.log.refresh)
        for pause in pauses:
            outcome, call = await self._outcome(pause), pause.again
            if outcome == approvals.WAITING:
                continue
            if outcome is None:
                await tool_call.log_call(self.run, call_of(call))
            self.history.add_message(ChatMessageContent(role=AuthorRole.ASSISTANT, items=[call]))
            if outcome is not None:
                self.run.gate.go_on_without(pause.call_id)
                result = FunctionResultContent.from_function_call_content_and_result(call, outcome)
                self.history.add_message(result.to_chat_message_content())
                continue
            self.resumed[call.id] = pause
            options: Any = {"execution_settings": settings, "function_behavior": settings.function_choice_behavior}
            with self.active():
                await self.kernel.invoke_function_call(call, self.history, arguments=arguments, **options)
            if any(PAUSED_IN in item.metadata for item in self.history.messages[-1].items):
                paused_again = self.history.messages[-1]
        return paused_again

    async def _outcome(self, pause: Pause) -> str | None:
        if pause.agent_history is None:
            return await approvals.outcome_of(self.run.log, pause.call_id)
        # A sub-agent would end its task without the calls that are still open.
        return None if all(approvals.is_settled(self.run.log, each) for each in pause.awaited) else approvals.WAITING
