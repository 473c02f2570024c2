"""Loads settings from a file as people save it, from `.env`, and from the environment."""

import difflib
import io
import json
import os
import tomllib
from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import deepcopy
from functools import partial, reduce
from pathlib import Path
from typing import Any

import yaml
from deepmerge import Merger
from dotenv import dotenv_values
from pydantic import create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from ...record.errors import ConfigurationError, InputError
from ...record.files import read_text
from .sections import Settings
from .validation import Location, validated

DEFAULT_FILE = Path("onrecord.toml")

_PREFIX = "onrecord_"
_MAX_BYTES = 1_000_000
_merge_sections = Merger([(dict, "merge")], ["override"], ["override"]).merge


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Read the TOML, YAML or JSON file at `path`, then let `.env` and `ONRECORD_*` variables override it, in order.

    With no path, `onrecord.toml` is read if it is there. Raises `ConfigurationError` for a file that cannot be read
    or is not Unicode, and for a key or a value that is wrong.
    """
    file = Path(path) if path is not None else DEFAULT_FILE if DEFAULT_FILE.exists() else None
    dotenv = dotenv_values(stream=io.StringIO(_text_of(Path(".env")))) if Path(".env").is_file() else {}
    layers = [(str(file), _read_file(file))] if file else []
    layers += [_overrides(".env", dotenv), _overrides("ONRECORD_* variables", os.environ)]

    def source(location: Location) -> str:
        depths = range(len(location), 0, -1)
        holders = (name for depth in depths for name, values in layers[::-1] if _has(values, location[:depth]))
        return next(holders, str(file or "settings"))

    return validated(Settings, reduce(_merge_sections, (deepcopy(values) for _, values in layers)), source)


def _has(values: Any, location: Location) -> bool:
    step, *rest = location
    return isinstance(values, dict) and step in values and (not rest or _has(values[step], rest))


def _read_file(path: Path) -> dict[str, Any]:
    parse = _PARSERS.get(path.suffix.lower())
    if parse is None:
        raise ConfigurationError(f"{path}: settings must be in a .toml, .yaml, .yml or .json file.")
    try:
        values = parse(_text_of(path))
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a secret.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigurationError(f"{path}: {line}{error.problem}. Correct the YAML.") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise ConfigurationError(f"{path}: {error}. Correct the {path.suffix[1:].upper()}.") from None
    if not isinstance(values, dict | None):
        raise ConfigurationError(f"{path}: settings must be sections such as [compaction], not a list or a value.")
    # In YAML a section with no keys is null, and it must still switch its part on.
    return {key: {} if section is None else section for key, section in (values or {}).items()}


def _overrides(name: str, variables: Mapping[str, str | None]) -> tuple[str, dict[str, Any]]:
    ours = {spelled: value for key, value in variables.items() if value and (spelled := _spelled_out(key, name))}
    if not ours:
        return name, {}
    fields: dict[str, Any] = {section: (field.annotation, None) for section, field in Settings.model_fields.items()}
    source = EnvSettingsSource(
        create_model("Overrides", __base__=BaseSettings, **fields), env_prefix=_PREFIX, env_nested_delimiter="__"
    )
    source.env_vars = ours
    try:
        return name, source()
    except SettingsError as error:
        raise ConfigurationError(f'{name}: {error}. Write lists and tables as JSON, such as ["tools"].') from None


def _spelled_out(variable: str, source: str) -> str | None:
    """One of our variables in lower case, with two underscores after its section; None for any other variable."""
    if not variable.lower().startswith(_PREFIX):
        return None
    section, _, key = variable.lower().removeprefix(_PREFIX).partition("_")
    if section in Settings.model_fields:
        return f"{_PREFIX}{section}__{key.lstrip('_')}" if key else _PREFIX + section
    if close := difflib.get_close_matches(section, Settings.model_fields, n=1, cutoff=0.75):
        raise ConfigurationError(f"{source}: {variable} names no section. Did you mean ONRECORD_{close[0].upper()}_?")
    return None


def _text_of(path: Path) -> str:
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


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": tomllib.loads,
    ".json": partial(json.loads, object_pairs_hook=_without_repeats),
    **dict.fromkeys((".yaml", ".yml"), partial(yaml.load, Loader=_Loader)),
}
