"""An Agent Framework client, strategy and request, each in the form that the core takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_framework import CompactionStrategy, apply_compaction
from agent_framework import Message as Native

from ...audit.model import Completion
from ...compaction.strategies.foreign import ForeignStrategy
from ..grounding.control import Control
from ..run.host import Request
from ..run.providers import asks_for_json, binds_reasoning
from . import internals, toolset
from .codec import CODEC
from .instructions import texts_in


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


def on_copies(strategy: CompactionStrategy) -> ForeignStrategy[Native]:
    reduce = partial(apply_compaction, strategy=strategy, tokenizer=getattr(strategy, "tokenizer", None))
    return ForeignStrategy(type(strategy).__name__, CODEC.write, CODEC.read, reduce)


def request_for(
    client: Any,
    messages: Sequence[Native],
    options: Mapping[str, Any],
    provided: internals.Provided | None = None,
    control: Control | None = None,
) -> Request[Native]:
    tools, blocks = toolset.tools_in(options), texts_in(options.get("instructions"))
    instructions, model = "\n".join(blocks), options.get("model") or getattr(client, "model", None)
    provided = provided or internals.Provided()
    return Request(
        messages=messages,
        model=ClientModel(client, options.get("model")),
        instructions=instructions,
        instruction_blocks=() if isinstance(options.get("instructions"), str) else blocks,
        provided=provided.instructions if instructions.endswith(provided.instructions) else "",
        tools=[toolset.spec_of(tool) for tool in tools],
        agent_tools=frozenset(tool.name for tool in tools if internals.returns_prose(tool)),
        injected=internals.injected_positions(messages),
        own_notes=provided.note_positions(messages),
        structured=asks_for_json(options),
        control=control,
        binds_reasoning=binds_reasoning(getattr(client, "OTEL_PROVIDER_NAME", ""), str(model or "")),
    )
