"""Reads a settings file as people save it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...record.errors import ConfigurationError, InputError
from ...record.files import read_text
from .formats import PARSERS, Unreadable, parsed
from .validation import Location

_MAX_BYTES = 1_000_000
_VARIABLE = re.compile(r"(\$)?\$\{(\w+)\}")


def read_file(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in PARSERS:
        raise ConfigurationError(f"{path}: settings must be in a .toml, .yaml, .yml or .json file.")
    try:
        values = parsed(text_of(path), path.suffix.lower())
    except Unreadable as error:
        raise ConfigurationError(f"{path}: {error}") from None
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
