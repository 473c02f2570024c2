"""Wires one `Run` into Agent Framework's tool loop."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, cast

from agent_framework import (
    ChatContext,
    ChatMiddleware,
    ChatResponse,
    ChatResponseUpdate,
    FunctionInvocationContext,
    FunctionMiddleware,
    FunctionTool,
    Message,
    MiddlewareFailure,
    MiddlewareTermination,
    ResponseStream,
    UsageDetails,
    add_usage_details,
)

from ...record.errors import StoreError
from ...record.messages import ToolResult
from ..gate import refusal
from ..host import Request
from ..run import Run, Verdict
from . import replies, toolset
from .codec import CODEC, injected_positions, result_text
from .model import ClientModel

CallNext = Callable[[], Awaitable[None]]
Stream = ResponseStream[ChatResponseUpdate, ChatResponse[Any]]

_REFUSED = "onrecord_refused"
_DECIDED_EARLY = "onrecord_decided_early"


class GateFailure(StoreError, MiddlewareFailure):
    """Ends the run. The framework would turn any other exception into a tool error and go on."""


class ModelCallMiddleware(ChatMiddleware):
    """Must come last: inside the tool loop and the per-call history, so that neither sees the view or a draft."""

    def __init__(self, run: Run[Message], client: Any) -> None:
        self._run = run
        self._client = client

    async def process(self, context: ChatContext, call_next: CallNext) -> None:
        messages, options = context.messages, context.options
        try:
            await self._call(context, call_next, messages, options or {})
        finally:
            context.messages, context.options = messages, options

    async def _call(
        self, context: ChatContext, call_next: CallNext, messages: Sequence[Message], options: Mapping[str, Any]
    ) -> None:
        request = self._request(messages, options)
        spent: UsageDetails | None = None
        while True:
            outgoing = await self._run.prepare(request)
            context.messages = outgoing.messages
            context.options = self._options(options, outgoing.instructions, request.instructions)
            await call_next()
            if context.stream and not self._run.holds_streams:
                context.result = self._stream(self._passed_on(cast(Stream, context.result), context, options), options)
                return
            updates, response = await self._collect(context)
            verdict = await self._review(response, context, options)
            if verdict.action != "retry":
                break
            spent = add_usage_details(spent, response.usage_details)

        if context.stream:
            updates = replies.without_text(updates) if verdict.action == "replace" else updates
            updates += replies.closing_update(verdict.text, spent, self._run.grounding)
            context.result = self._stream(_replayed(updates), options)
            return
        response = replies.delivered_response(response, verdict, options.get("response_format"))
        response.usage_details = add_usage_details(spent, response.usage_details) if spent else response.usage_details
        response.additional_properties.update(replies.metadata(self._run.grounding))
        context.result = replies.with_blocked_value(response, options.get("response_format"))

    def _request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Request[Message]:
        tools = toolset.tools_in(options)
        instructions = options.get("instructions") or ""
        return Request(
            messages=messages,
            model=ClientModel(self._client, options.get("model")),
            instructions=instructions if isinstance(instructions, str) else str(instructions),
            tools=[toolset.spec_of(tool) for tool in tools],
            agent_tools=frozenset(tool.name for tool in tools if toolset.is_agent(tool)),
            injected=injected_positions(messages),
        )

    def _options(self, options: Mapping[str, Any], instructions: str, original: str) -> dict[str, Any]:
        changed = dict(options)
        if instructions != original and isinstance(options["instructions"], str):
            changed["instructions"] = instructions
        tools = toolset.tools_in(options)
        # The gate never sees a tool that the service runs, so one that the ledger restricts is not offered.
        offered = [
            t for t in tools if isinstance(t, FunctionTool) or self._run.gate.may_go_ungated(toolset.hosted_names(t))
        ]
        if len(offered) < len(tools):
            changed["tools"] = offered
        return changed

    async def _collect(self, context: ChatContext) -> tuple[list[ChatResponseUpdate], ChatResponse[Any]]:
        if not context.stream:
            return [], cast(ChatResponse[Any], context.result)
        async with cast(Stream, context.result) as stream:
            return [update async for update in stream], await stream.get_final_response()

    async def _passed_on(
        self, stream: Stream, context: ChatContext, options: Mapping[str, Any]
    ) -> AsyncIterator[ChatResponseUpdate]:
        async with stream:
            async for update in stream:
                yield update
            response = await stream.get_final_response()
        verdict = await self._review(response, context, options)
        for update in replies.closing_update(verdict.text, None, self._run.grounding):
            yield update

    def _stream(self, updates: AsyncIterator[ChatResponseUpdate], options: Mapping[str, Any]) -> Stream:
        def finalize(seen: Sequence[ChatResponseUpdate]) -> ChatResponse[Any]:
            wanted = options.get("response_format")
            response: ChatResponse[Any] = self._client._finalize_response_updates(seen, response_format=wanted)
            return replies.with_blocked_value(response, wanted)

        return ResponseStream(updates, finalizer=finalize)

    async def _review(self, response: ChatResponse[Any], context: ChatContext, options: Mapping[str, Any]) -> Verdict:
        reply = [CODEC.read(message) for message in response.messages]
        verdict = await self._run.review(
            reply,
            reported_tokens=(response.usage_details or {}).get("input_token_count"),
            structured=options.get("response_format") is not None,
        )
        tools = toolset.tools_in(options)
        local = {tool.name: tool for tool in tools if isinstance(tool, FunctionTool)}
        uses = [toolset.planned_use(local[c.name], c) for message in reply for c in message.calls if c.name in local]
        in_loop = getattr(self._client, "function_invocation_configuration", {"enabled": False}).get("enabled", True)
        self._run.gate.require_ungated([u for u in uses if not in_loop or local[u.names[0]].declaration_only])
        # The review has just synchronised the ledger, so most batches need no further visit to the store.
        if options.get("tool_choice") != "none" and not all(map(self._run.gate.allows_outright, uses)):
            asked = await self._run.gate.ask(uses, unanswerable=toolset.always_approved(context.session))
            toolset.require_approval(tools, {use.names[0] for use in uses if use.call_id in asked})
        return verdict


async def _replayed(updates: Sequence[ChatResponseUpdate]) -> AsyncIterator[ChatResponseUpdate]:
    for update in updates:
        yield update


class ResultMiddleware(FunctionMiddleware):
    """Must come first, so that it logs a result as the host's own middleware left it: redacted, for instance."""

    def __init__(self, run: Run[Message]) -> None:
        self._run = run

    async def process(self, context: FunctionInvocationContext, call_next: CallNext) -> None:
        with self._run.running_tool() as scope:
            try:
                await call_next()
            except MiddlewareTermination:
                await self._log(context, scope.ran_an_agent)
                raise
        await self._log(context, scope.ran_an_agent)
        if toolset.is_agent(context.function) and not scope.ran_an_agent and _REFUSED not in context.metadata:
            self._run.warn_of_unguarded_agent(context.function.name)

    async def _log(self, context: FunctionInvocationContext, ran_an_agent: bool) -> None:
        if context.result is not None and getattr(context.result, "type", None) != "function_approval_request":
            result = ToolResult(context.metadata["call_id"], result_text(context.result), context.function.name)
            await self._run.log_result(result, from_agent=ran_an_agent or toolset.is_agent(context.function))


class GateMiddleware(FunctionMiddleware):
    """Goes after the host's middleware, so that none can change the arguments once they are decided.

    A second one goes `early`, for tools without parameters: a handoff is one, and middleware carries it out.
    """

    def __init__(self, run: Run[Message], *, early: bool = False) -> None:
        self._run = run
        self._early = early

    async def process(self, context: FunctionInvocationContext, call_next: CallNext) -> None:
        if self._early:
            context.metadata[_DECIDED_EARLY] = not (
                context.arguments or context.function.parameters().get("properties")
            )
        if self._early != context.metadata[_DECIDED_EARLY]:
            await call_next()
            return
        use = toolset.use_of(context.function, context.metadata["call_id"], dict(context.arguments))
        try:
            decision = await self._run.gate.admit(use, unanswerable=toolset.always_approved(context.session))
        except StoreError as error:
            raise GateFailure(str(error)) from None
        if decision and decision.effect != "allow":
            context.result, context.metadata[_REFUSED] = refusal(decision), True
        else:
            await call_next()
