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
from semantic_kernel.contents import AuthorRole, ChatHistory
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
_AGENT_RUNS = ("get_response", "invoke", "invoke_stream")
_HOSTED_AGENTS = (
    "autogen.autogen_conversable_agent:AutoGenConversableAgent",
    "azure_ai.azure_ai_agent:AzureAIAgent",
    "bedrock.bedrock_agent:BedrockAgent",
    "copilot_studio.copilot_studio_agent:CopilotStudioAgent",
    "open_ai.openai_assistant_agent:OpenAIAssistantAgent",
    "open_ai.openai_responses_agent:OpenAIResponsesAgent",
)
HOSTED_AGENT_RUNS = [f"semantic_kernel.agents.{agent}.{run}" for agent in _HOSTED_AGENTS for run in _AGENT_RUNS]
CHAT_AGENT_RUNS = [
    f"semantic_kernel.agents.chat_completion.chat_completion_agent:ChatCompletionAgent.{run}" for run in _AGENT_RUNS
]
KERNEL_RUNS = [
    *(f"semantic_kernel.kernel:Kernel.invoke{kind}" for kind in ("", "_stream", "_prompt", "_prompt_stream")),
    *(f"semantic_kernel.functions.kernel_function:KernelFunction.invoke{kind}" for kind in ("", "_stream")),
    f"{Service.__module__}:ChatCompletionClientBase.get_chat_message_content",
    f"{Service.__module__}:ChatCompletionClientBase.get_streaming_chat_message_content",
    f"{__package__}.service:GuardedService.get_chat_message_contents",
]
ORCHESTRATE = f"{_ORCHESTRATION}.orchestration_base:OrchestrationBase.invoke"
REGISTER_ACTOR = "semantic_kernel.agents.runtime.in_process.in_process_runtime:InProcessRuntime.register_factory"
# A handoff orchestration gives each agent this function, and returns its argument as the result.
HANDOFF_PLUGIN, FINISH_FUNCTION, FINISH_ARGUMENT = "Handoff", "complete_task", "task_summary"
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


def owner_of_filter(entry: tuple[int, Any]) -> object:
    """The object whose method an entry of a kernel's list of filters holds, if it holds a method."""
    return getattr(entry[1], "__self__", None)


def agent_name(history: ChatHistory | None) -> str:
    """An agent's name is on its instructions, and is all that the service is told of the agent."""
    first = history.messages[0] if history is not None and history.messages else None
    return (first.name or "") if first and first.role == AuthorRole.SYSTEM else ""


def received_arguments(context: FunctionInvocationContext) -> dict[str, Any]:
    """Filters see arguments before coercion, and the gate must see what the function will."""
    if isinstance(context.function, KernelFunctionFromMethod):
        # A step's context leads to the whole process, its kernel and the keys of its services.
        given = context.function.gather_function_parameters(context).items()
        return {name: value for name, value in given if not _is_plumbing(value)}
    declared = {parameter.name for parameter in context.function.parameters} - {"arguments"}
    return {name: value for name, value in context.arguments.items() if name in declared}


def _is_plumbing(value: Any) -> bool:
    return isinstance(value, Kernel) or is_kind_of(type(value), "KernelProcessStepContext", "semantic_kernel.processes")


def is_agent(function: KernelFunction) -> bool:
    """An agent in a plugin is an ordinary function, but for the name of its method."""
    return getattr(getattr(function, "method", None), "__name__", "") == "_as_kernel_function"


def kernel_of_agent(function: KernelFunction) -> Kernel | None:
    method: Any = getattr(function, "method", None)
    return inspect.getclosurevars(method).nonlocals["self"].kernel if is_agent(function) else None


def is_process_step(function: KernelFunction) -> bool:
    owner = getattr(getattr(function, "method", None), "__self__", None)
    return is_kind_of(type(owner), "KernelProcessStep", "semantic_kernel.processes")


def team_of(orchestration: Any) -> tuple[list[Any], Any]:
    """An orchestration's agents, and the chat service of its manager if that has one under the usual names."""
    manager = getattr(orchestration, "_manager", None)
    services = (getattr(manager, name, None) for name in ("chat_completion_service", "service"))
    return orchestration._members, next((each for each in services if isinstance(each, Service)), None)


def register_wrapped(
    register: Callable[..., Any],
    wrap: Callable[[Any], Any],
    type: Any,
    agent_factory: Callable[[], Any],
    **options: Any,
) -> Any:
    """Register an actor with a runtime, so that `wrap` is given each coroutine in which it handles a message."""

    async def make() -> Any:
        actor = await made if inspect.isawaitable(made := agent_factory()) else made
        handle = actor.on_message
        actor.on_message = lambda *args, **kwargs: wrap(handle(*args, **kwargs))
        return actor

    return register(type, make, **options)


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
