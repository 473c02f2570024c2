"""Everything that the adapter uses of Semantic Kernel that is not its public API. Each use has a test."""

import inspect
import sys
from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import Any

import semantic_kernel
from pydantic import PrivateAttr
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase as Service
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings as Options
from semantic_kernel.contents import ChatHistory
from semantic_kernel.filters import FunctionInvocationContext
from semantic_kernel.functions import KernelFunction, KernelFunctionFromMethod

from ...record.errors import ConfigurationError
from ..grounding.control import Control
from ..run.callers import calling, is_kind_of

Next = Callable[[Any], Awaitable[None]]
OneCall = Callable[[ChatHistory], AsyncGenerator[list[Any], None]]
"""Makes one model call on a history, and yields the choices of its reply, or of each chunk."""

_HANDLER_CONTEXT = "semantic_kernel.agents.runtime.in_process.message_handler_context"
_ORCHESTRATION = "semantic_kernel.agents.orchestration"
_STEERING = {
    "MagenticManagerBase": {"plan", "replan", "create_progress_ledger"},
    "GroupChatManager": {"should_request_user_input", "should_terminate", "select_next_agent"},
}
_SIGNATURES = {
    (Service, "get_chat_message_contents"): "chat_history settings kwargs",
    (Service, "_inner_get_chat_message_contents"): "chat_history settings",
    (Service, "_inner_get_streaming_chat_message_contents"): "chat_history settings function_invoke_attempt",
    (Service, "_verify_function_choice_settings"): "settings",
    (Service, "_update_function_choice_settings_callback"): "",
    (Service, "_reset_function_choice_settings"): "settings",
    (Kernel, "construct_call_stack"): "filter_type inner_function",
    (KernelFunctionFromMethod, "gather_function_parameters"): "context",
}


class ServiceWrapper(Service):
    """No filter runs around a model call, so this overrides the hooks that connectors implement."""

    _inner: Service = PrivateAttr()

    def __init__(self, inner: Service) -> None:
        super().__init__(**inner.model_dump(include={"ai_model_id", "service_id", "instruction_role"}))
        self._inner = inner

    @abstractmethod
    def _around(self, call: OneCall, history: ChatHistory, settings: Options, attempt: int | None) -> Any:
        """Yields what `call` would, for each model call of the tool loop. Only a stream has an `attempt`."""

    async def _inner_get_chat_message_contents(self, chat_history: ChatHistory, settings: Options) -> list[Any]:
        async def call(view: ChatHistory) -> AsyncGenerator[list[Any], None]:
            yield await self._inner._inner_get_chat_message_contents(view, settings)

        return [reply async for choices in self._around(call, chat_history, settings, None) for reply in choices]

    def _inner_get_streaming_chat_message_contents(
        self, chat_history: ChatHistory, settings: Options, function_invoke_attempt: int = 0
    ) -> Any:
        stream, attempt = self._inner._inner_get_streaming_chat_message_contents, function_invoke_attempt
        return self._around(lambda view: stream(view, settings, attempt), chat_history, settings, attempt)

    # Without these, the request would hold no tools, and there would be no error.
    @property
    def SUPPORTS_FUNCTION_CALLING(self) -> bool:  # type: ignore[override]
        return self._inner.SUPPORTS_FUNCTION_CALLING

    def _verify_function_choice_settings(self, settings: Options) -> None:
        self._inner._verify_function_choice_settings(settings)

    def _update_function_choice_settings_callback(self) -> Callable[..., None]:
        return self._inner._update_function_choice_settings_callback()

    def _reset_function_choice_settings(self, settings: Options) -> None:
        self._inner._reset_function_choice_settings(settings)


def unwrapped(service: Service) -> Service:
    return service._inner if isinstance(service, ServiceWrapper) else service


def with_innermost(rest: Next, last: Callable[..., Awaitable[None]]) -> Next:
    """The rest of a filter stack, with `last` just before the function. The kernel nests filters as partials."""
    if isinstance(rest, partial):
        return partial(rest.func, next=with_innermost(rest.keywords["next"], last))
    if not isinstance(getattr(rest, "__self__", None), KernelFunction):
        raise _unsupported("Kernel.construct_call_stack")
    return partial(last, next=rest)


def make_outermost(filters: list[Any]) -> None:
    """`add_filter` puts a filter first in its list, where it runs innermost. This moves it to the other end."""
    filters.append(filters.pop(0))


def received_arguments(context: FunctionInvocationContext) -> dict[str, Any]:
    """Filters see arguments before coercion, and the gate must see what the function will."""
    if isinstance(context.function, KernelFunctionFromMethod):
        return context.function.gather_function_parameters(context)
    declared = {parameter.name for parameter in context.function.parameters} - {"arguments"}
    return {name: value for name, value in context.arguments.items() if name in declared}


def is_agent(function: KernelFunction) -> bool:
    """An agent in a plugin is an ordinary function, but for the name of its method."""
    return getattr(getattr(function, "method", None), "__name__", "") == "_as_kernel_function"


def orchestration_id() -> str | None:
    """A conversation id for the agents of the running orchestration, if there is one. No public API gives one."""
    module = sys.modules.get(_HANDLER_CONTEXT)  # No runtime runs unless this is loaded, and loading it is slow.
    try:
        actor = module.MessageHandlerContext.agent_id().type if module else None
    except RuntimeError:
        return None
    # An actor's type is its agent's name and a topic that is new for each invocation.
    return f"orchestration-{actor.rpartition('_')[2]}" if actor else None


def control_asked_for(response_format: Any) -> Control | None:
    """Whether the caller is a manager that steers its team. It may ask for a plan just as it does for an answer."""
    for manager, methods in _STEERING.items():
        for method, _ in calling(methods, manager, _ORCHESTRATION):
            return Control(quotes_itself=method == "replan")
    if any(is_kind_of(response_format, name, _ORCHESTRATION) for name in ("ProgressLedger", "BooleanResult")):
        return Control()
    return Control(answer_field="result") if is_kind_of(response_format, "StringResult", _ORCHESTRATION) else None


def require_known_hooks(service: Service) -> None:
    for (owner, name), parameters in _SIGNATURES.items():
        hook = getattr(owner, name, None)
        if hook is None or list(inspect.signature(hook).parameters)[1:] != parameters.split():
            raise _unsupported(f"{owner.__name__}.{name}")
    if type(service)._inner_get_chat_message_contents is Service._inner_get_chat_message_contents:
        raise ConfigurationError(
            f"A {type(service).__name__} does not implement _inner_get_chat_message_contents, so its model calls "
            "cannot be checked one by one. Implement that method, as the kernel's own connectors do."
        )


def _unsupported(hook: str) -> ConfigurationError:
    return ConfigurationError(
        f"{hook} is not as onrecord expects in semantic-kernel {semantic_kernel.__version__}, so a guard "
        'could be skipped. Install a supported version: pip install "semantic-kernel>=1.45,<1.46".'
    )
