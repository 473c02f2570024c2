"""The kernel's filters: every function passes the gate, whoever calls it."""

import inspect
import uuid
from collections.abc import Mapping
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.text_completion_client_base import TextCompletionClientBase
from semantic_kernel.contents import ChatHistory, FunctionCallContent, FunctionResultContent
from semantic_kernel.filters import AutoFunctionInvocationContext, FilterTypes, FunctionInvocationContext
from semantic_kernel.functions import FunctionResult, KernelFunction

from ...record.errors import ConfigurationError
from ...record.messages import ToolResult
from ...record.permissions.starts import PAUSED
from ...record.transcripts.kernel_results import KERNEL_ERRORS
from ..permissions import approvals
from ..run import scope, tool_call
from ..run.argument_check import check_arguments
from ..run.pack import Pack
from ..run.run import Run
from . import toolset
from .codec import CODEC, call_of, result_of, result_text
from .internals import (
    Next,
    ServiceWrapper,
    agent_name,
    is_agent,
    is_process_step,
    make_outermost,
    orchestration_id,
    owner_of_filter,
    with_innermost,
)
from .pauses import AGENT_HISTORY, PAUSED_IN, Pause, pauses_in
from .turn import Turn, current_turn

_CANNOT_PAUSE = (
    "A call that needs approval was refused, since an orchestration, a process, a prompt function or a hosted agent "
    "cannot pause. Give the builder an approver with use_approver, or give a grant."
)


@dataclass(frozen=True)
class BuiltService:
    service: ChatCompletionClientBase
    pack: Pack
    approver: approvals.Approver | None

    def turn(
        self,
        kernel: Kernel | None,
        history: ChatHistory | None = None,
        paused_in: str | None = None,
        *,
        is_waiting: bool = False,
    ) -> Turn:
        session, names = paused_in or orchestration_id(), partial(toolset.names_in, kernel)
        agent, others = agent_name(history), partial(toolset.specs_for_rules, kernel)
        waits_in = paused_in if is_waiting else None
        run = Run(
            self.pack, CODEC, session_id=session, paused_in=waits_in, thread=agent, tool_names=names, other_tools=others
        )
        outer = _running.get()
        # The history of a prompt function, a step or an orchestration is out of the host's hands.
        is_kept = run.delegation.can_pause if run.delegation else not (outer or run.caller or orchestration_id())
        can_pause = history is not None and is_kept
        return Turn(run, kernel, self.approver or (outer.turn.approver if outer else None), history, can_pause)


@dataclass(eq=False)
class Invocation:
    """One call on its way through the filters, and what happened to it there."""

    turn: Turn
    function: KernelFunction
    content: FunctionCallContent | None = None
    """The model's request, if a model made this call."""
    call_id: str = field(default_factory=lambda: f"direct_{uuid.uuid4().hex[:16]}")
    logs_call: bool = False
    """Whether to log the call itself, since it is in no model reply."""
    is_decided: bool = False
    withheld: str | None = None
    """The text in place of its result, if it was refused or is paused."""
    from_agent: bool = False
    resumes: Pause | None = None
    timed_out: str | None = None
    """What the model is to read in place of the kernel's error."""

    async def log(self, result: ToolResult) -> None:
        await tool_call.log_result(self.turn.run, result, from_agent=self.from_agent)


_requested: ContextVar[Invocation | None] = ContextVar("onrecord_requested", default=None)
_running: ContextVar[Invocation | None] = ContextVar("onrecord_running", default=None)


@dataclass(frozen=True, eq=False)
class Filters:
    """One pair of filters serves all the services that were built for a kernel. The strictest permissions decide."""

    services: Mapping[str, BuiltService]

    @classmethod
    def install(cls, kernel: Kernel, built: BuiltService) -> None:
        earlier = cls.of(kernel)
        filters = cls({**(earlier.services if earlier else {}), built.service.service_id: built})
        for entries in _lists(kernel):
            entries[:] = [entry for entry in entries if _owner(entry) is None]
        kernel.add_filter(FilterTypes.FUNCTION_INVOCATION, filters.on_function)
        kernel.add_filter(FilterTypes.AUTO_FUNCTION_INVOCATION, filters.on_auto_function)
        make_outermost(kernel.auto_function_invocation_filters)  # To log a result as the host's filters left it.

    @staticmethod
    def of(kernel: Kernel) -> "Filters | None":
        """The kernel's filters, if it has both."""
        found = [next(filter(None, map(_owner, entries)), None) for entries in _lists(kernel)]
        return found[0] if all(found) else None

    async def on_auto_function(self, context: AutoFunctionInvocationContext, next: Next) -> None:
        """For a call that a model asked for. Gives `on_function` the id that it lacks, and ends the loop on a pause."""
        self._refuse_unwrapped(context.kernel)
        content, turn = context.function_call_content, current_turn.get(None)
        if turn is None or turn.history is not context.chat_history:
            turn = self._own_turn(context.kernel)
        invocation = Invocation(turn, context.function, content)
        if content:
            invocation.resumes = turn.resumed.pop(content.id, None)
            invocation.call_id = invocation.resumes.call_id if invocation.resumes else call_of(content).id
        with scope.setting(_requested, invocation):
            await next(context)
        result = context.function_result
        if invocation.timed_out and result and str(result.value).startswith(KERNEL_ERRORS):
            result.value = invocation.timed_out
        context.terminate |= (invocation.withheld or "").startswith(PAUSED) or turn.failure is not None
        if turn.failure and turn.history is None:
            raise turn.failure
        if content and (invocation.is_decided or not turn.failure):
            stored = FunctionResultContent.from_function_call_content_and_result(content, context.function_result)
            await invocation.log(replace(result_of(stored), name=call_of(content).name))

    async def on_function(self, context: FunctionInvocationContext, next: Next) -> None:
        """Puts the gate last, so that a filter which was added later cannot change the arguments after it."""
        requested = _requested.get()
        if requested and requested.function is context.function:
            await with_innermost(next, partial(self._gate, requested))(context)
        elif context.function.is_prompt:
            await self._run_prompt(context, next)
        else:
            await self._run_directly(context, next)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Filters":
        # `Kernel.clone` deep-copies filters, and orchestrations clone kernels.
        return self

    def _refuse_unwrapped(self, kernel: Kernel) -> None:
        for built in self.services.values():
            with built.pack.refusing():
                refuse_unwrapped(kernel)

    def _own_turn(self, kernel: Kernel) -> Turn:
        return [*self.services.values()][-1].turn(kernel)

    async def _run_prompt(self, context: FunctionInvocationContext, next: Next) -> None:
        self._refuse_unwrapped(context.kernel)
        if not context.kernel.get_services_by_type(ChatCompletionClientBase):
            for built in self.services.values():
                context.kernel.add_service(built.service)
        is_named = scope.named_conversation() or scope.current_tool() or orchestration_id()
        # The template's calls and the answer belong together.
        with nullcontext() if is_named else scope.conversation(scope.new_unnamed_id()):
            invocation = Invocation(self._own_turn(context.kernel), context.function)
            await with_innermost(next, partial(self._gate, invocation))(context)

    async def _run_directly(self, context: FunctionInvocationContext, next: Next) -> None:
        outer, name = _running.get(), context.function.fully_qualified_name
        # A call that one tool makes through another is not logged: only what the outer tool returns is evidence.
        logs_call = outer is None or outer.function.is_prompt or is_process_step(outer.function)
        invocation = Invocation(self._own_turn(context.kernel), context.function, logs_call=logs_call)
        try:
            await with_innermost(next, partial(self._gate, invocation))(context)
        except Exception as error:
            if logs_call and invocation.is_decided:
                await invocation.log(ToolResult(invocation.call_id, f"{type(error).__name__}: {error}", name, True))
            raise
        value = context.result.value if context.result else None
        if logs_call and not (inspect.isasyncgen(value) or inspect.isgenerator(value)):
            await invocation.log(ToolResult(invocation.call_id, result_text(value), name))

    async def _gate(self, invocation: Invocation, context: FunctionInvocationContext, next: Next) -> None:
        function, run = context.function, invocation.turn.run
        # `invoke_prompt` makes a function with a random name, which no rule could be about.
        if invocation.content or not function.is_prompt or function in toolset.functions_of(context.kernel):
            invocation.withheld = await self._clear(invocation, context)
        invocation.is_decided = True
        if invocation.withheld is not None:
            marks = {PAUSED_IN: run.log.id} if invocation.withheld == approvals.WAITING else {}
            context.result = FunctionResult(function=function.metadata, value=invocation.withheld, metadata=marks)
            return
        with scope.setting(_requested, None), scope.setting(_running, invocation):
            if function.is_prompt and not invocation.content:  # The host's own prompt, which speaks for the user.
                await next(context)
                return
            with tool_call.running_tool(run) as tool:
                tool.is_step = is_process_step(function) and run.caller is None
                if is_agent(function) and not run.only_watches:
                    saved = invocation.resumes.agent_messages if invocation.resumes else None
                    tool.delegation = scope.Delegation(invocation.turn.can_pause, saved)
                try:
                    await next(context)
                except Exception as error:
                    invocation.timed_out = tool_call.in_place_of_error(run, toolset.names_of(function), error)
                    raise
        if tool.delegation and pauses_in(history := tool.delegation.history or [])[1]:
            invocation.withheld = approvals.AGENT_WAITING
            marks = {PAUSED_IN: run.log.id, AGENT_HISTORY: ChatHistory(messages=history).serialize()}
            context.result = FunctionResult(function=function.metadata, value=invocation.withheld, metadata=marks)
        invocation.from_agent = tool.ran_an_agent or function.is_prompt or is_agent(function)
        if is_agent(function) and not tool.ran_an_agent:
            tool_call.warn_of_unguarded_agent(run, function.name)

    async def _clear(self, invocation: Invocation, context: FunctionInvocationContext) -> str | None:
        use, turn = toolset.use_of(context, invocation.call_id), invocation.turn
        use = replace(use, by_model=invocation.content is not None)
        gate = turn.run.gate_among(built.pack for built in self.services.values())
        try:
            if invocation.logs_call:
                await tool_call.log_call(turn.run, use.call)
            if invocation.resumes:  # A sub-agent that paused has passed the gate already.
                return None if invocation.resumes.agent_history else await gate.admit(use, resumed=True)
            if content := invocation.content:
                if refusal := await check_arguments(turn.run, use, content.parse_arguments() or {}):
                    return refusal
                if not (turn.approver or turn.can_pause) and gate.would_ask(use):
                    turn.run.pack.warnings.once(_CANNOT_PAUSE)
            return await approvals.clear(gate, use, approver=turn.approver, can_pause=turn.can_pause)
        except Exception as error:
            turn.failure = error
            raise


def refuse_unfiltered(kernel: Kernel) -> None:
    if Filters.of(kernel) is None:
        raise ConfigurationError(
            "This kernel lacks onrecord's filters, so its tools would run ungated and unrecorded. Use the "
            "kernel that was given to build(), as in ChatCompletionAgent(kernel=kernel, service=service)."
        )
    refuse_unwrapped(kernel)


def refuse_unwrapped(kernel: Kernel, *, but: object = None) -> None:
    for service in kernel.services.values():
        answers = isinstance(service, ChatCompletionClientBase | TextCompletionClientBase)
        if answers and service is not but and not isinstance(service, ServiceWrapper):
            raise ConfigurationError(
                f"The kernel holds the service '{service.service_id}' without the pack, and agents and prompts may "
                f"pick it. Take it out with kernel.remove_service('{service.service_id}'), and add only services "
                "that a ServiceBuilder has built."
            )


def _lists(kernel: Kernel) -> tuple[list[Any], list[Any]]:
    return kernel.function_invocation_filters, kernel.auto_function_invocation_filters


def _owner(entry: tuple[int, Any]) -> Filters | None:
    owner = owner_of_filter(entry)
    return owner if isinstance(owner, Filters) else None
