"""Tools that the service or the host runs, where neither the gate nor the argument check can stop a call."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ...record.errors import ConfigurationError
from ..permissions.uses import ToolUse
from .argument_check import is_checked
from .providers import hosted_names
from .run import Run

logger = logging.getLogger("onrecord")


def may_offer_hosted(run: Run[Any], tool: Any) -> bool:
    """Whether a tool that the service runs may be offered: only if no guard could stop a call of it."""
    names = hosted_names(tool)
    if run.gate.restricts(names):
        _warn_of_restricted(names[0])
        return False
    if checked := is_checked(run, names):
        run.pack.warnings.once(
            f"check_arguments names {names[0]}, which the service runs out of the check's reach. It is not offered."
        )
    return not checked


def refuse_if_guarded(run: Run[Any], uses: Sequence[ToolUse]) -> None:
    """Refuse to hand the host calls that it would run itself, if a guard could stop one of them."""
    for use in uses:
        if not run.gate.allows_outright(use):
            raise ConfigurationError(
                f"The ledger restricts {use.names[0]}, but the framework does not run this tool, so the gate "
                "cannot stop it. Give the tool an implementation and leave automatic invocation on, or allow it."
            )
        if is_checked(run, use.names):
            raise ConfigurationError(
                f"check_arguments names {use.names[0]}, but the framework does not run this tool, so the check "
                "cannot stop it. Give the tool an implementation and leave automatic invocation on, or take it out."
            )


@lru_cache(maxsize=64)
def _warn_of_restricted(name: str) -> None:
    logger.warning("The service runs %s, out of the gate's reach, so it is offered only if the ledger allows it.", name)
