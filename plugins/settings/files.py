"""Reads a settings file as people save it."""

import json
import re
import tomllib
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from ...record.errors import ConfigurationError, InputError
from ...record.files import read_text
from .validation import Location

_MAX_BYTES = 1_000_000
_VARIABLE = re.compile(r"(\$)?\$\{(\w+)\}")
_CODE_OR_TIME = re.compile(r"[-+]?0\d|.*:")


def read_file(path: Path) -> dict[str, Any]:
    parse = _PARSERS.get(path.suffix.lower())
    if parse is None:
        raise ConfigurationError(f"{path}: settings must be in a .toml, .yaml, .yml or .json file.")
    try:
        values = parse(text_of(path))
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a secret.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigurationError(f"{path}: {line}{error.problem}. Correct the YAML.") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise ConfigurationError(f"{path}: {error}. Correct the {path.suffix[1:].upper()}.") from None
    if not isinstance(values, dict | None):
        raise ConfigurationError(f"{path}: settings must be sections such as [compaction], not a list or a value.")
    # In YAML a section with no keys is null, and it must still switch its part on.
    return {key: {} if section is None else section for key, section in (values or {}).items()}


def filled(value: Any, variable: Callable[[str, Location], str], location: Location = ()) -> Any:
    """A file's values with each `${NAME}` filled in."""
    if isinstance(value, dict):
        return {key: filled(each, variable, (*location, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, variable, (*location, at)) for at, each in enumerate(value)]
    # A condition such as "*${HOME}*" may be about a shell command that holds this very text.
    if not isinstance(value, str) or ("when" in location and not _VARIABLE.fullmatch(value)):
        return value
    return _VARIABLE.sub(lambda found: found[0][1:] if found[1] else variable(found[2], location), value)


def text_of(path: Path) -> str:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise ConfigurationError(f"{path}: larger than the 1 MB that settings may take. Is this the right file?")
    try:
        return read_text(path, guess=False).replace("\r\n", "\n").replace("\r", "\n")
    except InputError as error:
        raise ConfigurationError(str(error)) from None


def _without_repeats(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    # Both parsers would keep the last of two `rules` keys, and a deny rule would vanish unnoticed.
    table: dict[Any, Any] = {}
    for key, value in pairs:
        if not isinstance(key, Hashable) or key in table:
            raise ValueError(f"the key '{key}' appears twice")
        table[key] = value
    return table


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _without_repeats((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML 1.1 reads the postcode 01234 as 668, and the time 12:30 as 750.
        if node.tag.endswith((":int", ":float")) and _CODE_OR_TIME.match(str(node.value)):
            return node.value
        return super().construct_object(node, deep)


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": tomllib.loads,
    ".json": partial(json.loads, object_pairs_hook=_without_repeats),
    **dict.fromkeys((".yaml", ".yml"), partial(yaml.load, Loader=_Loader)),
}
