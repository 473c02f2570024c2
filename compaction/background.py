"""Runs a compaction off the caller's path. It touches nothing but the record, so it can be cancelled at any point."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any, Literal

from .request import PendingRequest

logger = logging.getLogger("onrecord.compaction")


class Background:
    """At most one task for each thread of a conversation, in this process."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()  # An event loop holds its tasks only weakly.

    def status(self, request: PendingRequest) -> Literal["unused", "working", "failed"]:
        """It has `failed` if the last task raised or was cancelled, or its event loop is no longer the caller's."""
        task = self._latest(request)
        if task is None:
            return "unused"
        if task.done():
            return "failed" if task.cancelled() or task.exception() else "working"
        return "working" if task.get_loop() is asyncio.get_running_loop() else "failed"

    def start(self, request: PendingRequest, compact: Callable[[PendingRequest], Coroutine[Any, Any, Any]]) -> None:
        """Run `compact` on a copy of the request, unless a task is under way."""
        if (latest := self._latest(request)) is None or latest.done():
            task = asyncio.create_task(compact(replace(request, history=request.history.snapshot())))
            request.log.state.derived[Background, request.thread] = task
            self._running.add(task)
            task.add_done_callback(self._ended)

    def forget_failure(self, request: PendingRequest) -> None:
        request.log.state.derived.pop((Background, request.thread), None)

    @staticmethod
    def _latest(request: PendingRequest) -> asyncio.Task[Any] | None:
        return request.log.state.derived.get((Background, request.thread))

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.warning("A background summary failed with %s. The next one is waited for.", type(error).__name__)
