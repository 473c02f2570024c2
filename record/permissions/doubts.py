"""Finds the rules and grants that are valid, and yet cannot do what their author meant."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .rules import Grant, Rule
from .tool_names import is_glob

_REGEX_NAME = re.compile(r"[\^$|()\\+]|(?<![A-Za-z0-9])\.\*|\.\*.")
_REGEX_VALUE = re.compile(r"^\^|\w\$$|^\.[*+].|[^\w*]\.\*|\w\.\*\w|\.\+|\\[dwsb][+*{]|\\\.\w|[])][+{]|\w\|\w|\(\?")
_COMPARISON = re.compile(r"\s*(?:(>=|<=|>|<)\s*[-+$€£]?\.?\d|(==|!=))")
_OPERATORS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "==": "eq", "!=": "ne"}
_VARIABLE = re.compile(r"\$\{\w+\}")


@dataclass(frozen=True)
class KnownTool:
    names: tuple[str, ...]
    parameters: str
    """Its JSON Schema, as text."""


def title_of(pattern: Rule | Grant) -> str:
    return f"The {pattern.effect + ' rule' if isinstance(pattern, Rule) else 'grant'} for '{', '.join(pattern.tools)}'"


def miswritten(*patterns: Rule | Grant) -> list[str]:
    """What is written in a syntax that is compared as plain text."""
    return [problem for pattern in patterns for problem in _miswritten(pattern)]


def _miswritten(pattern: Rule | Grant) -> Iterator[str]:
    if any(map(_REGEX_NAME.search, pattern.tools)):
        yield f"{title_of(pattern)} looks like a regular expression. Write a glob, such as delete_*, for each name."
    for argument, condition in (*pattern.when.items(), *pattern.who.items()):
        for text in _bare_texts(condition):
            start, keep = f"{title_of(pattern)} compares {argument} with the text", "If that is meant, put it in glob."
            if found := _COMPARISON.match(text):
                sign = found[1] or found[2]
                meant = f"{{ {_OPERATORS[sign]} = {text.partition(sign)[2].strip()} }}"
                yield f'{start} "{text}". To compare values, write {argument} = {meant}.'
            elif _VARIABLE.search(text):
                yield f'{start} "{text}". A variable is filled in only if it is the whole value. {keep}'
            elif _REGEX_VALUE.search(text):
                yield f'{start} "{text}", which looks like a regular expression. Write a glob or a list. {keep}'


def unmatched(pattern: Rule | Grant, tools: Sequence[KnownTool]) -> list[str]:
    """Why no call of these tools can be in scope, for each tool that the pattern lists."""
    singles = (pattern.model_copy(update={"tool": tool}) for tool in pattern.tools)
    return [problem for single in singles for problem in _unmatched(single, tools)]


def _unmatched(pattern: Rule | Grant, tools: Sequence[KnownTool]) -> list[str]:
    named = [tool for tool in tools if pattern.names(tool.names)]
    if not named:
        return [f"{title_of(pattern)} matches none of this agent's tools. {nearest_tool(pattern.tools[0], tools)}"]
    problems = []
    for argument in pattern.when:
        others = [_in_place_of(argument, json.loads(tool.parameters or "{}")) for tool in named]
        if all(each is not None for each in others):
            choices = [name for each in others for name in each or ()]
            owner = "none of its tools has" if is_glob(pattern.tools[0]) else f"{named[0].names[0]} lacks"
            hint = f"The nearest is '{_nearest(argument, choices)}'." if choices else "Take the condition out."
            problems.append(f"{title_of(pattern)} names the argument '{argument}', which {owner}. {hint}")
    return problems


def nearest_tool(name: str, tools: Sequence[KnownTool]) -> str:
    return f"The nearest is '{_nearest(name, [each for tool in tools for each in tool.names])}'."


def _nearest(word: str, choices: Sequence[str]) -> str:
    return max(choices, key=lambda choice: difflib.SequenceMatcher(None, word.lower(), choice.lower()).ratio())


def _bare_texts(condition: Any) -> Iterator[str]:
    """The texts that are not marked as meant literally, by `glob` or `eq`."""
    if isinstance(condition, str):
        yield condition
    elif isinstance(condition, list):
        for each in condition:
            yield from _bare_texts(each)
    elif isinstance(condition, Mapping):
        yield from _bare_texts([condition.get("in"), condition.get("not_in")])


def _in_place_of(path: str, root: Mapping[str, Any]) -> list[str] | None:
    """The arguments that a schema has where it lacks `path`. None if it has it, or does not list them all."""
    schema, steps = root, [path] if path in root.get("properties", ()) else path.split(".")
    for depth, step in enumerate(steps):
        schema = root.get("$defs", {}).get(str(schema.get("$ref")).rpartition("/")[2], schema)
        if "properties" not in schema or schema.get("additionalProperties"):
            return None
        if step not in schema["properties"]:
            return [".".join([*steps[:depth], name]) for name in schema["properties"]]
        if not isinstance(schema := schema["properties"][step], Mapping):
            break
    return None
