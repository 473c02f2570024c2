"""The steps around one tool call, apart from the checks: run it in scope, and log what came of it."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from ...record.errors import StoreError
from ...record.messages import Message, ToolCall, ToolResult
from ..permissions import outcomes
from . import scope
from .run import Run
from .thread import as_events, with_origin
from .warnings import warn_of_agent_without_pack

logger = logging.getLogger("onrecord")


def running_tool(run: Run[Any]) -> AbstractContextManager[scope.ToolScope]:
    """Wrap a tool's execution in this, so that agents and the pack's own tools inside it find the conversation."""
    return scope.inside(scope.ToolScope(run.gate, run.conversation_id, run.tool_names))


async def log_call(run: Run[Any], call: ToolCall) -> None:
    """Log a call that is in no model reply, such as one that the host makes itself."""
    await _log(run, Message("assistant", calls=(call,)))


async def log_result(run: Run[Any], result: ToolResult, *, from_agent: bool) -> None:
    """Log a result at once, since a run may end, or pass to another agent, before a model sees it."""
    start = run.log.state.starts.of(result.call_id)
    if start and start.result and start.result.text == result.text:  # It was replayed.
        return
    message = Message("tool", results=(with_origin(result, from_agent=from_agent),))
    try:
        await _log(run, message)
    except StoreError as error:
        # The tool has run, so its result must reach the host. The next model call logs it, or fails.
        logger.warning("A result of %s is not in the record yet: %s", result.name, error)


async def _log(run: Run[Any], message: Message) -> None:
    await run.now_or_aside(partial(run.log.append, *as_events([message], run.thread)))


def in_place_of_error(run: Run[Any], names: Sequence[str], error: Exception) -> str | None:
    """A restricted tool that timed out may have done its work, so the model must not read that it failed."""
    return outcomes.after_timeout(names[0]) if outcomes.is_timeout(error) and run.gate.restricts(names) else None


def warn_of_unguarded_agent(run: Run[Any], name: str) -> None:
    if run.log.state.ledger.is_configured:
        warn_of_agent_without_pack(name)
