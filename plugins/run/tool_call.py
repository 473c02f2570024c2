"""The steps around one tool call, once the gate has admitted it: run it in scope, and log what came of it."""

import logging
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from ...record.errors import StoreError
from ...record.messages import Message, ToolCall, ToolResult
from . import scope
from .intake import logged
from .run import Run
from .thread import with_origin

logger = logging.getLogger("onrecord")


def running_tool(run: Run[Any]) -> AbstractContextManager[scope.ToolScope]:
    """Wrap a tool's execution in this, so that agents and the pack's own tools inside it find the conversation."""
    return scope.inside(scope.ToolScope(run.log, run.conversation_id, run.gate.permissions, run.tool_names))


async def log_call(run: Run[Any], call: ToolCall) -> None:
    """Log a call that is in no model reply, such as one that the host makes itself."""
    await run.log.append(*logged([Message("assistant", calls=(call,))], run.thread))


async def log_result(run: Run[Any], result: ToolResult, *, from_agent: bool) -> None:
    """Log a result at once, since a run may end, or pass to another agent, before a model sees it."""
    message = Message("tool", results=(with_origin(result, from_agent=from_agent),))
    try:
        await run.log.append(*logged([message], run.thread))
    except StoreError as error:
        # The tool has run, so its result must reach the host. The next model call logs it, or fails.
        logger.warning("A result of %s is not in the record yet: %s", result.name, error)


def warn_of_unguarded_agent(run: Run[Any], name: str) -> None:
    if run.log.state.ledger.is_configured:
        _warn_once(name)


@lru_cache(maxsize=64)
def _warn_once(name: str) -> None:
    remedy = "Build its client or service with onrecord."
    logger.warning("%s is an agent without the pack, so the ledger does not reach its tools. %s", name, remedy)
