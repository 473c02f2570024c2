"""Exceptions for misuse and broken machinery. Findings and denials are values, never exceptions."""

import importlib
from types import ModuleType


class OnrecordError(Exception):
    """Base of every error the pack raises. The message names the cause and the remedy."""


class ConfigurationError(OnrecordError):
    """The settings or the wiring are wrong, or would switch a guard off."""


class InputError(OnrecordError):
    """A file or value given to the pack cannot be read."""


class StoreError(OnrecordError):
    """The record cannot be read or written."""


class BudgetError(OnrecordError):
    """The parts of a request that cannot shrink exceed the token budget."""


class AuditError(OnrecordError):
    """A summary failed its audit under `on_unsupported = "fail"`."""


class MissingExtraError(ConfigurationError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{module} is not installed. It comes with the extra onrecord[{extra}]: "
            f'run pip install ".[{extra}]" in a checkout of onrecord.'
        ) from error
