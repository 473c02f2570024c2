"""A gate that lets every call through, and records what it would have decided."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from .gate import Gate
from .uses import ApprovalAnswer, ToolUse


@dataclass(frozen=True)
class WatchingGate(Gate):
    enforces: ClassVar[bool] = False

    aside: Callable[[Callable[[], Awaitable[object]]], Awaitable[None]] = field(kw_only=True)
    """Does a job so that no fault or delay of it reaches the run."""

    def restricts(self, names: Sequence[str]) -> bool:
        return False

    def allows_outright(self, use: ToolUse) -> bool:
        return True

    def would_ask(self, use: ToolUse) -> bool:
        return False

    async def ask(self, uses: Sequence[ToolUse], *, unanswerable: Collection[str] = ()) -> frozenset[str]:
        return frozenset()

    async def answer(self, answers: Sequence[ApprovalAnswer], *, request_id: str = "") -> int:
        """These answer requests that were opened before the gate was switched to watching."""
        await self.aside(partial(Gate.answer, self, answers))
        return 0

    async def admit(self, use: ToolUse, *, unanswerable: Collection[str] = (), resumed: bool = False) -> None:
        await self.aside(partial(Gate.admit, self, use))
