"""Follows model calls that the pack does not change."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic

from .host import ModelReply, Native, Outgoing, Request
from .intake import Intake, take_in
from .model_call import record_reply
from .reach import check_reach
from .review import Review
from .run import Run
from .viewing import build_view


class Watch(Generic[Native]):
    """One model call, when no guard enforces. No method raises, and the request and the reply are only read.

    Both are given as functions, since translating them may fail too.
    """

    def __init__(self, run: Run[Native], request: Callable[[], Request[Native]]) -> None:
        self._run = run
        self._taken: tuple[Intake[Native], Outgoing[Native]] | None = None
        with run.pack.shadow.forgiving():
            given = request()
            run.pack.shadow.start(run.queue, partial(self._take_in, replace(given, messages=list(given.messages))))

    async def conclude(self, reply: Callable[[], ModelReply[Any]]) -> None:
        with self._run.pack.shadow.forgiving():
            self._run.pack.shadow.start(self._run.queue, partial(self._review, reply()))
        await self._run.settle()

    async def _take_in(self, request: Request[Native]) -> None:
        async with take_in(self._run, request) as intake:
            check_reach(self._run, request.tools)
            self._taken = intake, await build_view(self._run, intake, ())

    async def _review(self, reply: ModelReply[Any]) -> None:
        if self._taken:
            checked, verdict = await Review(self._run, self._taken[0].parts.request).conclude(reply)
            await record_reply(self._run, *self._taken, reply, checked, verdict)
