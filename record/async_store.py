"""A store as an event loop uses it."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from .database import base
from .errors import StoreError
from .pools import Pool
from .store import Store

T = TypeVar("T")


class AsyncStore:
    """Each database has its own threads, so that one that hangs holds up nothing else, and writers no reader."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._readers, self._writers = _pools_of(store.location)

    async def read(self, work: Callable[[Store], T]) -> T:
        return await self._readers.run(self._in_time, work, time.monotonic())

    async def write(self, work: Callable[[Store], T]) -> T:
        return await self._writers.run(self._in_time, work, time.monotonic())

    def _in_time(self, work: Callable[[Store], T], queued: float) -> T:
        with base.waiting_since(queued):
            if not base.patience():
                raise StoreError(
                    f"The record at {self._store.location} did not answer within {base.TIMEOUT_SECONDS:g} s. "
                    "End whatever holds it locked, or check the load on the database."
                )
            return work(self._store)


@lru_cache(maxsize=32)
def _pools_of(_location: str) -> tuple[Pool, Pool]:
    return Pool("read", base.CONNECTIONS // 2), Pool("write", base.CONNECTIONS - base.CONNECTIONS // 2)
