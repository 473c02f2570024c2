"""A Semantic Kernel service as a summarizer or reader, and the kernel's reducers as strategies."""

from dataclasses import dataclass

from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import ChatHistory, ChatHistoryReducer, ChatMessageContent

from ...audit.model import Completion
from ...compaction.strategies.foreign import ForeignStrategy
from ...record.messages import Message
from . import connectors
from .codec import CODEC
from .internals import unwrapped


@dataclass(frozen=True)
class ServiceModel:
    service: ChatCompletionClientBase
    model: str | None = None

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        options = connectors.output_limit(self.service, self.model, max_tokens) if max_tokens else {}
        options |= {"ai_model_id": self.model} if self.model else {}
        history = ChatHistory(messages=[*map(CODEC.write, (Message("system", instructions), Message("user", prompt)))])
        settings = self.service.instantiate_prompt_execution_settings(**options)
        reply = await self.service.get_chat_message_content(history, settings)
        if reply is None:
            return Completion("")
        return Completion(CODEC.read(reply).text, connectors.finish_reason(reply), *connectors.tokens_used(reply))


def on_copies(reducer: ChatHistoryReducer) -> ForeignStrategy[ChatMessageContent]:
    service = getattr(reducer, "service", None)
    # A summary is not an answer, so it must not pass through a pack as one.
    summarizer = {"service": unwrapped(service)} if service else {}

    async def reduce(copies: list[ChatMessageContent]) -> list[ChatMessageContent]:
        throwaway = reducer.model_copy(update={"messages": copies, **summarizer})
        reduced = await throwaway.reduce()
        return (throwaway if reduced is None else reduced).messages

    return ForeignStrategy(type(reducer).__name__, CODEC.write, CODEC.read, reduce)
