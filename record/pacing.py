"""Lets long work share the interpreter with the host's other requests.

Python runs one thread at a time. A busy one keeps the interpreter for 5 ms whenever the loop touches a socket, which
makes every other request many times slower. So a long loop in a thread calls `give_way`, and one on the event loop
goes through `in_slices`.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_HEAD_START = 0.01
_SLICE, _LOOP_SLICE = 0.001, 0.003
_REST = 4
"""How many times its own slice the work rests while the host is busy."""


class _Pace(threading.local):
    due = float("inf")
    own_cpu = host_cpu = 0.0


_pace = _Pace()
_paced_cpu = 0.0
"""The CPU time of all paced work, so that one such thread does not take another for the host."""


@contextmanager
def paced() -> Iterator[None]:
    """In this block `give_way` takes effect. Elsewhere, as on the loop itself or in a command, it does nothing."""
    _begin_slice(_HEAD_START)
    try:
        yield
    finally:
        _pace.due = float("inf")


def give_way() -> None:
    """Call this at least once in each millisecond of long work. It is cheap unless a pause is due."""
    global _paced_cpu
    if time.perf_counter() >= _pace.due:
        spent = time.thread_time() - _pace.own_cpu
        _paced_cpu += spent
        host_is_busy = time.process_time() - _paced_cpu - _pace.host_cpu > _SLICE / 10
        _begin_slice(0)
        time.sleep(_REST * min(spent, _HEAD_START) if host_is_busy else 0)
        _pace.due = time.perf_counter() + _SLICE


def giving_way(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        give_way()
        yield item


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, with a turn for the loop's other tasks whenever work on them has taken a few milliseconds."""
    due = time.perf_counter() + _LOOP_SLICE
    for item in items:
        if time.perf_counter() >= due:
            await asyncio.sleep(0)
            due = time.perf_counter() + _LOOP_SLICE
        yield item


def _begin_slice(length: float) -> None:
    _pace.own_cpu, _pace.host_cpu = time.thread_time(), time.process_time() - _paced_cpu
    _pace.due = time.perf_counter() + length
