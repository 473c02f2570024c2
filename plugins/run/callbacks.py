"""Calls the host's `on_event` callbacks, so that one that fails or hangs harms neither a run nor another callback."""

import asyncio
import inspect
import os
import queue
import threading
import time
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from .guard_events import GuardEvent
from .warnings import Warnings

OnEvent = Callable[[GuardEvent], Any]

_MOST_WAITING = 10_000
_ASYNC_SECONDS = 30.0
_GRACE_SECONDS = 0.025
_IDLE_SECONDS = 5.0


class Subscriber:
    """An async callback runs in a task. Any other runs in a thread of its own, and gets the events in order."""

    _has_thread: bool

    def __init__(self, callback: OnEvent) -> None:
        self._callback = callback
        self._warnings = Warnings()
        self._is_slow = False
        self._start_afresh()
        _subscribers.add(self)

    def send(self, event: GuardEvent) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            self._tell(f"is {_MOST_WAITING:,} events behind, so further ones are dropped")
            return
        done: Future[None] = Future()
        self._waiting.add(done)
        done.add_done_callback(partial(self._ended, time.monotonic()))
        loop = asyncio.get_running_loop()
        if inspect.iscoroutinefunction(self._callback):
            self._call(event, loop, done)
            return
        with self._guard:
            self._events.put((event, loop, done))
            if not self._has_thread:
                self._has_thread = True
                threading.Thread(target=self._work, name="onrecord-on-event", daemon=True).start()

    async def catch_up(self) -> None:
        """Give a quick callback the time to finish, so that it has heard of a run by the run's end."""
        if not self._is_slow and (waiting := list(self._waiting)):
            self._is_slow = bool((await asyncio.wait([*map(asyncio.wrap_future, waiting)], timeout=_GRACE_SECONDS))[1])

    def _ended(self, sent: float, done: Future[None]) -> None:
        self._waiting.discard(done)
        self._is_slow = time.monotonic() - sent > _GRACE_SECONDS

    def _start_afresh(self) -> None:
        self._waiting: set[Future[None]] = set()
        self._tasks: set[Future[None]] = set()
        self._events = queue.SimpleQueue[tuple[GuardEvent, asyncio.AbstractEventLoop, Future[None]]]()
        self._guard = threading.Lock()
        self._has_thread = False

    def _work(self) -> None:
        while True:
            try:
                self._call(*self._events.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                with self._guard:
                    if self._events.empty():
                        self._has_thread = False
                        return

    def _call(self, event: GuardEvent, loop: asyncio.AbstractEventLoop, done: Future[None]) -> None:
        try:
            if inspect.isawaitable(result := self._callback(event)):
                self._tasks.add(task := asyncio.run_coroutine_threadsafe(self._awaited(result), loop))
                task.add_done_callback(self._tasks.discard)
                task.add_done_callback(lambda _: done.set_result(None))
                return
        except BaseException as error:  # Even `sys.exit()` must not end the thread, or the run.
            self._tell(f"failed with {type(error).__name__}")
        done.set_result(None)

    async def _awaited(self, result: Awaitable[Any]) -> None:
        try:
            await asyncio.wait_for(result, _ASYNC_SECONDS)
        except Exception as error:
            self._tell(f"failed with {type(error).__name__}")

    def _tell(self, what: str) -> None:
        name = getattr(self._callback, "__qualname__", type(self._callback).__name__)
        self._warnings.once(f"The on_event callback {name} {what}. Runs go on.")


_subscribers = weakref.WeakSet[Subscriber]()


def _after_fork() -> None:
    for subscriber in list(_subscribers):
        subscriber._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
