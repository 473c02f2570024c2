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
from . import internals, toolset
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
    tools, instructions = toolset.tools_in(options), str(options.get("instructions") or "")
    provided = provided or internals.Provided()
    return Request(
        messages=messages,
        model=ClientModel(client, options.get("model")),
        instructions=instructions,
        may_edit_instructions=isinstance(options.get("instructions"), str),
        provided=provided.instructions if instructions.endswith(provided.instructions) else "",
        tools=[toolset.spec_of(tool) for tool in tools],
        agent_tools=frozenset(tool.name for tool in tools if internals.is_agent(tool)),
        injected=internals.injected_positions(messages),
        own_notes=provided.note_positions(messages),
        structured=options.get("response_format") not in (None, {"type": "text"}),
        control=control,
    )
