"""The service that a builder returns: the user's own, with the pack around every model call."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent, StreamingChatMessageContent

from ...record.errors import InputError
from ...record.permissions.rules import Permissions
from ..permissions import approvals
from ..permissions.approvals import ApprovalRequest, Approver
from ..permissions.gate import Gate
from ..permissions.ledger import Ledger
from ..run import scope
from ..run.handoff import Handoff, hand_off
from ..run.host import Request
from ..run.pack import Pack
from ..run.providers import asks_for_json
from ..run.run import Run
from . import toolset
from .codec import CODEC
from .connectors import instructions_in
from .filters import BuiltService, refuse_unfiltered
from .internals import OneCall, ServiceWrapper, control_asked_for
from .model import ServiceModel
from .model_calls import guarded_call, watched_call
from .pauses import Pause, pauses_in
from .turn import Turn, current_turn

if TYPE_CHECKING:
    from semantic_kernel.agents import ChatHistoryAgentThread

    History = ChatHistoryAgentThread | ChatHistory | Sequence[ChatMessageContent]


class GuardedService(ServiceWrapper):
    """Goes wherever the wrapped service does, together with the kernel that it was built for."""

    _built: BuiltService = PrivateAttr()
    _kernel: Kernel = PrivateAttr()

    def __init__(self, inner: ChatCompletionClientBase, pack: Pack, approver: Approver | None, kernel: Kernel) -> None:
        super().__init__(inner)
        self._built, self._kernel = BuiltService(self, pack, approver), kernel

    async def get_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings, **kwargs: Any
    ) -> list[ChatMessageContent]:
        """As on the wrapped service. Raises `ConfigurationError` for a kernel on which a guard would be skipped."""
        turn, pauses = self._turn(chat_history, kwargs.get("kernel"))
        if paused := await turn.resume(pauses, settings, kwargs.get("arguments")):
            return turn.with_decisions([paused])
        with turn.active():
            return turn.with_decisions(await super().get_chat_message_contents(chat_history, settings, **kwargs))

    def get_streaming_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings, **kwargs: Any
    ) -> AsyncGenerator[list[StreamingChatMessageContent], Any]:
        # The conversation is read now: a prompt function's stream is consumed after its filters have returned.
        turn, pauses = self._turn(chat_history, kwargs.get("kernel"))
        loop = super().get_streaming_chat_message_contents(chat_history, settings, **kwargs)

        async def stream() -> AsyncGenerator[list[StreamingChatMessageContent], Any]:
            if paused := await turn.resume(pauses, settings, kwargs.get("arguments")):
                items: list[Any] = paused.items
                yield turn.with_decisions([StreamingChatMessageContent(paused.role, choice_index=0, items=items)])
                return
            async with aclosing(loop):
                while True:
                    with turn.active():  # Only for each step, or it would leak to whoever reads the stream.
                        chunks = await anext(loop, None)
                    if chunks is None:
                        return
                    yield turn.with_decisions(chunks)

        return stream()

    def get_prompt_execution_settings_class(self) -> type[PromptExecutionSettings]:
        return self._inner.get_prompt_execution_settings_class()

    def service_url(self) -> str | None:
        return self._inner.service_url()

    def ledger(self, conversation: str) -> Ledger:
        """The ledger of the conversation with this id."""
        return self._built.pack.ledger(conversation)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        """Replace the configured `permissions` from each conversation's next call, or raise `ConfigurationError`."""
        self._built.pack.set_permissions(permissions)

    async def pending(self, source: "str | History") -> list[ApprovalRequest]:
        """The open approval requests of `source`: a conversation's id, a thread or a history."""
        record = self._built.pack.record
        if isinstance(source, str):
            return await approvals.open_requests(record.open(source))
        _, pauses = pauses_in(await _messages(source))
        return [
            request
            for pause in pauses
            for request in await approvals.open_requests(record.open(pause.conversation))
            if request.call_id in pause.awaited
        ]

    async def answer(self, request: ApprovalRequest, approved: bool, *, by: str = "") -> bool:
        """Log the answer of the person `by`, for the next run to act on. False if `request` was not open.

        Raises `InputError` unless `request` is one from `pending`.
        """
        if not isinstance(request, ApprovalRequest):
            raise InputError(
                f"answer takes a request from pending(), not a {type(request).__name__}. "
                "To answer by a request's id, use approve or reject of onrecord.plugins.Desk."
            )
        pack = self._built.pack
        gate = Gate(pack.record.open(request.conversation), replace(pack.reporter("permissions"), enforced=True))
        return await approvals.answer(gate, request, approved, by=by)

    async def handoff(self, history: "History", *, instructions: str = "") -> Handoff[ChatMessageContent]:
        """An audited summary of a thread or history, for a successor.

        The audit also uses the agent's `instructions`, which a thread does not hold, and the kernel's functions.
        Raises `ConfigurationError` if the history is empty.
        """
        messages = await _messages(history)
        request = Request(
            messages=messages,
            model=ServiceModel(self._inner),
            instructions=instructions,
            tools=toolset.all_specs(self._kernel),
            agent_tools=toolset.prose_tools(self._kernel),
        )
        return await hand_off(Run(self._built.pack, CODEC, session_id=pauses_in(messages)[0]), request)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other  # Comparing fields would never end, since the kernel holds this service.

    def _around(
        self, call: OneCall, history: ChatHistory, settings: PromptExecutionSettings, attempt: int | None
    ) -> Any:
        turn = current_turn.get()

        def request() -> Request[ChatMessageContent]:
            return Request(
                messages=history.messages,
                model=ServiceModel(self._inner, getattr(settings, "ai_model_id", None)),
                instructions=instructions_in(settings),
                tools=toolset.offered_specs(settings),
                agent_tools=toolset.prose_tools(turn.kernel),
                structured=asks_for_json(vars(settings)),
                control=control_asked_for(getattr(settings, "response_format", None)),
            )

        if turn.run.only_watches:
            return watched_call(turn, call, history, request, attempt)
        return guarded_call(turn, call, request(), settings, attempt)

    def _turn(self, history: ChatHistory, kernel: Kernel | None) -> tuple[Turn, list[Pause]]:
        if kernel is not None:
            with self._built.pack.refusing():
                refuse_unfiltered(kernel)
        if (tool := scope.current_tool()) and tool.delegation:
            if tool.delegation.history:  # The agent was called anew, and goes on from where it paused.
                history.messages[:] = tool.delegation.history
            tool.delegation.history = history.messages
        paused_in, pauses = pauses_in(history.messages)
        return self._built.turn(kernel, history, paused_in, is_waiting=bool(pauses)), pauses


async def _messages(history: "History") -> list[ChatMessageContent]:
    if isinstance(history, ChatHistory):
        return history.messages
    return list(history) if isinstance(history, Sequence) else [message async for message in history.get_messages()]
