"""The names that a tool goes by, and how a rule or a setting is matched to them."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

ToolNames = Callable[[str], tuple[str, ...]]
"""Gives every name of the tool that a call names, the full one first."""


def name_alone(tool: str) -> tuple[str]:
    """The name of a tool in a framework without plugins, where a hyphen is part of the name."""
    return (tool,)


def name_forms(tool: str) -> tuple[str, str]:
    """A name with and without its Semantic Kernel plugin. Also for transcripts, whose framework is not known."""
    return tool, tool.split("-", 1)[-1]


def is_named(names: Iterable[str], *globs: str) -> bool:
    return any(fnmatchcase(name, glob) for name in names for glob in globs)
