"""Wires `Watch` into Agent Framework's chat middleware, for a pack in which no guard enforces."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from agent_framework import ChatContext, ChatMiddleware, ChatResponse, Message, ResponseStream

from ..grounding.control import Control
from ..run.host import ModelReply
from ..run.run import Run
from ..run.watching import Watch
from . import internals
from .codec import CODEC, found_in_reply
from .model import request_for


@dataclass(eq=False)
class WatchMiddleware(ChatMiddleware):
    run: Run[Message]
    client: Any
    provided: internals.Provided
    control: Control | None

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        given = (self.client, context.messages, context.options or {}, self.provided, self.control)
        watch = Watch(self.run, partial(request_for, *given))
        await call_next()
        stream = context.result if isinstance(context.result, ResponseStream) else None

        async def conclude(response: ChatResponse[Any]) -> None:
            await watch.conclude(partial(_reply_of, response, stream))

        if stream is not None:
            stream.with_result_hook(conclude)
        else:
            await conclude(cast(ChatResponse[Any], context.result))


def _reply_of(response: ChatResponse[Any], stream: ResponseStream[Any, Any] | None) -> ModelReply[None]:
    found = found_in_reply(response, () if stream is None else stream.updates)
    input_tokens = (response.usage_details or {}).get("input_token_count")
    return ModelReply([*map(CODEC.read, response.messages)], input_tokens, None, found)
