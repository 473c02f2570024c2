"""The service that a builder returns: the user's own, with the pack around every model call."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent, StreamingChatMessageContent

from ...record.errors import ConfigurationError
from ...record.permissions import Permissions
from .. import approvals
from ..approvals import ApprovalRequest, Approver
from ..gate import Gate
from ..handoff import Handoff
from ..host import Request
from ..ledger import Ledger
from ..pack import Pack
from ..run import Run
from . import toolset
from .codec import CODEC
from .filters import Filters, Wiring, refuse_unwrapped
from .hooks import Forwarding
from .loop import Loop, Turn
from .model import ServiceModel
from .pauses import pauses_in

if TYPE_CHECKING:
    from semantic_kernel.agents import ChatHistoryAgentThread

    History = ChatHistoryAgentThread | ChatHistory | Sequence[ChatMessageContent]


class GuardedService(Forwarding):
    """Goes wherever the wrapped service does, together with the kernel that it was built for."""

    _wiring: Wiring = PrivateAttr()
    _kernel: Kernel = PrivateAttr()

    def __init__(self, inner: ChatCompletionClientBase, pack: Pack, approver: Approver | None, kernel: Kernel) -> None:
        super().__init__(inner)
        self._wiring, self._kernel = Wiring(self, pack, approver), kernel

    async def get_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings, **kwargs: Any
    ) -> list[ChatMessageContent]:
        turn = self._turn(chat_history, kwargs)
        await turn.resume(chat_history, settings, kwargs.get("arguments"))
        return await Loop(self._inner, turn).get_chat_message_contents(chat_history, settings, **kwargs)

    def get_streaming_chat_message_contents(
        self, chat_history: ChatHistory, settings: PromptExecutionSettings, **kwargs: Any
    ) -> AsyncGenerator[list[StreamingChatMessageContent], Any]:
        # The conversation is read now: a prompt function's stream is consumed after its filters have returned.
        turn = self._turn(chat_history, kwargs)

        async def stream() -> AsyncGenerator[list[StreamingChatMessageContent], Any]:
            await turn.resume(chat_history, settings, kwargs.get("arguments"))
            loop = Loop(self._inner, turn).get_streaming_chat_message_contents(chat_history, settings, **kwargs)
            async with aclosing(loop):
                async for chunks in loop:
                    yield chunks

        return stream()

    def ledger(self, conversation: str) -> Ledger:
        """The ledger of the conversation with this id."""
        return self._wiring.pack.ledger(conversation)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        """Replace the configured permissions for all of this service's conversations, from their next call."""
        self._wiring.pack.set_permissions(permissions)

    async def pending(self, source: "str | History") -> list[ApprovalRequest]:
        """The open approval requests of the conversation with this id, or of a thread or history."""
        record = self._wiring.pack.record
        if isinstance(source, str):
            return await approvals.open_requests(record.open(source))
        _, pauses = pauses_in(await _messages(source))
        return [
            request
            for pause in pauses
            for request in await approvals.open_requests(record.open(pause.conversation))
            if request.call_id == pause.call_id
        ]

    async def answer(self, request: ApprovalRequest, approved: bool, *, by: str = "") -> bool:
        """Log a person's answer; the next run on the paused history acts on it. False if the request was not open."""
        pack = self._wiring.pack
        gate = Gate(pack.record.open(request.conversation), request.conversation, pack.telemetry, ())
        return await approvals.answer(gate, request, approved, by=by)

    async def handoff(self, history: "History", *, instructions: str = "") -> Handoff[ChatMessageContent]:
        """An audited summary of a thread or history, for a successor.

        The audit also uses the agent's `instructions`, which a thread does not hold, and the kernel's functions.
        """
        messages = await _messages(history)
        if not messages:
            raise ConfigurationError("There is no history to hand off. Pass the thread that the agent ran on.")
        request = Request(
            messages=messages,
            model=ServiceModel(self._inner),
            instructions=instructions,
            tools=toolset.all_specs(self._kernel),
            agent_tools=toolset.prose_tools(self._kernel),
        )
        return await Run(self._wiring.pack, CODEC, session_id=pauses_in(messages)[0]).handoff(request)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other  # Comparing fields would never end, since the kernel holds this service.

    def _turn(self, history: ChatHistory, kwargs: dict[str, Any]) -> Turn:
        """Start a turn, and put it in the kernel's place among the loop's arguments."""
        kernel = kwargs.get("kernel")
        if kernel is not None:
            if Filters.of(kernel) is None:
                raise ConfigurationError(
                    "This kernel lacks onrecord's filters, so its tools would run ungated and unrecorded. Use the "
                    "kernel that was given to build(), as in ChatCompletionAgent(kernel=kernel, service=service)."
                )
            refuse_unwrapped(kernel)
        turn = Turn(self._wiring, history, kernel)
        kwargs["kernel"] = None if kernel is None else turn
        return turn


async def _messages(history: "History") -> list[ChatMessageContent]:
    if isinstance(history, ChatHistory):
        return history.messages
    return list(history) if isinstance(history, Sequence) else [message async for message in history.get_messages()]
