"""A Semantic Kernel service as a summarizer or reader, and the kernel's reducers as strategies."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import ChatHistory, ChatHistoryReducer

from ...audit.model import Completion
from ...compaction.foreign import ForeignStrategy
from ...record.messages import Message
from .codec import CODEC
from .hooks import Forwarding

_LIMIT_NAMES = ("max_tokens", "max_output_tokens")
# Their reasoning models accept only the newer name of the limit; compatible servers know only the older.
_NEWER_LIMIT_HOSTS = (".openai.com", ".azure.com")


def unwrapped(service: ChatCompletionClientBase) -> ChatCompletionClientBase:
    return service._inner if isinstance(service, Forwarding) else service


@dataclass(frozen=True)
class ServiceModel:
    service: ChatCompletionClientBase
    model: str | None = None

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        fields = self.service.get_prompt_execution_settings_class().model_fields
        newer = (urlsplit(self.service.service_url() or "").hostname or "").endswith(_NEWER_LIMIT_HOSTS)
        names = ("max_completion_tokens", *_LIMIT_NAMES) if newer else _LIMIT_NAMES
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


def on_copies(reducer: ChatHistoryReducer) -> ForeignStrategy:
    service = getattr(reducer, "service", None)
    # A summary is not an answer, so it must not pass through a pack as one.
    summarizer = {"service": unwrapped(service)} if service else {}

    async def reduce(messages: Sequence[Message]) -> list[int | str]:
        copies = [CODEC.write(message) for message in messages]
        positions = {id(native): position for position, native in enumerate(copies)}
        throwaway = reducer.model_copy(update={"messages": list(copies), **summarizer})
        reduced = await throwaway.reduce()
        kept = (throwaway if reduced is None else reduced).messages
        return [positions.get(id(native), native.content) for native in kept]

    return ForeignStrategy(type(reducer).__name__, reduce)
