"""What the pack needs to know of Semantic Kernel's orchestrations."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from semantic_kernel.contents import FunctionCallContent
from semantic_kernel.exceptions import FunctionCallInvalidArgumentsException

_HANDLER_CONTEXT = "semantic_kernel.agents.runtime.in_process.message_handler_context"


def orchestration_id() -> str | None:
    """A conversation id for the agents of the running orchestration, if there is one."""
    module = sys.modules.get(_HANDLER_CONTEXT)  # No runtime runs unless this is loaded, and loading it is slow.
    try:
        actor = module.MessageHandlerContext.agent_id().type if module else None
    except RuntimeError:
        return None
    # An actor's type is its agent's name and a topic that is new for each invocation.
    return f"orchestration-{actor.rpartition('_')[2]}" if actor else None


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
