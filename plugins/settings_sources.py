"""Where settings come from: a file as people save it, `.env`, and the environment."""

import difflib
import io
import json
import os
import tomllib
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values
from pydantic import BaseModel, create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from ..record.errors import ConfigurationError, InputError
from ..record.transcripts import read_text

_PREFIX = "onrecord_"
_MAX_BYTES = 1_000_000


def read_file(path: Path) -> dict[str, Any]:
    parsers: dict[str, Callable[[str], Any]] = {".toml": tomllib.loads, ".yaml": _yaml, ".yml": _yaml, ".json": _json}
    parse = parsers.get(path.suffix.lower())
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


def read_environment(model: type[BaseModel]) -> list[tuple[str, dict[str, Any]]]:
    """The overrides from `.env` and then from the environment, each with its name."""
    dotenv = Path(".env")
    saved = dotenv_values(stream=io.StringIO(_text_of(dotenv))) if dotenv.is_file() else {}
    sources = ((".env", saved), ("ONRECORD_* variables", os.environ))
    return [(name, _overrides(model, name, variables)) for name, variables in sources]


def _overrides(model: type[BaseModel], name: str, variables: Mapping[str, str | None]) -> dict[str, Any]:
    ours = {
        spelled: value
        for variable, value in variables.items()
        if value and (spelled := _spelled_out(variable, list(model.model_fields), name))
    }
    if not ours:
        return {}
    fields: dict[str, Any] = {section: (field.annotation, None) for section, field in model.model_fields.items()}
    source = EnvSettingsSource(
        create_model("Overrides", __base__=BaseSettings, **fields), env_prefix=_PREFIX, env_nested_delimiter="__"
    )
    source.env_vars = ours
    try:
        return source()
    except SettingsError as error:
        raise ConfigurationError(f'{name}: {error}. Write lists and tables as JSON, such as ["tools"].') from None


def _spelled_out(variable: str, sections: list[str], source: str) -> str | None:
    """One of our variables in lower case, with two underscores after its section; None for any other variable."""
    if not variable.lower().startswith(_PREFIX):
        return None
    section, _, key = variable.lower().removeprefix(_PREFIX).partition("_")
    if section in sections:
        return f"{_PREFIX}{section}__{key.lstrip('_')}" if key else _PREFIX + section
    if close := difflib.get_close_matches(section, sections, n=1, cutoff=0.75):
        raise ConfigurationError(f"{source}: {variable} names no section. Did you mean ONRECORD_{close[0].upper()}_?")
    return None


def _text_of(path: Path) -> str:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise ConfigurationError(f"{path}: larger than the 1 MB that settings may take. Is this the right file?")
    try:
        return read_text(path).replace("\r\n", "\n").replace("\r", "\n")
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


def _json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _without_repeats((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return super().construct_mapping(node, deep)


def _yaml(text: str) -> Any:
    return yaml.load(text, _Loader)
