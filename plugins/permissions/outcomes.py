"""What the model is told of a call that has started once already, and must not start again."""

import asyncio
import time
from datetime import UTC, datetime

from ...record.log import ConversationLog
from ...record.messages import MARK

_PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1
_ADVICE = "Its outcome is unknown: it may have taken effect. Check that, or tell the user, before making it again."


async def replay(log: ConversationLog, call_id: str, tool: str) -> str:
    """The recorded result. Another worker may still be running the call, so a new one is given time to end."""
    start = log.state.starts.of(call_id)
    age = max(0.0, (datetime.now(UTC) - start.time).total_seconds()) if start else _PATIENCE_SECONDS
    deadline = time.monotonic() + _PATIENCE_SECONDS - age
    while start and start.result is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        await log.refresh()
    if start and start.result:
        return start.result.text
    return f"{MARK} {tool} was started, and no result is on record. {_ADVICE}"


def after_timeout(tool: str) -> str:
    return f"{MARK} {tool} was started, and timed out. {_ADVICE}"


def is_timeout(error: BaseException | None) -> bool:
    """HTTP and database libraries each have a class of their own for it, and may wrap it in another."""
    if error is None:
        return False
    return any("Timeout" in kind.__name__ for kind in type(error).__mro__) or is_timeout(error.__cause__)
