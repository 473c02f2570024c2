"""Parses TOML, YAML and JSON settings, and refuses a text that would be misread or would blow up."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import yaml

from ...record.nesting import is_deeper

MAX_DEPTH = 50
TOO_DEEP = f"the values are nested deeper than the limit of {MAX_DEPTH} levels. Flatten them."

MAX_REPEATED_BYTES = 5_000_000
_BYTES_PER_VALUE = 10
_CODE_OR_TIME = re.compile(r"[-+]?0\d|.*:")
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH}}}", re.MULTILINE)


class Unreadable(Exception):
    """The cause and the remedy. It never quotes a value, which may be a secret."""


def parsed(text: str, suffix: str) -> Any:
    """The values of a text in the format that one of `PARSERS` names. Raises `Unreadable`."""
    try:
        values = PARSERS[suffix](text)
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Unreadable(f"{line}{error.problem}. Correct the YAML.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise Unreadable(f"{error}. Correct the {suffix[1:].upper()}.") from None
    if is_deeper(values, MAX_DEPTH):
        raise Unreadable(TOO_DEEP)
    return values


def _toml(text: str) -> Any:
    if _DEEP_KEY.search(text):  # The parser's time and memory grow with the square of a dotted key's length.
        raise Unreadable(TOO_DEEP)
    return tomllib.loads(text)


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    # Both parsers would keep the last of two `rules` keys, and a deny rule would vanish unnoticed.
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key '{key}' appears twice")
        table[key] = value
    return table


class _Loader(yaml.SafeLoader):
    """Weighs what each alias stands for as it is read, before anything is merged or copied."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._sizes: dict[yaml.Node, int] = {}
        self._written = self._repeated = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event, before = self.peek_event(), self._written + self._repeated  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(node, event.start_mark)
            return node
        if isinstance(node, yaml.MappingNode):  # Here it has only its own keys, and none that are merged in.
            _without_repeats((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        self._written += _BYTES_PER_VALUE + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        self._sizes[node] = self._written + self._repeated - before
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML 1.1 reads the postcode 01234 as 668, and the time 12:30 as 750.
        if node.tag.endswith((":int", ":float")) and isinstance(node.value, str) and _CODE_OR_TIME.match(node.value):
            return node.value
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, TypeError, ValueError):  # As for `!!bool maybe`.
            problem = f"this is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    def _count_alias(self, node: yaml.Node, place: Any) -> None:
        if node not in self._sizes:
            raise Unreadable(
                f"line {place.line + 1}: this alias is inside its own anchor, so it never ends. Remove it."
            )
        self._repeated += self._sizes[node]
        if self._repeated > MAX_REPEATED_BYTES:
            raise Unreadable(
                f"line {place.line + 1}: the aliases repeat more than the limit of {MAX_REPEATED_BYTES // 10**6} MB. "
                "Use fewer of them, and none inside a value that is itself repeated."
            )


PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": _toml,
    ".json": partial(json.loads, object_pairs_hook=_without_repeats),
    **dict.fromkeys((".yaml", ".yml"), partial(yaml.load, Loader=_Loader)),
}
