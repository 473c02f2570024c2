"""A request about to be made, as compaction sees it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ..audit.model import TextModel
from ..record.findings import TracedNumber
from ..record.log import ConversationLog
from ..record.messages import ToolSpec
from ..record.text import digest_of
from .history import History


@dataclass(frozen=True, kw_only=True)
class PendingRequest:
    """`fixed_tokens` is the size of all in it that is not history."""

    log: ConversationLog
    thread: str
    history: History
    instructions: str
    tools: Sequence[ToolSpec]
    fixed_tokens: int
    model: TextModel
    trace: Callable[[str], Awaitable[Sequence[TracedNumber]]]

    @property
    def ledger_digest(self) -> str:
        ledger = self.log.state.ledger
        closed = (f"{call_id}:{approval.status}" for call_id, approval in ledger.approvals.items())
        return digest_of(*ledger.in_words(), *closed)
