"""The call that ends a handoff orchestration, whose argument is the answer that the caller gets."""

import json
from collections.abc import Mapping
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.contents import FunctionCallContent
from semantic_kernel.exceptions import FunctionCallInvalidArgumentsException


def may_finish(kernel: Kernel | None) -> bool:
    return kernel is not None and "Handoff" in kernel.plugins and "complete_task" in kernel.plugins["Handoff"]


def final_result(item: Any) -> str | None:
    """The text that a handoff orchestration will return, if this item is the call that ends it."""
    if not isinstance(item, FunctionCallContent) or item.name not in ("Handoff-complete_task", "complete_task"):
        return None
    try:
        arguments = item.parse_arguments()
    except FunctionCallInvalidArgumentsException:
        return None
    return str(arguments["task_summary"]) if isinstance(arguments, Mapping) and "task_summary" in arguments else None


def with_final_result(item: FunctionCallContent, text: str) -> FunctionCallContent:
    return item.model_copy(update={"arguments": json.dumps({"task_summary": text}), "inner_content": None})
