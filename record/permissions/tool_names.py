"""The names that a tool goes by, and how a rule or a setting is matched to them."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

ToolNames = Callable[[str], tuple[str, ...]]
"""Gives every name of the tool that a call names, the full one first."""

# A single hyphen or underscore may be part of the name, so only its framework can say where such a prefix ends.
_NAMESPACE = re.compile(r".*(?:__|[./:])(?=.)")
_SEPARATORS = re.compile(r"(\[[^]]*\])|[-_./: ]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class ServerName(str):
    """What a tool's own server calls it. Only restrictions match it: two servers may use one name."""

    __slots__ = ()


def name_alone(tool: str) -> tuple[str]:
    """The name of a tool in a framework without plugins, where a hyphen is part of the name."""
    return (tool,)


def name_forms(tool: str) -> tuple[str, str]:
    """A name with and without its Semantic Kernel plugin. Also for transcripts, whose framework is not known."""
    return tool, tool.split("-", 1)[-1]


def is_named(names: Iterable[str], *globs: str) -> bool:
    """Whether a glob fits one of the names as it is spelled. This is for whatever permits."""
    return any(fnmatchcase(name, glob) for name in names if not isinstance(name, ServerName) for glob in globs)


def may_be_named(names: Iterable[str], *globs: str) -> bool:
    """Whether a glob fits in any case or separator, with or without a prefix. This is for whatever restricts."""
    return any(_fits(name, glob) for name in names for glob in globs)


def is_glob(pattern: str) -> bool:
    return any(char in pattern for char in "*?[")


@lru_cache(maxsize=4096)
def _fits(name: str, glob: str) -> bool:
    forms = (form for each in (name, _NAMESPACE.sub("", name)) for form in _spellings(each))
    return any(fnmatchcase(form, pattern) for form in forms for pattern in _spellings(glob))


def _spellings(name: str) -> set[str]:
    joined = (_SEPARATORS.sub(lambda found: found[1] or "_", each) for each in (name, _CAMEL_HUMP.sub("_", name)))
    return {name, *(each.lower() for each in joined)}
