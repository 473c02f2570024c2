"""Stops a model's call of a tool in `check_arguments` if a number in it does not trace. It comes before the gate."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...record.events import GateDecided
from ...record.permissions.tool_names import may_be_named
from ..grounding.arguments import untraced_in
from ..grounding.evidence import trace_in
from ..permissions.uses import ToolUse, refusal
from .run import Run


def is_checked(run: Run[Any], names: Sequence[str]) -> bool:
    return "grounding" in run.pack.enforced and may_be_named(names, *run.pack.grounding_or_default.check_arguments)


async def stop_untraced(run: Run[Any], use: ToolUse, written: Mapping[str, Any]) -> str | None:
    """None if the call may go on to the gate. Otherwise the refusal, which is on record by then.

    `written` are the arguments as the model gave them. What the host's own code adds or changes needs no source.
    """
    return await _refusal(run, use, written) if is_checked(run, use.names) else None


async def check_arguments(run: Run[Any], use: ToolUse, written: Mapping[str, Any]) -> str | None:
    """As `stop_untraced`, for a call that is about to run. If grounding only watches, the refusal is only recorded."""
    if "grounding" not in run.pack.enforced and may_be_named(use.names, *run.pack.grounding_or_default.check_arguments):
        await run.aside(partial(_refusal, run, use, written))
    return await stop_untraced(run, use, written)


async def _refusal(run: Run[Any], use: ToolUse, written: Mapping[str, Any]) -> str | None:
    gate, settings, reporter = run.gate, run.pack.grounding_or_default, run.pack.reporter("grounding")
    if gate.is_approved(use):  # Whoever approved it has seen its numbers.
        return None
    untraced = await untraced_in(written, partial(trace_in, run.log, settings), settings)
    if untraced is None:
        return None
    run.pack.warnings.of_sources(untraced.passes_with)
    decided = GateDecided(call=use.call, effect="deny", reason=untraced.reason, untraced=tuple(untraced.arguments))
    if gate.enforces and (decision := gate.decision(use)).effect == "deny":
        decided = decision.on(use.call)  # The model must not be told that other values would do.
    with reporter.span("gate", run.log.id) as span:
        await run.log.append(decided := reporter.stamped(decided))
        span.report(decided)
    run.decisions.extend([decided] if reporter.enforced else ())
    return refusal(decided.call.name, decided.reason)
