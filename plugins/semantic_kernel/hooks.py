"""Everything that the adapter uses of Semantic Kernel that is not its public API, and the check that it holds."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import semantic_kernel
from pydantic import PrivateAttr
from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.filters import FilterTypes
from semantic_kernel.functions import KernelFunctionFromMethod

from ...record.errors import ConfigurationError

Next = Callable[[Any], Awaitable[None]]

_SERVICE_HOOKS = {
    "_inner_get_chat_message_contents": ["chat_history", "settings"],
    "_inner_get_streaming_chat_message_contents": ["chat_history", "settings", "function_invoke_attempt"],
    "_verify_function_choice_settings": ["settings"],
    "_update_function_choice_settings_callback": [],
    "_reset_function_choice_settings": ["settings"],
}
_LOOPS = {
    "get_chat_message_contents": "_inner_get_chat_message_contents",
    "get_streaming_chat_message_contents": "_inner_get_streaming_chat_message_contents",
}


class Forwarding(ChatCompletionClientBase):
    """A service with the identity and the settings of the one that it wraps."""

    _inner: ChatCompletionClientBase = PrivateAttr()

    def __init__(self, inner: ChatCompletionClientBase) -> None:
        super().__init__(
            ai_model_id=inner.ai_model_id, service_id=inner.service_id, instruction_role=inner.instruction_role
        )
        self._inner = inner

    @property
    def SUPPORTS_FUNCTION_CALLING(self) -> bool:  # type: ignore[override]
        return self._inner.SUPPORTS_FUNCTION_CALLING

    def get_prompt_execution_settings_class(self) -> type[PromptExecutionSettings]:
        return self._inner.get_prompt_execution_settings_class()

    def service_url(self) -> str | None:
        return self._inner.service_url()

    def _verify_function_choice_settings(self, settings: PromptExecutionSettings) -> None:
        self._inner._verify_function_choice_settings(settings)

    def _update_function_choice_settings_callback(self) -> Callable[..., None]:
        return self._inner._update_function_choice_settings_callback()

    def _reset_function_choice_settings(self, settings: PromptExecutionSettings) -> None:
        self._inner._reset_function_choice_settings(settings)


def with_innermost(rest: Next, last: Callable[..., Awaitable[None]]) -> Next:
    """The rest of a filter stack, with `last` between its final filter and the function."""
    if isinstance(rest, partial):
        return partial(rest.func, next=with_innermost(rest.keywords["next"], last))
    return partial(last, next=rest)


def require_known_hooks(service: ChatCompletionClientBase) -> None:
    if changed := _changed_hook():
        raise ConfigurationError(
            f"{changed} is not as onrecord expects in semantic-kernel {semantic_kernel.__version__}, so a guard "
            'could be skipped. Install a supported version: pip install "semantic-kernel>=1.45,<1.46".'
        )
    hook = _LOOPS["get_chat_message_contents"]
    if getattr(type(service), hook) is getattr(ChatCompletionClientBase, hook):
        raise ConfigurationError(
            f"A {type(service).__name__} does not implement {hook}, so its model calls cannot be checked one by one. "
            "Implement that method, as the kernel's own connectors do."
        )


def _changed_hook() -> str | None:
    for name, parameters in _SERVICE_HOOKS.items():
        hook = getattr(ChatCompletionClientBase, name, None)
        if hook is None or list(inspect.signature(hook).parameters)[1:] != parameters:
            return f"ChatCompletionClientBase.{name}"
    for name, used in _LOOPS.items():
        if not {used, "invoke_function_call"} <= _names_in(
            inspect.unwrap(getattr(ChatCompletionClientBase, name)).__code__
        ):
            return f"ChatCompletionClientBase.{name}"
    if not hasattr(KernelFunctionFromMethod, "gather_function_parameters"):
        return "KernelFunctionFromMethod.gather_function_parameters"

    async def probe(*_: Any, **__: Any) -> None:
        """Never run: only its place in the stack matters."""

    kernel = Kernel()
    kernel.add_filter(FilterTypes.FUNCTION_INVOCATION, probe)
    stack = kernel.construct_call_stack(FilterTypes.FUNCTION_INVOCATION, probe)
    return None if isinstance(stack, partial) and stack.keywords == {"next": probe} else "Kernel.construct_call_stack"


def _names_in(code: Any) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if inspect.iscode(inner)))
