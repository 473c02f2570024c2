"""Follows the host's history, and works out which of it the record has not seen yet."""

import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ..compaction.auditor import PolicyIndex
from ..compaction.history import History
from ..record.events import Event, GateDecided, MessageLogged
from ..record.ledger import LedgerState
from ..record.log import ConversationState
from ..record.messages import MARK, Message, ToolResult, digest_of, name_forms

_CACHED_THREADS = 16


def keyed_parts(message: Message, follows: str = "") -> Iterator[tuple[str, Message]]:
    """A message as the record keeps it, each tool result apart, with the keys by which it is known again."""
    if message.text or message.calls or (message.attachments and message.role == "user"):
        # A user's "yes" is a new event after each new question, so its key includes what it follows.
        context = follows if message.role == "user" else ""
        key = digest_of(message.role, message.text, context, *(call.id for call in message.calls))
        yield key, replace(message, results=()) if message.results else message
    for result in message.results:
        alone = message.role == "tool" and len(message.results) == 1 and not message.text
        yield digest_of("tool", result.call_id, result.text), message if alone else Message("tool", results=(result,))


def with_origin(result: ToolResult, *, from_agent: bool) -> ToolResult:
    if result.origin is None and result.text.startswith(MARK):
        return replace(result, origin="pack")
    return replace(result, origin="agent") if result.origin is None and from_agent else result


class Thread:
    """One agent's history within a conversation."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.history = History()
        self.policy = PolicyIndex()
        self._fingerprints: list[object] = []
        self._parts: list[tuple[tuple[str, int, Message], ...]] = []
        self._occurrences: Counter[str] = Counter()
        self._logged = 0
        self._logged_in: ConversationState | None = None

    @staticmethod
    def of(state: ConversationState, name: str) -> "Thread":
        threads: OrderedDict[str, Thread] = state.derived.setdefault(Thread, OrderedDict())
        threads[name] = thread = threads.pop(name, None) or Thread(name)
        if len(threads) > _CACHED_THREADS:
            threads.popitem(last=False)
        return thread

    def follow(self, fingerprints: list[object], read: Callable[[int], Message], agent_tools: frozenset[str]) -> None:
        """Catch up with the host's messages, translating only those that are new or changed."""
        known = self._fingerprints
        same = len(known)
        if fingerprints[:same] != known:
            pairs = enumerate(zip(known, fingerprints, strict=False))
            same = next((index for index, (old, new) in pairs if old != new), len(fingerprints))
        while len(known) > same:
            known.pop()
            self.history.pop()
            self._occurrences.subtract(key for key, _, _ in self._parts.pop())
        self._logged = min(self._logged, same)
        for index in range(same, len(fingerprints)):
            self._append(read(index), agent_tools)
            known.append(fingerprints[index])

    def unlogged(self, state: ConversationState, ledger: LedgerState) -> list[Event]:
        """Events for the messages that `state` lacks."""
        start = self._logged if self._logged_in is state else 0
        missing = [(key, m) for parts in self._parts[start:] for key, nth, m in parts if nth > state.logged[key]]
        events: list[Event] = [MessageLogged(key=key, message=message, thread=self.name) for key, message in missing]
        return [*events, *_grants_used_earlier([message for _, message in missing], state, ledger)]

    def mark_logged(self, state: ConversationState) -> None:
        self._logged, self._logged_in = len(self._parts), state

    def _append(self, message: Message, agent_tools: frozenset[str]) -> None:
        if message.origin == "summary" and not message.text.startswith(MARK):
            _warn_of_foreign_summary()
        self.history.append(message)
        message = self.history.messages[-1]
        if message.results:
            results = tuple(with_origin(result, from_agent=result.name in agent_tools) for result in message.results)
            if results != message.results:
                message = self.history.messages[-1] = replace(message, results=results)
        follows = self._parts[-1][-1][0] if self._parts and self._parts[-1] else ""
        parts = []
        for key, part in keyed_parts(message, follows):
            self._occurrences[key] += 1
            parts.append((key, self._occurrences[key], part))
        self._parts.append(tuple(parts))


@cache
def _warn_of_foreign_summary() -> None:
    logging.getLogger("onrecord").warning(
        "The history holds a summary that the framework wrote, which reaches the model unaudited. "
        "Take the reducer or compaction provider off the agent, and pass its strategy to use_compaction."
    )


def unlogged_once(messages: Iterable[Message], state: ConversationState, thread: str) -> list[Event]:
    """Events for instructions and injected messages, which come again with every call."""
    parts = dict(part for message in messages for part in keyed_parts(message))
    return [MessageLogged(key=key, message=m, thread=thread) for key, m in parts.items() if not state.logged[key]]


def _grants_used_earlier(messages: Sequence[Message], state: ConversationState, ledger: LedgerState) -> list[Event]:
    """A call that ran before the pack saw this history has still used its grant."""
    if not any(grant.uses_left for grant in ledger.grants()):
        return []
    ran = {result.call_id for message in messages for result in message.results if result.origin != "pack"}
    ledger = ledger.fork()
    events: list[Event] = []
    for call in (call for message in messages for call in message.calls):
        if call.id in ran and call.id not in state.call_ids:
            decision = ledger.decide(name_forms(call.name), call.parsed_arguments())
            if decision.grant_id:
                reason = "Ran before this history was taken in."
                events.append(GateDecided(call=call, effect="allow", reason=reason, grant_id=decision.grant_id))
                ledger.apply(events[-1])
    return events
