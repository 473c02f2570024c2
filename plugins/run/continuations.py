"""Recognises the next turn of a conversation that the host gave no id."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from cachetools import FIFOCache

from ...record.messages import Message

_AWAITED_CONVERSATIONS = 2048


class Continuations:
    """Maps "this history, then this reply" to the conversation in which it happened.

    Each entry can be claimed once. So two conversations that begin alike, or two branches of one, never end up
    sharing a record: whichever comes second starts its own.
    """

    def __init__(self) -> None:
        self._expected = FIFOCache[str, int](_AWAITED_CONVERSATIONS)
        self._guard = threading.Lock()

    def expect(self, conversation: str, fingerprints: Sequence[object], reply: Sequence[Message]) -> None:
        key = _key(fingerprints, reply)
        with self._guard:
            self._expected[conversation] = key

    def claim(self, fingerprints: Sequence[object], read: Callable[[int], Message]) -> str | None:
        """The conversation in which this history got its last reply, if that is known."""
        reply: list[Message] = []
        start = len(fingerprints)
        while start and ((message := read(start - 1)).role == "assistant" or not reply):
            reply[:0] = [message] if message.role == "assistant" else []
            start -= 1
        # A streaming Semantic Kernel agent stores its answer behind the text that it wrote beside its calls.
        earlier = takewhile(lambda message: message.role != "user", map(read, reversed(range(start))))
        aside = "".join(reversed([message.text for message in earlier if message.role == "assistant"]))
        bare = [replace(message, text=message.text.removeprefix(aside)) for message in reply]
        keys = [_key(fingerprints[:start], form) for form in ((reply, bare) if aside else (reply,))]
        with self._guard:
            matching = (known for key in keys for known, expected in self._expected.items() if expected == key)
            if conversation := next(matching, None) if reply else None:
                del self._expected[conversation]
            return conversation


def _key(fingerprints: Sequence[object], reply: Sequence[Message]) -> int:
    calls = tuple(call.id for message in reply for call in message.calls)
    text = "".join(message.text for message in reply)
    try:
        return hash((tuple(fingerprints), text, calls))
    except TypeError:  # Some clients keep a call's arguments as a dict.
        return hash((repr(list(fingerprints)), text, calls))
