"""Reads a settings file as people save it."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from ...record.errors import ConfigurationError, InputError
from ...record.files import read_text
from .formats import MAX_REPEATED_BYTES, PARSERS, Unreadable, parsed
from .validation import Location

_MAX_BYTES = 1_000_000
_DOTENV_VARIABLE = re.compile(r"\$\{([^}:]*)")
_VARIABLE = re.compile(r"(\$)?\$\{(\w+)\}")


def read_file(path: Path) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix not in PARSERS:
        raise ConfigurationError(f"{path}: settings must be in a .toml, .yaml, .yml or .json file.")
    try:
        values = parsed(_text_of(path), suffix)
    except Unreadable as error:
        raise ConfigurationError(f"{path}: {error}") from None
    if not isinstance(values, dict | None):
        raise ConfigurationError(f"{path}: settings must be sections such as [compaction], not a list or a value.")
    # In YAML a section with no keys is null, and it must still switch its part on.
    return {key: {} if section is None else section for key, section in (values or {}).items()}


def read_dotenv(path: Path) -> dict[str, str | None]:
    text = _text_of(path) if path.is_file() else ""
    sizes: dict[str | None, int] = {}
    repeated = 0
    for line in parse_stream(io.StringIO(text)):  # Variables that repeat one another double with each line.
        added = sum(sizes.get(name, 0) for name in _DOTENV_VARIABLE.findall(line.value or ""))
        sizes[line.key], repeated = len(line.value or "") + added, repeated + added
        if repeated > MAX_REPEATED_BYTES:
            raise ConfigurationError(
                f"{path}: line {line.original.line}: the variables repeat more than the limit of "
                f"{MAX_REPEATED_BYTES // 10**6} MB. Use fewer of them inside one another."
            )
    return dotenv_values(stream=io.StringIO(text))


def filled(value: Any, variable: Callable[[str, Location], str], location: Location) -> Any:
    """The value at `location` in a file, with each `${NAME}` filled in."""
    if isinstance(value, dict):
        return {key: filled(each, variable, (*location, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, variable, (*location, at)) for at, each in enumerate(value)]
    # A condition such as "*${HOME}*" may be about a shell command that holds this very text.
    if not isinstance(value, str) or ("when" in location and not _VARIABLE.fullmatch(value)):
        return value
    return _VARIABLE.sub(lambda found: found[0][1:] if found[1] else variable(found[2], location), value)


def _text_of(path: Path) -> str:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise ConfigurationError(f"{path}: larger than the 1 MB that settings may take. Is this the right file?")
    try:
        return read_text(path, guess=False).replace("\r\n", "\n").replace("\r", "\n")
    except InputError as error:
        raise ConfigurationError(str(error)) from None
