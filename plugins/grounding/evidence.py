"""Keeps a conversation's index of evidence up to date with its record."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from ...audit.numbers import EvidenceIndex
from ...record.log import ConversationLog
from ...record.messages import Message
from .settings import GroundingSettings

# More new evidence than this is indexed in a worker thread, to keep the event loop responsive.
_INLINE_CHARACTERS = 50_000


@dataclass
class _FedIndex:
    index: EvidenceIndex
    fed: int = 0

    def feed(self, messages: Sequence[Message]) -> None:
        for message in messages:
            self.index.add(message)
            self.fed += 1


async def evidence_of(log: ConversationLog, settings: GroundingSettings) -> EvidenceIndex:
    """The index of everything logged so far, including what compaction has hidden."""
    async with log.lock("evidence"):
        state = log.state
        key = (EvidenceIndex, settings.untrusted_tools, settings.calculators, settings.locale)
        # Taken out while it is fed: if this task is cancelled, a half-fed index is dropped and not reused.
        fed: _FedIndex = state.derived.pop(key, None) or _FedIndex(settings.new_index())
        new = state.messages[fed.fed :]
        if sum(len(m.text) + sum(len(result.text) for result in m.results) for m in new) > _INLINE_CHARACTERS:
            await asyncio.to_thread(fed.feed, new)
        else:
            fed.feed(new)
        state.derived[key] = fed
        return fed.index
