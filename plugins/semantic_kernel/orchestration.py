"""The call that ends a handoff orchestration, whose argument is the answer that the caller gets."""

import json
from collections.abc import Mapping
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.contents import FunctionCallContent
from semantic_kernel.exceptions import FunctionCallInvalidArgumentsException

from .internals import FINISH_ARGUMENT, FINISH_FUNCTION, HANDOFF_PLUGIN

_FINISH_NAMES = (f"{HANDOFF_PLUGIN}-{FINISH_FUNCTION}", FINISH_FUNCTION)


def may_finish(kernel: Kernel | None) -> bool:
    return kernel is not None and HANDOFF_PLUGIN in kernel.plugins and FINISH_FUNCTION in kernel.plugins[HANDOFF_PLUGIN]


def final_result(item: Any) -> str | None:
    """The text that a handoff orchestration will return, if this item is the call that ends it."""
    if not isinstance(item, FunctionCallContent) or item.name not in _FINISH_NAMES:
        return None
    try:
        arguments = item.parse_arguments()
    except FunctionCallInvalidArgumentsException:
        return None
    return str(arguments[FINISH_ARGUMENT]) if isinstance(arguments, Mapping) and FINISH_ARGUMENT in arguments else None


def with_final_result(item: FunctionCallContent, text: str) -> FunctionCallContent:
    return item.model_copy(update={"arguments": json.dumps({FINISH_ARGUMENT: text}), "inner_content": None})
