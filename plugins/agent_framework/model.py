"""An Agent Framework client as a summarizer or reader, and the framework's strategies as ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent_framework import CompactionStrategy, apply_compaction
from agent_framework import Message as Native

from ...audit.model import Completion
from ...compaction.foreign import ForeignStrategy
from ...record.messages import Message
from .codec import CODEC


def local_history_options(client: Any) -> dict[str, Any]:
    return {"store": False} if getattr(client, "STORES_BY_DEFAULT", False) else {}


@dataclass(frozen=True)
class ClientModel:
    client: Any
    model: str | None = None

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        options = {name: value for name, value in (("model", self.model), ("max_tokens", max_tokens)) if value}
        response = await self.client.get_response(
            [Native("system", [instructions]), Native("user", [prompt])],
            options={**options, **local_history_options(self.client)},
        )
        usage = response.usage_details or {}
        return Completion(
            response.text, response.finish_reason, usage.get("input_token_count"), usage.get("output_token_count")
        )


def on_copies(strategy: CompactionStrategy) -> ForeignStrategy:
    async def reduce(messages: Sequence[Message]) -> list[int | str]:
        copies = [CODEC.write(message) for message in messages]
        positions = {id(native): position for position, native in enumerate(copies)}
        kept = await apply_compaction(list(copies), strategy=strategy, tokenizer=getattr(strategy, "tokenizer", None))
        return [positions.get(id(native), native.text) for native in kept]

    return ForeignStrategy(type(strategy).__name__, reduce)
