"""Reads a kernel's functions, and calls of them, as the core's tools."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.function_calling_utils import kernel_function_metadata_to_function_call_format
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.filters import FunctionInvocationContext
from semantic_kernel.functions import KernelFunction

from ...record.messages import ToolSpec
from ...record.permissions.tool_names import name_forms
from ..permissions.uses import ToolUse
from ..run.providers import hosted_names
from .connectors import is_gemini
from .internals import is_agent, kernel_of_agent, received_arguments

_INJECTED = ("kernel", "service", "execution_settings", "arguments")
# One of these marks a function in the form of OpenAI, Anthropic, Bedrock or Gemini.
_FUNCTION_KEYS = ("function", "input_schema", "toolSpec", "function_declarations", "functionDeclarations")


def functions_of(kernel: Kernel | None) -> list[KernelFunction]:
    return [function for plugin in (kernel.plugins if kernel else {}).values() for function in plugin]


def names_of(function: KernelFunction) -> tuple[str, str]:
    return function.fully_qualified_name, function.name


def names_in(kernel: Kernel | None, called: str) -> tuple[str, str]:
    """The names of the function that a model means, with or without its plugin."""
    return next((names for names in map(names_of, functions_of(kernel)) if called in names), name_forms(called))


def prose_tools(kernel: Kernel | None) -> frozenset[str]:
    """The names of the functions whose result a model writes."""
    return frozenset(name for f in functions_of(kernel) if f.is_prompt or is_agent(f) for name in names_of(f))


def all_specs(kernel: Kernel) -> list[ToolSpec]:
    return [_spec(kernel_function_metadata_to_function_call_format(f.metadata)) for f in functions_of(kernel)]


def specs_for_rules(kernel: Kernel | None) -> Iterator[ToolSpec]:
    """All that a rule may be meant for: the sub-agents' functions too, and the parameters that the host fills in."""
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


def is_hosted(tool: Any) -> bool:
    """Whether an entry of the settings' `tools` is one that the service runs, such as a web search."""
    return isinstance(tool, Mapping) and not any(key in tool for key in _FUNCTION_KEYS)


def offered_specs(settings: PromptExecutionSettings) -> list[ToolSpec]:
    tools = getattr(settings, "tools", None) or ()
    if not is_gemini(settings):
        return [_spec(tool) for tool in tools]
    declared = (tool.get("function_declarations") if isinstance(tool, Mapping) else None for tool in tools)
    specs = (_spec(each) for tool, functions in zip(tools, declared, strict=True) for each in functions or [tool])
    # Its connector joins a plugin's name to a function's in its own way, and changes that back in each call.
    return [replace(spec, name=spec.name.replace("__", "-", 1)) for spec in specs]


def use_of(context: FunctionInvocationContext, call_id: str) -> ToolUse:
    """The call with its arguments coerced, as the function will receive them."""
    function = context.function
    declared = [parameter for parameter in function.parameters if parameter.name and parameter.name not in _INJECTED]
    received = received_arguments(context)
    arguments = {**received.get("arguments", {}), **{k: v for k, v in received.items() if k not in _INJECTED}}
    defaults = {p.name: p.default_value for p in declared if p.name and not p.is_required}
    return ToolUse(call_id, names_of(function), arguments, defaults)


def _spec(tool: Any) -> ToolSpec:
    fields = tool.get("function") or tool.get("toolSpec") or tool if isinstance(tool, Mapping) else {"parameters": tool}
    key = next((key for key in ("parameters", "input_schema", "inputSchema") if key in fields), None)
    given = fields[key] if key else fields
    schema = json.dumps(given.get("json", given) if key == "inputSchema" else given, ensure_ascii=False, default=str)
    name = hosted_names(tool)[0] if is_hosted(tool) else fields.get("name", "")
    return ToolSpec(name, fields.get("description", ""), schema)
