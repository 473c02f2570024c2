"""Wires `call_model` into Agent Framework's chat middleware."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from agent_framework import ChatContext, ChatMiddleware, ChatResponse, FunctionTool, Message, ResponseStream
from agent_framework import ChatResponseUpdate as Update

from ..run.host import ModelReply, Outgoing
from ..run.model_call import Delivery, call_model
from ..run.run import Run
from . import internals, replies, toolset
from .codec import CODEC
from .model import request_for
from .replies import Received

Step = Update | Delivery[Received]


@dataclass(eq=False)
class ModelCallMiddleware(ChatMiddleware):
    """Must come last: inside the tool loop and the per-call history, so that neither sees the view or a draft."""

    run: Run[Message]
    client: Any

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        messages, options = context.messages, context.options
        wanted = (options or {}).get("response_format")
        send = partial(self._send, context, call_next, options or {})
        steps: AsyncGenerator[Step, None] = call_model(
            self.run, request_for(self.client, messages, options or {}), send
        )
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
        await self._pause_for_approval(first.reply, context)
        context.result = replies.as_response(first, wanted)

    async def _send(
        self,
        context: ChatContext,
        call_next: Callable[[], Awaitable[None]],
        options: Mapping[str, Any],
        outgoing: Outgoing[Message],
    ) -> AsyncGenerator[Update | ModelReply[Received], None]:
        context.messages, context.options = outgoing.messages, self._options(options, outgoing.instructions)
        await call_next()
        held: list[Update] = []
        response = cast(ChatResponse[Any], context.result)
        if context.stream:
            async with cast(ResponseStream[Update, ChatResponse[Any]], context.result) as stream:
                async for update in stream:
                    if outgoing.hold:
                        held.append(update)
                    else:
                        yield update
                response = await stream.get_final_response()
        input_tokens = (response.usage_details or {}).get("input_token_count")
        yield ModelReply([CODEC.read(message) for message in response.messages], input_tokens, (response, held))

    async def _updates(
        self, step: Step, rest: AsyncGenerator[Step, None], context: ChatContext
    ) -> AsyncIterator[Update]:
        async with aclosing(rest):
            while not isinstance(step, Delivery):
                yield step
                step = await anext(rest)
        await self._pause_for_approval(step.reply, context)
        for update in replies.as_updates(step):
            yield update

    def _options(self, options: Mapping[str, Any], instructions: str) -> dict[str, Any]:
        changed, tools, gate = dict(options), toolset.tools_in(options), self.run.gate
        if isinstance(options.get("instructions"), str):
            changed["instructions"] = instructions
        # The gate never sees a tool that the service runs, so one that the ledger restricts is not offered.
        offered = [t for t in tools if isinstance(t, FunctionTool) or gate.may_go_ungated(toolset.hosted_names(t))]
        return changed if len(offered) == len(tools) else {**changed, "tools": offered}

    async def _pause_for_approval(self, reply: ModelReply[Received], context: ChatContext) -> None:
        options, gate = context.options or {}, self.run.gate
        tools = toolset.tools_in(options)
        local = {tool.name: tool for tool in tools if isinstance(tool, FunctionTool)}
        calls = ((local[call.name], call) for call in reply.open_calls if call.name in local)
        uses = [toolset.use_of(tool, call.id, internals.coerced(tool, call.parsed_arguments())) for tool, call in calls]
        in_loop = getattr(self.client, "function_invocation_configuration", {"enabled": False}).get("enabled", True)
        gate.require_ungated([use for use in uses if not in_loop or local[use.names[0]].declaration_only])
        # Recording the reply has just synchronised the ledger, so most batches need no further visit to the store.
        if options.get("tool_choice") != "none" and not all(map(gate.allows_outright, uses)):
            asked = await gate.ask(uses, unanswerable=internals.always_approved(context.session))
            internals.require_approval(tools, {use.names[0] for use in uses if use.call_id in asked})
