"""Follows one agent's history, and works out who wrote each message and which the record has not seen yet."""

import logging
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cache

from ...compaction.history import History
from ...record.events import MessageLogged
from ...record.log import ConversationState
from ...record.messages import MARK, Message, Origin, Role, ToolResult
from ...record.pacing import in_slices
from ...record.text import digest_of

_BYTES_PER_MESSAGE, _BYTES_PER_TOKEN = 1000, 2


def keyed_parts(message: Message, follows: str = "") -> Iterator[tuple[str, Message]]:
    """A message as the record keeps it, each tool result apart, with the keys by which it is known again."""
    for part in _parts_of(message):
        if part.results:
            yield digest_of("tool", part.results[0].call_id, part.results[0].text), part
        else:
            # A user's "yes" is a new event after each new question, so its key includes what it follows.
            context = follows if part.role == "user" else ""
            yield digest_of(part.role, part.text, context, *(call.id for call in part.calls)), part


def as_events(messages: Iterable[Message], thread: str) -> list[MessageLogged]:
    parts = (part for message in messages for part in keyed_parts(message))
    return [MessageLogged(key=key, message=message, thread=thread) for key, message in parts]


def _parts_of(message: Message) -> Iterator[Message]:
    if message.text or message.calls or (message.attachments and message.role == "user"):
        yield replace(message, results=()) if message.results else message
    for result in message.results:
        alone = message.role == "tool" and len(message.results) == 1 and not message.text
        yield message if alone else Message("tool", results=(result,))


def with_origin(result: ToolResult, *, from_agent: bool) -> ToolResult:
    if result.origin is None and result.text.startswith(MARK):
        return replace(result, origin="pack")
    return replace(result, origin="agent") if result.origin is None and from_agent else result


class Thread:
    """One agent's history within a conversation. `in_tool` says that an agent, not a person, gives it its tasks."""

    def __init__(self, name: str, *, in_tool: bool) -> None:
        self.name = name
        self.history = History()
        self._in_tool = in_tool
        self._fingerprints: list[object] = []
        self._parts: list[tuple[tuple[str, Origin | None, int, Role], ...]] = []
        """For each part of each message: its key and origin, how often those have come so far, and its role."""
        self._occurrences: Counter[tuple[str, Origin | None]] = Counter()
        self._said: Counter[str] = Counter()
        self._times_said: list[int] = []
        """For each message, how often the user's role has had its text so far; 0 in any other role."""
        self._logged = 0
        self._logged_in: ConversationState | None = None

    @property
    def estimated_bytes(self) -> int:
        return _BYTES_PER_MESSAGE * len(self.history) + _BYTES_PER_TOKEN * self.history.tokens_from(0)

    async def follow(
        self,
        fingerprints: list[object],
        read: Callable[[int], Message],
        state: ConversationState,
        agents: Container[str],
    ) -> None:
        """Catch up with the host's messages, translating only those that are new or changed."""
        known = self._fingerprints
        same = len(known)
        if fingerprints[:same] != known:
            pairs = enumerate(zip(known, fingerprints, strict=False))
            same = next((index for index, (old, new) in pairs if old != new), len(fingerprints))
        while len(known) > same:
            known.pop()
            if self._times_said.pop():
                self._said[self.history.messages[-1].text] -= 1
            self.history.pop()
            self._occurrences.subtract((key, origin) for key, origin, _, _ in self._parts.pop())
        self._logged = min(self._logged, same)
        new = [read(index) async for index in in_slices(range(same, len(fingerprints)))]
        last_reply = max((at for at, message in enumerate(new) if message.role == "assistant"), default=-1)
        async for at, message in in_slices(enumerate(new)):
            is_agents = self._is_agents(message, state, answered=at < last_reply)
            self._append(replace(message, origin="agent") if is_agents else message, agents)
            known.append(fingerprints[same + at])

    def unchecked(self, state: ConversationState) -> range:
        """The messages that have not yet been held against this state."""
        return range(self._logged if self._logged_in is state else 0, len(self._parts))

    def unlogged(self, state: ConversationState, indexes: range) -> list[MessageLogged]:
        """Events for those of the messages that `state` lacks."""
        messages = self.history.messages
        return [
            MessageLogged(key=key, message=part, thread=self.name)
            for index in indexes
            for (key, origin, nth, role), part in zip(self._parts[index], _parts_of(messages[index]), strict=True)
            if nth > state.logged[key, origin] and not (role == "user" and self._has_moved(index, state))
        ]

    def mark_logged(self, state: ConversationState, count: int) -> None:
        self._logged, self._logged_in = count, state

    def _has_moved(self, index: int, state: ConversationState) -> bool:
        """Whether a user's message is on record, with its reply, behind another message than it follows now.

        Two requests at once both follow the last reply, and the host then stores one behind the other.
        """
        if self._times_said[index] > state.said[self.name, self.history.messages[index].text]:
            return False
        later = (each for at in range(index + 1, len(self._parts)) for each in self._parts[at])
        replies = (nth <= state.logged[key, origin] for key, origin, nth, role in later if role == "assistant")
        return next(replies, False)

    @property
    def _last_key(self) -> str:
        return self._parts[-1][-1][0] if self._parts and self._parts[-1] else ""

    def _is_agents(self, message: Message, state: ConversationState, *, answered: bool) -> bool:
        """Whether an agent wrote the next message, although it is in the user's role.

        A new message is from whoever started this run. An answered one is from whoever the record says wrote it at
        this place. Its words decide only if it has moved, as when a sub-agent's history is merged into its caller's.
        """
        if message.role != "user" or message.origin is not None:
            return False
        if answered and any(state.logged[key, None] for key, _ in keyed_parts(message, self._last_key)):
            return False
        is_relayed_reply = state.repliers.get(message.text) not in (None, self.name)
        return self._in_tool or is_relayed_reply or (answered and message.text in state.briefings)

    def _append(self, message: Message, agents: Container[str]) -> None:
        if message.origin == "summary" and not message.text.startswith(MARK):
            _warn_of_foreign_summary()
        self.history.append(message)
        message = self.history.messages[-1]
        results = tuple(with_origin(result, from_agent=result.name in agents) for result in message.results)
        if results != message.results:
            message = self.history.messages[-1] = replace(message, results=results)
        if message.role == "user":
            self._said[message.text] += 1
        self._times_said.append(self._said[message.text] if message.role == "user" else 0)
        parts = []
        for key, part in keyed_parts(message, self._last_key):
            self._occurrences[key, part.origin] += 1
            parts.append((key, part.origin, self._occurrences[key, part.origin], part.role))
        self._parts.append(tuple(parts))


@cache
def _warn_of_foreign_summary() -> None:
    logging.getLogger("onrecord").warning(
        "The history holds a summary that the framework wrote, which reaches the model unaudited. "
        "Take the reducer or compaction provider off the agent, and pass its strategy to use_compaction."
    )
