"""Runs the work of guards that only watch, so that neither its faults nor its delays reach the host's run."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial

from ...record.errors import OnrecordError

logger = logging.getLogger("onrecord")

PATIENCE_SECONDS = 2.0
"""A run waits this long, so that a short script ends with a whole record. While any job is overdue, no run waits."""
_MOST_JOBS = 1000

Job = Callable[[], Awaitable[object]]


class Shadow:
    def __init__(self) -> None:
        self._jobs: set[asyncio.Task[None]] = set()
        self._last: dict[Hashable, asyncio.Task[None]] = {}
        self._overdue: set[asyncio.Task[None]] = set()
        self._told: set[str] = set()

    def start(self, queue: Hashable, job: Job) -> None:
        """Run a job after the earlier ones of its queue."""
        if len(self._jobs) >= _MOST_JOBS:
            self._tell("backlog", f"{_MOST_JOBS} steps are waiting for the record, so further ones are dropped.")
            return
        self._last[queue] = task = asyncio.create_task(self._run(self._latest(queue), job))
        self._jobs.add(task)
        task.add_done_callback(partial(self._ended, queue))

    def is_busy(self, queue: Hashable) -> bool:
        return self._latest(queue) is not None

    async def wait(self, queue: Hashable) -> None:
        """Give the jobs of a queue some time to end. They go on if they need more."""
        latest = self._latest(queue)
        if latest and not any(job.get_loop().is_running() for job in list(self._overdue)):
            self._overdue |= (await asyncio.wait([latest], timeout=PATIENCE_SECONDS))[1]

    async def do(self, queue: Hashable, job: Job) -> None:
        self.start(queue, job)
        await self.wait(queue)

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Log a fault, once for each kind, and go on. Only the pack's own errors are known to hold no secret."""
        try:
            yield
        except Exception as error:
            kind = type(error).__name__
            self._tell(kind, str(error) if isinstance(error, OnrecordError) else f"A step failed with {kind}.")

    def _latest(self, queue: Hashable) -> asyncio.Task[None] | None:
        job = self._last.get(queue)
        return job if job and not job.done() and job.get_loop() is asyncio.get_running_loop() else None

    async def _run(self, before: asyncio.Task[None] | None, job: Job) -> None:
        if before:
            await asyncio.wait([before])
        with self.forgiving():
            await job()

    def _ended(self, queue: Hashable, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        self._overdue.discard(job)
        if self._last.get(queue) is job:
            del self._last[queue]

    def _tell(self, kind: str, cause: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            logger.warning("onrecord is only watching, so the run went on, and the record may have gaps. %s", cause)
