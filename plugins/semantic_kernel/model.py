"""A Semantic Kernel service as a summarizer or reader, and the kernel's reducers as strategies."""

from dataclasses import dataclass

from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import ChatHistory, ChatHistoryReducer, ChatMessageContent

from ...audit.model import Completion
from ...compaction.strategies.foreign import ForeignStrategy
from ...record.messages import Message
from ..settings.models import output_limit_name
from .codec import CODEC
from .internals import unwrapped


@dataclass(frozen=True)
class ServiceModel:
    service: ChatCompletionClientBase
    model: str | None = None

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        fields = self.service.get_prompt_execution_settings_class().model_fields
        names = (output_limit_name(self.service.service_url()), "max_tokens", "max_output_tokens")
        limit = next((name for name in names if name in fields), "")
        options = {name: value for name, value in (("ai_model_id", self.model), (limit, max_tokens)) if name and value}
        history = ChatHistory(messages=[*map(CODEC.write, (Message("system", instructions), Message("user", prompt)))])
        settings = self.service.instantiate_prompt_execution_settings(**options)
        reply = await self.service.get_chat_message_content(history, settings)
        if reply is None:
            return Completion("")
        usage = reply.metadata.get("usage")
        return Completion(
            CODEC.read(reply).text,
            reply.finish_reason.value if reply.finish_reason else None,
            getattr(usage, "prompt_tokens", None),
            getattr(usage, "completion_tokens", None),
        )


def on_copies(reducer: ChatHistoryReducer) -> ForeignStrategy[ChatMessageContent]:
    service = getattr(reducer, "service", None)
    # A summary is not an answer, so it must not pass through a pack as one.
    summarizer = {"service": unwrapped(service)} if service else {}

    async def reduce(copies: list[ChatMessageContent]) -> list[ChatMessageContent]:
        throwaway = reducer.model_copy(update={"messages": copies, **summarizer})
        reduced = await throwaway.reduce()
        return (throwaway if reduced is None else reduced).messages

    return ForeignStrategy(type(reducer).__name__, CODEC.write, CODEC.read, reduce)
