"""Wires one `Run` into Semantic Kernel's tool loop, which no filter reaches."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pydantic import PrivateAttr
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import (
    AuthorRole,
    ChatHistory,
    ChatMessageContent,
    FunctionCallContent,
    FunctionResultContent,
)

from ...record.errors import ConfigurationError
from ...record.messages import name_forms
from .. import approvals, scope
from ..gate import ToolUse
from ..host import Request
from ..run import Run, Verdict
from . import replies, toolset
from .codec import CODEC, call_of, result_of
from .filters import Invocation, Wiring, enclosing, requesting
from .hooks import Forwarding
from .model import ServiceModel
from .orchestration import orchestration_id
from .pauses import pauses_in
from .replies import Chunk

_CHOICE_COUNTS = ("number_of_responses", "candidate_count")
_SEVERAL_CHOICES = (
    "onrecord follows one answer for each model call, and several were asked for. "
    "Leave number_of_responses at 1, and make a call for each answer."
)


class Turn:
    """One call of the service. It stands in for the kernel in the loop, to see each result as it is stored."""

    def __init__(self, wiring: Wiring, history: ChatHistory, kernel: Kernel | None) -> None:
        paused_in, self._pauses = pauses_in(history.messages)
        # An agent's name is on its instructions, and is all that the service is told of the agent.
        agent = history.messages[0].name if history.messages and history.messages[0].role == AuthorRole.SYSTEM else None
        self.run = Run(wiring.pack, CODEC, session_id=paused_in or orchestration_id(), thread=agent or "")
        self.kernel = kernel
        outer = enclosing()
        self._approver = wiring.approver or (outer.approver if outer else None)
        # The history of a prompt function, a sub-agent or an orchestration is out of the host's hands.
        self._can_pause = not (outer or scope.current_tool() or orchestration_id())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.kernel, name)

    async def invoke_function_call(
        self, function_call: FunctionCallContent, chat_history: ChatHistory, *, resumes: str = "", **options: Any
    ) -> Any:
        assert self.kernel is not None
        call_id = resumes or call_of(function_call).id
        invocation = Invocation(
            self.run, self._approver, call_id, function_call, can_pause=self._can_pause, resumes=bool(resumes)
        )
        with requesting(invocation):
            ending = await self.kernel.invoke_function_call(function_call, chat_history, **options)
        [stored] = chat_history.messages[-1].items
        if invocation.failure:
            raise invocation.failure
        assert isinstance(stored, FunctionResultContent)
        await self.run.log_result(result_of(stored), from_agent=invocation.from_agent)
        return ending

    async def resume(self, history: ChatHistory, settings: PromptExecutionSettings, arguments: Any) -> None:
        """Add each paused call that has been answered to the history again, with its real result."""
        if self._pauses and self.kernel:
            await self.run.log.refresh()
        for pause in self._pauses if self.kernel else ():
            outcome, call = approvals.outcome_of(self.run.log, pause.call_id), pause.again
            if outcome == approvals.WAITING:
                continue
            if outcome is None:
                await self.run.log_call(call_of(call))
            history.add_message(ChatMessageContent(role=AuthorRole.ASSISTANT, items=[call]))
            if outcome is None:
                options = {"execution_settings": settings, "function_behavior": settings.function_choice_behavior}
                await self.invoke_function_call(call, history, resumes=pause.call_id, arguments=arguments, **options)
            else:
                result = FunctionResultContent.from_function_call_content_and_result(call, outcome)
                history.add_message(result.to_chat_message_content())


class Loop(Forwarding):
    """The inherited loop keeps the whole history; each model call in it gets the view, and has its reply checked."""

    _turn: Turn = PrivateAttr()

    def __init__(self, inner: ChatCompletionClientBase, turn: Turn) -> None:
        super().__init__(inner)
        self._turn = turn

    async def _inner_get_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings
    ) -> list[ChatMessageContent]:
        rejected: list[Any] = []
        while True:
            view = await self._view(chat_history, settings)
            choices = await self._inner._inner_get_chat_message_contents(view, settings)
            if not choices:
                return choices
            reply = _only(choices)
            verdict = await self._review(reply, settings)
            if verdict.action != "retry":
                break
            rejected.append(reply.metadata.get("usage"))
        reply = replies.delivered(reply, verdict, may_finish=self._may_finish)
        if rejected:
            reply.metadata = replies.usage_with(reply.metadata, rejected)
        replies.attach(reply, self._turn.run.grounding)
        return [reply]

    async def _inner_get_streaming_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings, function_invoke_attempt: int = 0
    ) -> AsyncGenerator[list[Chunk], Any]:
        run, attempt = self._turn.run, function_invoke_attempt
        rejected: list[Any] = []
        while True:
            view = await self._view(chat_history, settings)
            chunks: list[Chunk] = []
            released, holding = 0, run.holds_streams
            stream = self._inner._inner_get_streaming_chat_message_contents(view, settings, attempt)
            async with aclosing(stream):
                async for choices in stream:
                    if choices:
                        chunks.append(_only(choices))
                        holding = holding or (self._may_finish and _has_calls(chunks[-1]))
                        if not holding:
                            released += 1
                            yield choices
            reply = replies.joined(chunks)
            verdict = await self._review(reply, settings)
            if verdict.action != "retry":
                break
            rejected.append(reply.metadata.get("usage"))

        held, closing = chunks[released:], verdict.text
        if held and (rejected or verdict.action != "deliver"):
            rest = replies.delivered(replies.joined(held), verdict, may_finish=self._may_finish)
            rest.metadata = replies.usage_with(rest.metadata, rejected)
            held, closing = replies.as_chunks(rest, attempt), ""
        trace = run.grounding if self._is_answer(reply) else None
        for chunk in [*held, *([replies.text_chunk(reply, closing, attempt, trace)] if closing or trace else ())]:
            yield [chunk]

    @property
    def _may_finish(self) -> bool:
        kernel = self._turn.kernel
        return kernel is not None and "Handoff" in kernel.plugins and "complete_task" in kernel.plugins["Handoff"]

    @staticmethod
    def _is_answer(reply: ChatMessageContent) -> bool:
        message = CODEC.read(reply)
        return len(message.calls) <= len(message.results)

    async def _view(self, history: ChatHistory, settings: PromptExecutionSettings) -> ChatHistory:
        if any((getattr(settings, name, None) or 1) > 1 for name in _CHOICE_COUNTS):
            raise ConfigurationError(_SEVERAL_CHOICES)
        request = Request(
            messages=history.messages,
            model=ServiceModel(self._inner, getattr(settings, "ai_model_id", None)),
            tools=toolset.offered_specs(settings),
            agent_tools=toolset.prose_tools(self._turn.kernel),
        )
        outgoing = await self._turn.run.prepare(request)
        return ChatHistory.model_construct(messages=list(map(CODEC.as_read, outgoing.messages)))

    async def _review(self, reply: ChatMessageContent, settings: PromptExecutionSettings) -> Verdict:
        run, message = self._turn.run, replies.for_review(reply, may_finish=self._may_finish)
        verdict = await run.review(
            [message],
            reported_tokens=getattr(reply.metadata.get("usage"), "prompt_tokens", None),
            structured=getattr(settings, "response_format", None) not in (None, {"type": "text"}),
        )
        if message.calls and settings.function_choice_behavior is None:
            # The tools were declared in the settings, so the host will run them itself, past the filters.
            ran = {result.call_id for result in message.results}
            calls = (call for call in message.calls if call.id not in ran)
            run.gate.require_ungated([ToolUse(c.id, name_forms(c.name), c.parsed_arguments()) for c in calls])
        return verdict


def _only(choices: list[Any]) -> Any:
    if len(choices) > 1 or (isinstance(choices[0], Chunk) and choices[0].choice_index):
        raise ConfigurationError(_SEVERAL_CHOICES)
    return choices[0]


def _has_calls(message: ChatMessageContent) -> bool:
    return any(isinstance(item, FunctionCallContent) for item in message.items)
