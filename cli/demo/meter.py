"""A chat client that notes every request that really reaches the model, the summarizer's and the reader's included."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_framework import ChatResponse, Message
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI

from ...audit.policy.reader.request import INSTRUCTIONS as READER_INSTRUCTIONS
from ...compaction.summary.prompt import INSTRUCTIONS as SUMMARIZER_INSTRUCTIONS
from ...compaction.tokens import message_tokens, tool_tokens
from ...plugins.agent_framework.codec import CODEC
from ...plugins.agent_framework.toolset import spec_of
from ...plugins.testing import Call, Reply
from ...record.text import text_tokens

# A small model may call tools in circles.
_MAX_ROUNDS = 4


@dataclass(frozen=True)
class Exchange:
    """One request's estimated size, and the reply in a form that a script can give again."""

    tokens: int
    is_summary: bool
    is_reading: bool
    reply: Reply


class MeteredClient(OpenAIChatCompletionClient[Any]):
    """It sits below the pack, so the stock run and the pack's run are measured in the same way."""

    def __init__(self, model: str, client: AsyncOpenAI) -> None:
        super().__init__(
            model=model, async_client=client, function_invocation_configuration={"max_iterations": _MAX_ROUNDS}
        )
        self.exchanges: list[Exchange] = []

    def _inner_get_response(self, *, messages: Sequence[Message], options: Mapping[str, Any], **kwargs: Any) -> Any:
        tokens = (
            text_tokens(options.get("instructions") or "")
            + tool_tokens(map(spec_of, options.get("tools") or ()))
            + sum(message_tokens(CODEC.read(message)) for message in messages)
        )
        is_summary, is_reading = (messages[0].text == text for text in (SUMMARIZER_INSTRUCTIONS, READER_INSTRUCTIONS))
        pending: Any = super()._inner_get_response(messages=messages, options=options, **kwargs)

        async def noted() -> ChatResponse[Any]:
            response: ChatResponse[Any] = await pending
            calls = [Call(c.name, c.arguments, c.id) for m in response.messages for c in CODEC.read(m).calls]
            self.exchanges.append(Exchange(tokens, is_summary, is_reading, Reply(response.text, calls)))
            return response

        return noted()
