"""The kernel's filters: every function passes the gate, whoever calls it."""

import inspect
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.text_completion_client_base import TextCompletionClientBase
from semantic_kernel.contents import ChatMessageContent, FunctionCallContent, FunctionResultContent
from semantic_kernel.filters import AutoFunctionInvocationContext, FilterTypes, FunctionInvocationContext
from semantic_kernel.functions import FunctionResult, KernelFunction

from ...record.errors import ConfigurationError
from ...record.messages import ToolResult
from .. import approvals, scope
from ..approvals import Approver
from ..pack import Pack
from ..run import Run
from . import toolset
from .codec import CODEC, result_of, result_text
from .hooks import Forwarding, Next, with_innermost
from .orchestration import orchestration_id

Value = TypeVar("Value")

PAUSED_IN = "onrecord_paused_in"
"""The metadata key under which a paused call's stand-in result names its conversation."""


@dataclass(frozen=True)
class Wiring:
    """What one builder made."""

    service: ChatCompletionClientBase
    pack: Pack
    approver: Approver | None


@dataclass(eq=False)
class Invocation:
    """One call on its way through the filters, and what happened to it there."""

    run: Run[ChatMessageContent]
    approver: Approver | None
    call_id: str
    content: FunctionCallContent | None = None
    """The model's request, if a model made this call."""
    function: KernelFunction | None = None
    can_pause: bool = False
    resumes: bool = False
    """Whether `call_id` names a request that a person has approved."""
    logs_call: bool = False
    withheld: str | None = None
    from_agent: bool = False
    failure: Exception | None = None
    """Kept for the tool loop to raise, because the kernel would turn it into a tool error and go on."""


_requested: ContextVar[Invocation | None] = ContextVar("onrecord_requested", default=None)
_running: ContextVar[Invocation | None] = ContextVar("onrecord_running", default=None)


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


requesting = partial(_setting, _requested)


def enclosing() -> Invocation | None:
    """The call of the function in whose body this task is running."""
    return _running.get()


@dataclass(frozen=True, eq=False)
class Filters:
    """One pair of filters serves all the services that were built for a kernel. The strictest permissions decide."""

    wirings: Mapping[str, Wiring]

    @classmethod
    def install(cls, kernel: Kernel, wiring: Wiring) -> None:
        earlier = cls.of(kernel)
        filters = cls({**(earlier.wirings if earlier else {}), wiring.service.service_id: wiring})
        for entries in _lists(kernel):
            entries[:] = [entry for entry in entries if _owner(entry) is None]
        kernel.add_filter(FilterTypes.FUNCTION_INVOCATION, filters.on_function)
        kernel.add_filter(FilterTypes.AUTO_FUNCTION_INVOCATION, filters.on_model_call)

    @staticmethod
    def of(kernel: Kernel) -> "Filters | None":
        """The kernel's filters, if it has both."""
        found = [next(filter(None, map(_owner, entries)), None) for entries in _lists(kernel)]
        return found[0] if all(found) else None

    async def on_model_call(self, context: AutoFunctionInvocationContext, next: Next) -> None:
        """Hands the call's id to `on_function`, which the kernel does not tell, and ends the loop on a pause."""
        refuse_unwrapped(context.kernel)
        content, invocation = context.function_call_content, _requested.get()
        in_our_loop = invocation is not None and invocation.content is content
        if invocation is None or not in_our_loop:
            invocation = replace(self._unrequested(content.id if content else None), content=content)
        invocation.function = context.function
        with requesting(invocation):
            await next(context)
        context.terminate |= invocation.withheld == approvals.WAITING
        if content and not in_our_loop:
            if invocation.failure:
                raise invocation.failure
            stored = FunctionResultContent.from_function_call_content_and_result(content, context.function_result)
            await invocation.run.log_result(result_of(stored), from_agent=invocation.from_agent)

    async def on_function(self, context: FunctionInvocationContext, next: Next) -> None:
        """Puts the gate last, so that a filter which was added later cannot change the arguments after it."""
        invocation = _requested.get()
        if invocation and invocation.function is context.function:
            await with_innermost(next, partial(self._gate, invocation))(context)
        elif context.function.is_prompt:
            await self._run_prompt(context, next)
        else:
            await self._run_directly(context, next)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Filters":
        # `Kernel.clone` deep-copies filters, and orchestrations clone kernels.
        return self

    async def _run_prompt(self, context: FunctionInvocationContext, next: Next) -> None:
        refuse_unwrapped(context.kernel)
        if not context.kernel.get_services_by_type(ChatCompletionClientBase):
            for wiring in self.wirings.values():
                context.kernel.add_service(wiring.service)
        with ExitStack() as stack:
            if not (scope.named_conversation() or scope.current_tool() or orchestration_id()):
                # The template's calls and the answer belong together.
                stack.enter_context(scope.conversation(f"unnamed-{uuid.uuid4().hex}"))
            await with_innermost(next, partial(self._gate, self._unrequested()))(context)

    async def _run_directly(self, context: FunctionInvocationContext, next: Next) -> None:
        invocation, outer = self._unrequested(), enclosing()
        # What one tool fetches through another is its own affair; only what it returns is evidence.
        invocation.logs_call = outer is None or bool(outer.function and outer.function.is_prompt)
        name = context.function.fully_qualified_name
        try:
            await with_innermost(next, partial(self._gate, invocation))(context)
        except Exception as error:
            if invocation.logs_call and invocation.function and not invocation.failure:
                failed = ToolResult(invocation.call_id, f"{type(error).__name__}: {error}", name, is_error=True)
                await invocation.run.log_result(failed, from_agent=invocation.from_agent)
            raise
        value = context.result.value if context.result else None
        if invocation.logs_call and not (inspect.isasyncgen(value) or inspect.isgenerator(value)):
            result = ToolResult(invocation.call_id, result_text(value), name)
            await invocation.run.log_result(result, from_agent=invocation.from_agent)

    def _unrequested(self, call_id: str | None = None) -> Invocation:
        """A call that none of our tool loops asked for."""
        *_, wiring = self.wirings.values()
        outer = enclosing()
        run = Run(wiring.pack, CODEC, session_id=orchestration_id())
        approver = wiring.approver or (outer.approver if outer else None)
        return Invocation(run, approver, call_id or f"direct_{uuid.uuid4().hex[:16]}")

    async def _gate(self, invocation: Invocation, context: FunctionInvocationContext, next: Next) -> None:
        function, run = context.function, invocation.run
        # `invoke_prompt` makes a function with a random name, which no rule could be about.
        if invocation.content or not function.is_prompt or function in toolset.functions_of(context.kernel):
            invocation.withheld = await self._clear(invocation, context)
        invocation.function = function
        if invocation.withheld is not None:
            marks = {PAUSED_IN: run.log.id} if invocation.withheld == approvals.WAITING else {}
            context.result = FunctionResult(function=function.metadata, value=invocation.withheld, metadata=marks)
            return
        with requesting(None), _setting(_running, invocation):
            if function.is_prompt and not invocation.content:  # The host's own prompt, which speaks for the user.
                await next(context)
                return
            with run.running_tool() as tool:
                await next(context)
        invocation.from_agent = tool.ran_an_agent or function.is_prompt or toolset.is_agent(function)
        if toolset.is_agent(function) and not tool.ran_an_agent:
            run.warn_of_unguarded_agent(function.name)

    async def _clear(self, invocation: Invocation, context: FunctionInvocationContext) -> str | None:
        use, gate = toolset.use_of(context, invocation.call_id), invocation.run.gate
        configured = (wiring.pack.permissions for wiring in self.wirings.values())
        gate = replace(
            gate, permissions=(*(p for p in configured if p and p not in gate.permissions), *gate.permissions)
        )
        try:
            if invocation.logs_call:
                await invocation.run.log_call(use.call)
            if invocation.resumes:
                return await approvals.admit(gate, use)
            return await approvals.clear(gate, use, approver=invocation.approver, can_pause=invocation.can_pause)
        except Exception as error:
            invocation.failure = error
            raise


def refuse_unwrapped(kernel: Kernel, *, but: object = None) -> None:
    for service in kernel.services.values():
        answers = isinstance(service, ChatCompletionClientBase | TextCompletionClientBase)
        if answers and service is not but and not isinstance(service, Forwarding):
            raise ConfigurationError(
                f"The kernel holds the service '{service.service_id}' without the pack, and agents and prompts may "
                f"pick it. Take it out with kernel.remove_service('{service.service_id}'), and add only services "
                "that a ServiceBuilder has built."
            )


def _lists(kernel: Kernel) -> tuple[list[Any], list[Any]]:
    return kernel.function_invocation_filters, kernel.auto_function_invocation_filters


def _owner(entry: tuple[int, Any]) -> Filters | None:
    owner = getattr(entry[1], "__self__", None)
    return owner if isinstance(owner, Filters) else None
