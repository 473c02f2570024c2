"""Wraps a framework's methods where it offers no hook: a run is lazy, so no client sees where it was made."""

import logging
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import ModuleType
from typing import Any

import wrapt

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Wrapper = Callable[[Callable[..., Any], Any, Args, Kwargs], Any]
"""Takes the bound method, its instance, and the arguments of the call."""


def wrap_methods(targets: Iterable[str], wrapper: Wrapper) -> None:
    """Wrap each "module:Class.method" once its module is loaded, so that nothing is imported for this."""
    for target in targets:
        _wrap_once(*target.split(":"), wrapper)


@cache
def _wrap_once(module: str, method: str, wrapper: Wrapper) -> None:
    wrapt.register_post_import_hook(partial(_wrap, method, wrapper), module)


def _wrap(method: str, wrapper: Wrapper, module: ModuleType) -> None:
    try:
        wrapt.wrap_function_wrapper(module, method, wrapper)
    except AttributeError:  # Raising would fail the host's own import.
        logging.getLogger("onrecord").warning(
            "This version of %s has no %s, so runs through it may leave their conversation or go unguarded. "
            "Install a version that docs/reference/frameworks.md names.",
            module.__name__.partition(".")[0],
            method,
        )
