"""Lays `.env` and the environment over a settings file."""

import difflib
import logging
import os
from collections.abc import Mapping
from copy import deepcopy
from functools import reduce
from pathlib import Path
from typing import Any

from deepmerge import Merger
from pydantic import create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from ...record.errors import ConfigurationError
from ...record.nesting import is_deeper
from ...record.permissions.ledger import rule_in_words
from ...record.permissions.rules import Permissions
from .enforcement import PARTS, SWITCH, switch_in
from .files import filled, read_dotenv, read_file
from .formats import MAX_DEPTH, TOO_DEEP
from .sections import Settings
from .validation import Location, validated

DEFAULT_FILE = Path("onrecord.toml")

_PREFIX = "onrecord_"
_ENVIRONMENT = "ONRECORD_* variables"
_merge_sections = Merger([(dict, "merge")], ["override"], ["override"]).merge

_Variables = Mapping[str, str | None]
_Layers = Mapping[str, dict[str, Any]]
"""Values under the name of their source. A later layer overrides an earlier one."""


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Read the TOML, YAML or JSON file at `path`, then let `.env` and `ONRECORD_*` variables override it, in order.

    With no path, `onrecord.toml` is read if it is there. Raises `ConfigurationError` for a file that cannot be read
    or is not Unicode, and for a key or a value that is wrong.
    """
    settings, dropped = read_settings(path)
    if dropped and settings.permissions and settings.permissions.strict:
        raise ConfigurationError(dropped)
    if dropped:
        logging.getLogger("onrecord").warning("%s", dropped)
    return settings


def read_settings(path: str | os.PathLike[str] | None) -> tuple[Settings, str]:
    """The settings, and a warning if a variable has taken a restriction away."""
    file = Path(path) if path is not None else DEFAULT_FILE if DEFAULT_FILE.exists() else None
    dotenv = read_dotenv(Path(".env"))
    layers = {".env": _overrides(".env", dotenv), _ENVIRONMENT: _overrides(_ENVIRONMENT, os.environ)}
    if file:
        layers = {str(file): _file_values(file, dotenv, layers), **layers}

    def source(location: Location) -> str:
        depths = range(len(location), 0, -1)
        holders = (name for depth in depths for name in reversed(layers) if _has(layers[name], location[:depth]))
        return next(holders, str(file or "settings"))

    merged = reduce(_merge_sections, map(deepcopy, layers.values()))
    _apply_switch(merged, dotenv)
    settings = validated(Settings, merged, source)
    return settings, _lost_restrictions(layers, settings.permissions)


def _file_values(file: Path, dotenv: _Variables, overrides: _Layers) -> dict[str, Any]:
    """A file's values, with its variables filled in. One may be unset if its key is overridden anyway."""

    def variable(name: str, location: Location) -> str:
        value = os.environ.get(name) or dotenv.get(name)
        if not value and not any(_has(values, location) for values in overrides.values()):
            raise ConfigurationError(
                f"{file}: {'.'.join(map(str, location))} needs the variable {name}, which is not set. "
                f"Set it, or write $${{{name}}} for the text itself."
            )
        return value or ""

    return {key: filled(value, variable, (key,)) for key, value in read_file(file).items()}


def _apply_switch(values: dict[str, Any], dotenv: _Variables) -> None:
    """Let `ONRECORD_ENFORCE` set the general `enforce`, and if it is false, that of each part too."""
    if (switch := switch_in(os.environ)) is None:
        switch = switch_in(dotenv)
    if switch is not None:
        values["enforce"] = switch
    if switch is False:
        for part in PARTS:
            if isinstance(values.get(part), dict):
                values[part]["enforce"] = False


def _lost_restrictions(layers: _Layers, permissions: Permissions | None) -> str:
    """A warning if one layer's list of rules has replaced a `deny` or `ask` rule of an earlier one."""
    listing = [name for name, values in layers.items() if _has(values, ("permissions", "rules"))]
    if permissions is None or len(listing) < 2:
        return ""
    replaced = (validated(Permissions, {"rules": layers[name]["permissions"]["rules"]}, name) for name in listing[:-1])
    lost = [rule for each in replaced for rule in each.rules if rule.restricts and rule not in permissions.rules]
    if not lost:
        return ""
    return (
        f"{listing[-1]}: permissions.rules replaces the whole list of {listing[-2]}, and leaves out: "
        f"{' '.join(map(rule_in_words, lost))} Repeat these there, or keep all rules in one place."
    )


def _has(values: Any, location: Location) -> bool:
    step, *rest = location
    return isinstance(values, dict) and step in values and (not rest or _has(values[step], rest))


def _overrides(name: str, variables: _Variables) -> dict[str, Any]:
    ours = {spelled: value for key, value in variables.items() if value and (spelled := _spelled_out(key, name))}
    if not ours:
        return {}
    fields: dict[str, Any] = {section: (field.annotation, None) for section, field in Settings.model_fields.items()}
    source = EnvSettingsSource(
        create_model("Overrides", __base__=BaseSettings, **fields), env_prefix=_PREFIX, env_nested_delimiter="__"
    )
    source.env_vars = ours
    try:
        values = source()
    except RecursionError:
        raise ConfigurationError(f"{name}: {TOO_DEEP}") from None
    except SettingsError as error:
        raise ConfigurationError(f'{name}: {error}. Write lists and tables as JSON, such as ["tools"].') from None
    if is_deeper(values, MAX_DEPTH):
        raise ConfigurationError(f"{name}: {TOO_DEEP}")
    return values


def _spelled_out(variable: str, source: str) -> str | None:
    """One of our variables in lower case, with two underscores after its section; None for any other variable."""
    if not variable.lower().startswith(_PREFIX) or variable.upper() == SWITCH:
        return None
    section, _, key = variable.lower().removeprefix(_PREFIX).partition("_")
    if difflib.get_close_matches(section, ["enforce"], cutoff=0.75):
        raise ConfigurationError(f"{source}: {variable} is not a setting. Did you mean {SWITCH}?")
    if section in Settings.model_fields:
        return f"{_PREFIX}{section}__{key.lstrip('_')}" if key else _PREFIX + section
    if close := difflib.get_close_matches(section, Settings.model_fields, n=1, cutoff=0.75):
        raise ConfigurationError(f"{source}: {variable} names no section. Did you mean ONRECORD_{close[0].upper()}_?")
    return None
