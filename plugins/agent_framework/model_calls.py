"""Wires `call_model` into Agent Framework's chat middleware."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from agent_framework import ChatContext, ChatMiddleware, ChatResponse, Content, FunctionTool, Message, ResponseStream
from agent_framework import ChatResponseUpdate as Update

from ..grounding.control import Control
from ..run.host import ModelReply, Outgoing
from ..run.model_call import Delivery, call_model
from ..run.providers import CallIds
from ..run.run import Run
from ..run.unguarded import may_offer_hosted
from . import internals, replies, toolset
from .approvals import Approvals
from .codec import CODEC, found_in_reply
from .instructions import with_texts
from .model import request_for
from .replies import Received
from .screening import screened

Step = Update | Delivery[Received]


@dataclass(eq=False)
class ModelCallMiddleware(ChatMiddleware):
    """Must come last: inside the tool loop and the per-call history, so that neither sees the view or a draft."""

    run: Run[Message]
    client: Any
    approvals: Approvals
    provided: internals.Provided
    control: Control | None

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        self.approvals.close_batch()
        messages, options = context.messages, context.options
        wanted = (options or {}).get("response_format")
        send = partial(self._send, context, call_next, options or {})
        request = request_for(self.client, messages, options or {}, self.provided, self.control)
        steps: AsyncGenerator[Step, None] = call_model(self.run, request, send)
        try:
            # `call_next` works only until this method returns. Once a chunk is out, the model is not called again.
            first = await anext(steps)
        finally:
            context.messages, context.options = messages, options
        if context.stream:
            context.result = ResponseStream(
                self._updates(first, steps, context),
                finalizer=lambda seen: replies.with_blocked_value(
                    internals.response_from(self.client, seen, wanted), wanted
                ),
            )
            return
        await steps.aclose()
        assert isinstance(first, Delivery)
        refused = await self.approvals.open_batch(first.reply.open_calls, context)
        context.result = response = replies.as_response(first, wanted)
        response.messages += [Message("tool", refused)] if refused else []

    async def _send(
        self,
        context: ChatContext,
        call_next: Callable[[], Awaitable[None]],
        options: Mapping[str, Any],
        outgoing: Outgoing[Message],
    ) -> AsyncGenerator[Update | ModelReply[Received], None]:
        context.messages, context.options = outgoing.messages, self._options(options, outgoing)
        await call_next()
        held: list[Update] = []
        released: list[Update] = []
        response = cast(ChatResponse[Any], context.result)
        if context.stream:
            async with cast(ResponseStream[Update, ChatResponse[Any]], context.result) as stream:
                updates = _from_first_content(stream)
                async for update in screened(updates, outgoing.screen) if outgoing.screen else updates:
                    if outgoing.hold:
                        held.append(update)
                    else:
                        released.append(update)
                        yield update
                response = await stream.get_final_response()
        else:
            _identify_calls((content for message in response.messages for content in message.contents), CallIds())
        found = found_in_reply(response, stream.updates if context.stream else ())
        input_tokens = (response.usage_details or {}).get("input_token_count")
        was_screened = context.stream and outgoing.screen is not None
        shown = internals.response_from(self.client, released, None) if was_screened else response
        messages = [outgoing.for_record(CODEC.read(message)) for message in shown.messages]
        yield ModelReply(messages, input_tokens, (response, held), found, len(messages) if was_screened else 0)

    async def _updates(
        self, step: Step, rest: AsyncGenerator[Step, None], context: ChatContext
    ) -> AsyncIterator[Update]:
        async with aclosing(rest):
            while not isinstance(step, Delivery):
                yield step
                step = await anext(rest)
        refused = await self.approvals.open_batch(step.reply.open_calls, context)
        for update in replies.as_updates(step):
            yield update
        if refused:
            yield Update(contents=refused, role="tool")

    def _options(self, options: Mapping[str, Any], outgoing: Outgoing[Message]) -> dict[str, Any]:
        changed, tools = dict(options), toolset.tools_in(options)
        if isinstance(options.get("instructions"), str):
            changed["instructions"] = outgoing.instructions
        elif outgoing.instruction_blocks:
            changed["instructions"] = with_texts(options["instructions"], outgoing.instruction_blocks)
        offered = [tool for tool in tools if isinstance(tool, FunctionTool) or may_offer_hosted(self.run, tool)]
        if "grounding" in self.run.pack.enforced and (results := toolset.results_to_include(self.client, offered)):
            changed["include"] = list(dict.fromkeys([*(options.get("include") or ()), *results]))
        return changed if len(offered) == len(tools) else {**changed, "tools": offered}


async def _from_first_content(stream: AsyncIterable[Update]) -> AsyncIterator[Update]:
    """Empty opening updates wait for the first content, so that a request refused within the stream can be retried."""
    ids, waiting, has_begun = CallIds(), [], False
    async for update in stream:
        _identify_calls(update.contents, ids)
        waiting.append(update)
        has_begun = has_begun or bool(update.contents)
        while has_begun and waiting:
            yield waiting.pop(0)
    for update in waiting:
        yield update


def _identify_calls(contents: Iterable[Content], ids: CallIds) -> None:
    for content in contents:
        if content.type == "function_call":
            content.call_id = ids.of(content.call_id, content.name, content.id) or content.call_id
