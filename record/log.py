"""The record as a running agent uses it: asynchronous, cached, and safe to share between workers."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from cachetools import LRUCache

from .errors import StoreError
from .events import ApprovalAnswered, Compacted, Entry, Event, GateDecided, MessageLogged, ModelCalled, WindowLearned
from .messages import Message, Origin
from .permissions.labels import Labels
from .permissions.ledger import LedgerState, resumed_id
from .permissions.starts import Starts
from .store import Conflict, Head, Store

_MAX_CONFLICTS = 1000
_MAX_CACHED_EVENTS = 200_000
_SHORT_REPLY = 15


class ConversationState:
    """What the events so far add up to."""

    def __init__(self) -> None:
        self.head = Head()
        self.ledger = LedgerState()
        self.messages: list[Message] = []
        self.logged: Counter[tuple[str, Origin | None]] = Counter()
        """How often each message has been logged, by its key and origin."""
        self.call_ids: set[str] = set()
        self.briefings: set[str] = set()
        """What agents wrote in the user's role."""
        self.repliers: dict[str, str | None] = {}
        """The thread that first wrote each text, or None if the user did. A person may type a short one by chance."""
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
        """Indexes that other layers build on this state, so that they are dropped with it."""

    def request_id(self, call_id: str) -> str:
        return self.asked[call_id][0][:12]

    def apply(self, entry: Entry) -> None:
        self.head = Head(entry.sequence, entry.hash)
        event = entry.event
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
    """One conversation's events. All storage runs in worker threads."""

    def __init__(self, store: Store, conversation: str) -> None:
        self.id = conversation
        self.state = ConversationState()
        self.loop: asyncio.AbstractEventLoop | None = None
        self._store = store
        self._locks: dict[str, asyncio.Lock] = {}

    def lock(self, purpose: str) -> asyncio.Lock:
        """A lock that this conversation's tasks in this process share."""
        return self._locks.setdefault(purpose, asyncio.Lock())

    def move_to(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._locks = {}

    async def commit(self, decide: Callable[[ConversationState], Sequence[Event]]) -> Sequence[Event]:
        """Log what `decide` makes of the current state, atomically across workers.

        If another worker wrote first, `decide` is called again on the newer state, so it must change nothing.
        """
        async with self.lock("commit"):
            for _ in range(_MAX_CONFLICTS):
                events = decide(self.state)
                if not events:
                    if not await self._catch_up():
                        return events
                    continue
                try:
                    entries = await asyncio.to_thread(self._store.append, self.id, events, self.state.head)
                except Conflict:
                    await self._catch_up()
                    uses = (e for e in events if isinstance(e, GateDecided))
                    await self.count_shared({(e.grant_id, e.shared_use.holder) for e in uses if e.shared_use})
                    continue
                for entry in entries:
                    self.state.apply(entry)
                return events
        raise StoreError(
            f"Other workers wrote to this conversation ahead of {_MAX_CONFLICTS} attempts in a row. "
            "Give unrelated runs their own conversation ids."
        )

    async def append(self, *events: Event) -> None:
        await self.commit(lambda _: events)

    async def count_shared(self, keys: Collection[tuple[str, str]]) -> None:
        """Bring these of the ledger's `shared_uses` up to date."""
        if keys:
            counts = await asyncio.to_thread(self._store.shared_uses, keys)
            self.state.ledger.shared_uses.update(counts)

    async def refresh(self) -> ConversationState:
        """The state, with whatever other workers have logged."""
        async with self.lock("commit"):
            await self._catch_up()
        return self.state

    async def _catch_up(self) -> bool:
        try:
            entries = await asyncio.to_thread(self._store.read, self.id, self.state.head)
        except Conflict:  # The conversation was forgotten.
            self.state = ConversationState()
            await self._catch_up()
            return True
        for entry in entries:
            self.state.apply(entry)
        return bool(entries)


class Record:
    """A store and a bounded cache of its conversations. One that leaves the cache is read again when next used."""

    def __init__(self, store: Store, *, cached_conversations: int = 256) -> None:
        self.store = store
        # A conversation weighs its events, but at least one share, so that one limit bounds their number too.
        share = max(1, _MAX_CACHED_EVENTS // cached_conversations)
        limit = share * cached_conversations
        self._logs = LRUCache[str, ConversationLog](limit, lambda log: min(limit, max(share, log.state.head.sequence)))
        self._guard = threading.Lock()

    def known(self, conversation: str) -> ConversationState | None:
        """What this process has in memory of a conversation."""
        with self._guard:
            log = self._logs.get(conversation)
        return log.state if log else None

    def open(self, conversation: str) -> ConversationLog:
        loop = asyncio.get_running_loop()
        with self._guard:
            log = self._logs.get(conversation)
            # A log's locks belong to one event loop, so a loop in another thread gets a log of its own.
            if log is None or (log.loop is not loop and log.loop is not None and log.loop.is_running()):
                log = ConversationLog(self.store, conversation)
            if log.loop is not loop:
                log.move_to(loop)
            self._logs[conversation] = log
            return log
