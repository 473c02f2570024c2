"""The pack's own threads. Nothing of ours waits in asyncio's default pool, which the host needs for DNS and tools."""

import asyncio
import contextvars
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import ParamSpec, TypeVar

from .messages import Message
from .pacing import paced

P = ParamSpec("P")
T = TypeVar("T")

LONG_TEXT = 20_000
"""Work on more characters than this must not stand in the way of short work."""


class Pool:
    """At most `threads` threads, started on need. A forked process starts its own."""

    def __init__(self, name: str, threads: int) -> None:
        self._name, self._threads = name, threads
        self._executors: dict[int, ThreadPoolExecutor] = {}

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """If the caller is cancelled, work that has begun still runs to its end."""

        def job() -> T:
            with paced():
                return work(*args, **kwargs)

        if (executor := self._executors.get(os.getpid())) is None:
            executor = ThreadPoolExecutor(self._threads, f"onrecord-{self._name}")
            executor = self._executors.setdefault(os.getpid(), executor)
        return await asyncio.get_running_loop().run_in_executor(executor, contextvars.copy_context().run, job)


SHORT_WORK = Pool("short", 8)
LONG_WORK = Pool("long", 4)


def is_long(messages: Iterable[Message]) -> bool:
    sizes = (
        len(m.text) + sum(len(call.arguments) for call in m.calls) + sum(len(result.text) for result in m.results)
        for m in messages
    )
    return any(size > LONG_TEXT for size in accumulate(sizes))


def pool_for(characters: int) -> Pool:
    return LONG_WORK if characters > LONG_TEXT else SHORT_WORK
