"""Traces a text's numbers to a conversation's record, off the event loop. The record is indexed only on need."""

import threading
from collections.abc import Awaitable, Callable, Sequence

from ...audit.numbers import trace_numbers
from ...audit.numbers.check import has_numbers
from ...record.findings import TracedNumber
from ...record.log import ConversationLog
from ...record.messages import Message
from ...record.pools import LONG_WORK, is_long, pool_for
from .settings import GroundingSettings

Trace = Callable[[str], Awaitable[tuple[TracedNumber, ...]]]


class _Evidence:
    def __init__(self, settings: GroundingSettings) -> None:
        self._settings = settings
        self._index = settings.new_index()
        self.fed = 0
        self._guard = threading.Lock()  # The thread of a cancelled run may still be at work.

    @property
    def estimated_bytes(self) -> int:
        return self._index.estimated_bytes

    def is_needed_for(self, text: str, ignore_fields: Sequence[str]) -> bool:
        return has_numbers(text, self._index, ignore_fields)

    def trace(
        self, text: str, ignore_fields: Sequence[str], messages: Sequence[Message], count: int, ledger: Sequence[str]
    ) -> tuple[TracedNumber, ...]:
        with self._guard:
            try:
                if self.fed < count and self.is_needed_for(text, ignore_fields):
                    for message in messages[self.fed : count]:
                        self._index.add(message)
                        self.fed += 1
                self._index.add_permissions(ledger)
                return trace_numbers(text, self._index, ignore_fields=ignore_fields)
            except BaseException:  # A check fills the index too, and a half-filled one would give wrong verdicts.
                self._index, self.fed = self._settings.new_index(), 0
                raise


async def trace_in(
    log: ConversationLog, settings: GroundingSettings, text: str, *, ignore_fields: Sequence[str] = ()
) -> tuple[TracedNumber, ...]:
    """The numbers of a text, traced to everything logged so far, including what compaction has hidden."""
    async with log.lock("evidence"):
        state, pool = log.state, pool_for(len(text))
        key = (settings.untrusted_tools, settings.calculators, settings.locale)
        evidence = state.index_for(_Evidence, key, lambda: _Evidence(settings))
        messages, count = state.messages, len(state.messages)
        if is_long(messages[evidence.fed :]) and await pool.run(evidence.is_needed_for, text, ignore_fields):
            pool = LONG_WORK
        ledger = state.ledger.in_words() if state.ledger.is_configured else ()
        return await pool.run(evidence.trace, text, ignore_fields, messages, count, ledger)
