"""Wires the gate and the log into Agent Framework's function middleware."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from agent_framework import (
    FunctionInvocationContext,
    FunctionMiddleware,
    Message,
    MiddlewareFailure,
    MiddlewareTermination,
)

from ...record.errors import StoreError
from ...record.messages import ToolResult
from ..run import tool_call
from ..run.argument_check import check_arguments
from ..run.run import Run
from . import internals, toolset
from .approvals import Approvals
from .codec import result_text

CallNext = Callable[[], Awaitable[None]]

_REFUSED = "onrecord_refused"
_DECIDED_EARLY = "onrecord_decided_early"


class GateFailure(StoreError, MiddlewareFailure):
    """Ends the run. The framework would turn any other exception into a tool error and go on."""


@dataclass(eq=False)
class ResultMiddleware(FunctionMiddleware):
    """Must come first, so that it logs a result as the host's own middleware left it: redacted, for instance."""

    run: Run[Message]

    async def process(self, context: FunctionInvocationContext, call_next: CallNext) -> None:
        with tool_call.running_tool(self.run) as scope:
            try:
                await call_next()
            except MiddlewareTermination:
                await self._log(context, scope.ran_an_agent)
                raise
            except Exception as error:
                context.result = tool_call.in_place_of_error(self.run, toolset.names_of(context.function), error)
                if context.result is None or isinstance(error, MiddlewareFailure):
                    raise
        await self._log(context, scope.ran_an_agent)
        if internals.is_agent(context.function) and not scope.ran_an_agent and _REFUSED not in context.metadata:
            tool_call.warn_of_unguarded_agent(self.run, context.function.name)

    async def _log(self, context: FunctionInvocationContext, ran_an_agent: bool) -> None:
        if context.result is not None and getattr(context.result, "type", None) != "function_approval_request":
            result = ToolResult(internals.call_id_of(context), result_text(context.result), context.function.name)
            from_agent = ran_an_agent or internals.returns_prose(context.function)
            await tool_call.log_result(self.run, result, from_agent=from_agent)


@dataclass(eq=False)
class ArgumentsMiddleware(FunctionMiddleware):
    """Goes before the host's middleware, so that it checks the arguments as the model gave them."""

    run: Run[Message]
    approvals: Approvals

    async def process(self, context: FunctionInvocationContext, call_next: CallNext) -> None:
        refusal = self.approvals.refusals.get(internals.call_id_of(context))
        if refusal is None and self.run.pack.grounding_or_default.check_arguments:
            use = toolset.use_in(context)
            with _ending_the_run():
                refusal = await check_arguments(self.run, use, use.call.parsed_arguments())
        await _go_on(context, call_next, refusal)


@dataclass(eq=False)
class GateMiddleware(FunctionMiddleware):
    """Goes after the host's middleware, so that none can change the arguments once they are decided.

    A second one goes `early`, for tools without parameters, because the handoff tools never reach the last one.
    """

    run: Run[Message]
    early: bool = False

    async def process(self, context: FunctionInvocationContext, call_next: CallNext) -> None:
        if self.early:
            context.metadata[_DECIDED_EARLY] = not (
                context.arguments or context.function.parameters().get("properties")
            )
        if self.early != context.metadata[_DECIDED_EARLY]:
            await call_next()
            return
        with _ending_the_run():
            unanswerable, resumed = toolset.unanswerable(self.run, context.session), internals.is_resumed(context)
            refusal = await self.run.gate.admit(toolset.use_in(context), unanswerable=unanswerable, resumed=resumed)
        await _go_on(context, call_next, refusal)


@contextmanager
def _ending_the_run() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise GateFailure(str(error)) from None


async def _go_on(context: FunctionInvocationContext, call_next: CallNext, refusal: str | None) -> None:
    if refusal:
        context.result, context.metadata[_REFUSED] = refusal, True
    else:
        await call_next()
