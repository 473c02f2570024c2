"""Keeps recent conversations in memory, within a number of them and a number of bytes."""

import logging
import threading
from typing import Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

logger = logging.getLogger("onrecord")

CACHED_CONVERSATIONS = CACHED_MEGABYTES = 256


class Weighed(Protocol):
    @property
    def estimated_bytes(self) -> int: ...


Kept = TypeVar("Kept", bound=Weighed)


class Cache(Generic[Kept]):
    """A value that has left the cache is still found while a run uses it, so that runs share its locks."""

    def __init__(self, count: int, megabytes: int) -> None:
        self._megabytes = megabytes
        # Each weighs at least one share, so that one limit bounds their number too.
        share = max(1, megabytes * 10**6 // count)
        self._recent = LRUCache[str, Kept](share * count, lambda value: max(share, value.estimated_bytes))
        self._in_use = WeakValueDictionary[str, Kept]()
        self._latest: Kept | None = None
        """Kept whatever its size, for a process that has one conversation only."""
        self._has_warned = False
        self._guard = threading.Lock()

    def get(self, key: str) -> Kept | None:
        with self._guard:
            return self._in_use.get(key)

    def keep(self, key: str, value: Kept) -> None:
        """Weigh a value afresh, as the one most recently used. One that is too large drives no other out."""
        with self._guard:
            self._in_use[key] = self._latest = value
            try:
                self._recent[key] = value
                return
            except ValueError:
                self._recent.pop(key, None)
            has_warned, self._has_warned = self._has_warned, True
        if not has_warned:
            logger.warning(
                "One conversation takes more than cached_megabytes = %d, so it is read from the record again whenever "
                "another has run. Raise that setting under [record].",
                self._megabytes,
            )
