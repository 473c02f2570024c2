"""Every function that a rule may be meant for, whether or not a model is offered it."""

import json
from collections.abc import Iterator

from semantic_kernel import Kernel

from ...record.messages import ToolSpec
from .internals import kernel_of_agent
from .toolset import functions_of


def all_tools(kernel: Kernel | None) -> Iterator[ToolSpec]:
    """A kernel's functions and its sub-agents', also with the parameters that the host fills in."""
    seen, waiting = set(), [kernel]
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        for function in functions_of(each):
            properties = {parameter.name: parameter.schema_data or {} for parameter in function.parameters}
            schema = {"properties": properties, "additionalProperties": "arguments" in properties}
            yield ToolSpec(function.fully_qualified_name, parameters=json.dumps(schema, default=str))
            waiting.append(kernel_of_agent(function))
