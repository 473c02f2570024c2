"""Finds the paused calls in a history."""

from collections.abc import Sequence
from dataclasses import dataclass

from semantic_kernel.contents import ChatHistory, ChatMessageContent, FunctionCallContent, FunctionResultContent

from ...record.permissions.ledger import resumed_id

PAUSED_IN = "onrecord_paused_in"
"""The metadata key under which a paused call's stand-in result names its conversation."""

AGENT_HISTORY = "onrecord_agent_history"
"""The metadata key under which it holds the saved history of the sub-agent that paused, if one did."""


@dataclass(frozen=True)
class Pause:
    conversation: str
    call_id: str
    call: FunctionCallContent
    agent_history: str | None = None

    @property
    def agent_messages(self) -> list[ChatMessageContent]:
        return ChatHistory.restore_chat_history(self.agent_history).messages if self.agent_history else []

    @property
    def awaited(self) -> list[str]:
        """The ids of the calls that a person is asked about: this one, or its sub-agent's."""
        inner = pauses_in(self.agent_messages)[1]
        return [call_id for pause in inner for call_id in pause.awaited] if inner else [self.call_id]

    @property
    def again(self) -> FunctionCallContent:
        """The call under a new id. Its first id has the stand-in result, and services take only one for each."""
        return FunctionCallContent(id=resumed_id(self.call_id), name=self.call.name, arguments=self.call.arguments)


def pauses_in(messages: Sequence[ChatMessageContent]) -> tuple[str | None, list[Pause]]:
    """The conversation of the latest pause, and the pauses that this history has not resumed."""
    conversation = None
    calls: dict[str | None, FunctionCallContent] = {}
    waiting: dict[str | None, Pause] = {}
    for item in (item for message in messages for item in message.items):
        if type(item) is FunctionCallContent:
            calls[item.id] = item
            waiting.pop(item.id, None)
        elif type(item) is FunctionResultContent and PAUSED_IN in item.metadata and item.id and item.id in calls:
            conversation = item.metadata[PAUSED_IN]
            waiting[resumed_id(item.id)] = Pause(
                conversation, item.id, calls[item.id], item.metadata.get(AGENT_HISTORY)
            )
    return conversation, list(waiting.values())
