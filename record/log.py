"""The record as a running agent uses it: asynchronous, cached, and safe to share between workers."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Iterable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, TypeVar

from .async_store import AsyncStore
from .cache import CACHED_CONVERSATIONS, CACHED_MEGABYTES, Cache, Weighed
from .database import base
from .errors import StoreError
from .events import ApprovalAnswered, Compacted, Entry, Event, GateDecided, MessageLogged, ModelCalled, WindowLearned
from .messages import Message, Origin
from .pacing import in_slices
from .permissions.labels import Labels
from .permissions.ledger import LedgerState, resumed_id
from .permissions.starts import Starts
from .store import Conflict, Head, Store

_MAX_CONFLICTS = 1000
_BYTES_PER_EVENT = 500
_KEPT_WHOLE = (MessageLogged, Compacted, GateDecided)
_INDEXES_OF_A_KIND = 16
_SHORT_REPLY = 15

Index = TypeVar("Index", bound=Weighed)


class ConversationState:
    """What the events so far add up to."""

    def __init__(self) -> None:
        self.head = Head()
        self.ledger = LedgerState()
        self.messages: list[Message] = []
        self.logged: Counter[tuple[str, Origin | None]] = Counter()
        """How often each message has been logged, by its key and origin."""
        self.said: Counter[tuple[str, str]] = Counter()
        """How often each text has been logged in the user's role, by thread."""
        self.call_ids: set[str] = set()
        self.briefings: set[str] = set()
        """What agents wrote in the user's role."""
        self.repliers: dict[str, str | None] = {}
        """The thread that first wrote each text, or None for the user. Short texts match by chance, so are left out."""
        self.compactions: list[Compacted] = []
        self.measured: dict[str, ModelCalled] = {}
        """Each thread's latest request whose size the service reported."""
        self.windows: dict[str, WindowLearned] = {}
        self.rulings: dict[str, list[GateDecided | ApprovalAnswered]] = {}
        """What the gate and people decided about each call id, unless the rules simply allowed it."""
        self.asked: dict[str, tuple[str, datetime, Labels]] = {}
        """For each call id's latest approval request: its event's hash, its time, and the labels by then."""
        self.starts = Starts()
        self.refused: dict[tuple[str, str], int] = {}
        """For each tool and arguments that a person refused, how many messages there were by then."""
        self.derived: dict[Any, Any] = {}
        """What other layers keep with this state, so that it is dropped with it."""
        self._indexes: dict[type, dict[Hashable, Any]] = {}
        self._bytes = 0

    @property
    def estimated_bytes(self) -> int:
        indexes: Iterable[Weighed] = (index for kind in self._indexes.values() for index in kind.values())
        return self._bytes + sum(index.estimated_bytes for index in indexes)

    def index_for(self, kind: type[Index], key: Hashable, make: Callable[[], Index]) -> Index:
        """An index that another layer builds on this state. It counts towards the size, and is dropped with it."""
        indexes = self._indexes.setdefault(kind, {})  # In an `LRUCache`, weighing an index would count as using it.
        index: Index = indexes.pop(key, None) or make()
        indexes[key] = index
        if len(indexes) > _INDEXES_OF_A_KIND:
            del indexes[next(iter(indexes))]
        return index

    def request_id(self, call_id: str) -> str:
        return self.asked[call_id][0][:12]

    def apply(self, entry: Entry) -> None:
        self.head = Head(entry.sequence, entry.hash)
        event = entry.event
        self._bytes += _BYTES_PER_EVENT + entry.size if isinstance(event, _KEPT_WHOLE) else 0
        if isinstance(event, GateDecided) and not event.enforced:
            self.ledger.apply(event)
            return
        if isinstance(event, GateDecided) and event.effect == "allow":
            self.starts.begin(event, entry.time)
        elif isinstance(event, GateDecided) and event.effect == "ask":
            self.asked[event.call.id] = (entry.hash, entry.time, self.ledger.labels)
        elif isinstance(event, ApprovalAnswered) and not event.approved:
            self.refused[event.call.name, event.call.arguments] = len(self.messages)
        match event:
            case MessageLogged(message=message):
                self.starts.see(message)
                self.messages.append(message)
                self.logged[event.key, message.origin] += 1
                self.call_ids.update(call.id for call in message.calls)
                if message.role == "user":
                    self.said[event.thread, message.text] += 1
                if message.origin == "agent":
                    self.briefings.add(message.text)
                elif message.role in ("user", "assistant") and len(message.text) > _SHORT_REPLY:
                    self.repliers.setdefault(message.text, None if message.role == "user" else event.thread)
            case Compacted():
                self.compactions.append(event)
            case ModelCalled() if event.reported_tokens:
                self.measured[event.thread] = event
            case WindowLearned():
                self.windows[event.thread] = event
            case GateDecided(effect="allow", grant_id="", approved=False) if event.call.id not in self.rulings:
                self.ledger.apply(event)
            case GateDecided() | ApprovalAnswered():
                self.rulings.setdefault(event.call.id, []).append(event)
                self.rulings[resumed_id(event.call.id)] = self.rulings[event.call.id]
                self.ledger.apply(event)
            case _:
                self.ledger.apply(event)


class ConversationLog:
    """One conversation's events, for the tasks of one event loop. `grown` is called when it may take more memory."""

    def __init__(self, store: AsyncStore, conversation: str, grown: Callable[["ConversationLog"], None]) -> None:
        self.id = conversation
        self.state = ConversationState()
        self.loop: asyncio.AbstractEventLoop | None = None
        self._store, self._grown = store, grown
        self._locks: dict[str, asyncio.Lock] = {}
        self._stall: StoreError | None = None

    @property
    def estimated_bytes(self) -> int:
        return self.state.estimated_bytes

    @asynccontextmanager
    async def lock(self, purpose: str) -> AsyncIterator[None]:
        """A lock that this conversation's tasks in this process share. The state and its indexes grow only under one.

        If the record times out meanwhile, those who wait fail too, and do not each wait as long again.
        """
        known = self._stall
        async with self._locks.setdefault(purpose, asyncio.Lock()):
            if self._stall is not known:
                raise StoreError(str(self._stall))
            try:
                yield
            finally:
                self._grown(self)

    def move_to(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._locks = {}

    async def commit(self, decide: Callable[[ConversationState], Sequence[Event]]) -> Sequence[Event]:
        """Log what `decide` makes of the current state, atomically across workers.

        If another worker wrote first, `decide` is called again on the newer state, so it must change nothing.
        """
        async with self._using_the_store():
            for _ in range(_MAX_CONFLICTS):
                events = decide(self.state)
                if not events:
                    if not await self._catch_up():
                        return events
                    continue
                try:
                    await self._append(events)
                    return events
                except Conflict:
                    await self._catch_up()
                    uses = (e for e in events if isinstance(e, GateDecided))
                    await self.count_shared({(e.grant_id, e.shared_use.holder) for e in uses if e.shared_use})
        raise StoreError(
            f"Other workers wrote to this conversation ahead of {_MAX_CONFLICTS} attempts in a row. "
            "Give unrelated runs their own conversation ids."
        )

    async def append(self, *events: Event) -> None:
        await self.commit(lambda _: events)

    async def count_shared(self, keys: Collection[tuple[str, str]]) -> None:
        """Bring these of the ledger's `shared_uses` up to date."""
        if keys:
            counts = await self._store.read(lambda store: store.shared_uses(keys))
            self.state.ledger.shared_uses.update(counts)

    async def refresh(self) -> ConversationState:
        """The state, with whatever other workers have logged."""
        async with self._using_the_store():
            await self._catch_up()
        return self.state

    @asynccontextmanager
    async def _using_the_store(self) -> AsyncIterator[None]:
        async with self.lock("commit"):
            began = time.monotonic()
            try:
                yield
            except StoreError as error:
                if time.monotonic() - began > min(base.TIMEOUT_SECONDS, base.RETRY_SECONDS) / 2:
                    self._stall = StoreError(str(error))
                raise

    async def _append(self, events: Sequence[Event]) -> None:
        name, after = self.id, self.state.head
        for entry in await self._store.write(lambda store: store.append(name, events, after)):
            self.state.apply(entry)

    async def _catch_up(self) -> bool:
        name, after = self.id, self.state.head
        try:
            entries = await self._store.read(lambda store: store.read(name, after))
        except Conflict:  # The conversation was forgotten.
            self.state = ConversationState()
            await self._catch_up()
            return True
        async for entry in in_slices(entries):
            self.state.apply(entry)
        return bool(entries)


class Record:
    """A store and a bounded cache of its conversations. One that leaves the cache is read again when next used."""

    def __init__(
        self,
        store: Store,
        *,
        cached_conversations: int = CACHED_CONVERSATIONS,
        cached_megabytes: int = CACHED_MEGABYTES,
    ) -> None:
        self.store = store
        self.async_store = AsyncStore(store)
        self._logs = Cache[ConversationLog](cached_conversations, cached_megabytes)
        self._moving = threading.Lock()

    def known(self, conversation: str) -> ConversationState | None:
        """What this process has in memory of a conversation."""
        log = self._logs.get(conversation)
        return log.state if log else None

    def open(self, conversation: str) -> ConversationLog:
        loop, log = asyncio.get_running_loop(), self._logs.get(conversation)
        with self._moving:
            # A log's locks belong to one event loop, so a loop in another thread gets a log of its own.
            if log is None or (log.loop is not loop and log.loop is not None and log.loop.is_running()):
                log = ConversationLog(self.async_store, conversation, self._weigh)
            if log.loop is not loop:
                log.move_to(loop)
        self._logs.keep(conversation, log)
        return log

    def _weigh(self, log: ConversationLog) -> None:
        if self._logs.get(log.id) is log:
            self._logs.keep(log.id, log)
