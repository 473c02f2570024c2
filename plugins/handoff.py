"""What an agent leaves for its successor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from ..compaction.history import History
from ..record.events import Compacted
from ..record.findings import Summary
from .host import Codec, Native


@dataclass(frozen=True)
class Handoff(Generic[Native]):
    """An audited summary and the stated rules. Start the successor's history with `messages`."""

    messages: list[Native]
    summary: Summary | None
    """None if no usable summary could be written; `problems` then says why."""
    rules: str
    problems: tuple[str, ...]

    @property
    def text(self) -> str:
        """The same notes as one text, for a successor outside this framework."""
        return "\n\n".join(filter(None, (self.summary.delivered if self.summary else "", self.rules)))

    @classmethod
    def of(
        cls, event: Compacted, earlier: Sequence[Compacted], history: History, codec: Codec[Native]
    ) -> "Handoff[Native]":
        summaries = (past.summary for past in reversed(earlier) if past.summary)
        summary = next((summary for summary in summaries if summary.delivered_id == event.summary_id), None)
        inherited = [message for message in history.messages if message.origin == "pack" and message.text]
        notes = [entry.message for entry in event.view if entry.kind == "note" and entry.message]
        ordered = sorted([*inherited, *notes], key=lambda message: message.origin == "pack")
        rules = "\n".join(message.text for message in ordered if message.origin == "pack")
        return cls([codec.write(message) for message in ordered], summary, rules, event.problems)
