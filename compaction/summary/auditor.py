"""Audits a draft summary against the history and the ledger, and decides what of it is delivered."""

import logging
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...audit.model import OUTPUT_TOKENS, TextModel
from ...audit.numbers import failing
from ...audit.numbers.check import SOURCES
from ...audit.policy import PolicyRecord, SummaryAudit, audit_summary, consult_readers
from ...audit.policy.panel import RECORD_TOKENS
from ...audit.policy.repair import GAP
from ...record.events import Compacted
from ...record.findings import Citation, Claim, Summary, TracedNumber
from ...record.messages import Message, ToolSpec
from ...record.pacing import giving_way
from ...record.permissions.ledger import LedgerState
from ...record.permissions.tool_names import is_named, name_forms
from ...record.pools import LONG_WORK, SHORT_WORK, is_long, pool_for
from ..history import History
from ..notes.labels import summary_note
from ..notes.statements import is_users
from .resting import RESTING, is_resting

logger = logging.getLogger("onrecord.compaction")

OnUnsupported = Literal["withhold", "regenerate", "report", "fail"]

# A reader's window also holds its instructions, the planted lines, and a draft of about a quarter of it.
_SPARE, _LEAST_RECORD = 900, 1000
_BYTES_PER_MESSAGE, _BYTES_PER_CHARACTER = 300, 5


class PolicyIndex:
    """The audit's record of one history, fed only when a compaction needs it.

    The agent's instructions are not part of the history, so they go first and every index shifts by one.
    """

    def __init__(self) -> None:
        self.estimated_bytes = 0
        self._record = PolicyRecord()
        self._instructions: str | None = None
        self._fed = 0
        self._digest: str | None = ""

    async def following(self, instructions: str, history: History, user_tools: Sequence[str]) -> PolicyRecord:
        """The record of this history. Only one task may follow or read it at a time."""
        new = history.messages[self._fed :]
        if instructions != self._instructions or history.digest(self._fed) != self._digest:
            self._record, self.estimated_bytes = PolicyRecord(), 0
            new = [Message("system", instructions), *history.messages]
        record, fed, digest = self._record, len(history), history.digest(len(history))

        def feed() -> None:
            for message in giving_way(new):
                record.add(as_dialogue(message, user_tools))

        if new:
            self._instructions = None  # If this task is cancelled, its thread goes on, and the next one starts anew.
            await (LONG_WORK if is_long(new) else SHORT_WORK).run(feed)
            self.estimated_bytes += sum(_BYTES_PER_MESSAGE + _BYTES_PER_CHARACTER * len(m.text) for m in new)
        self._instructions, self._fed, self._digest = instructions, fed, digest
        return record


def as_dialogue(message: Message, user_tools: Sequence[str]) -> Message:
    """A call of a tool that asks the user as the agent's question, and its result as the user's answer."""
    if answers := [result.text for result in message.results if is_users(result, user_tools)]:
        others = tuple(result for result in message.results if not is_users(result, user_tools))
        return Message("user", "\n".join(answers), results=others)
    asking = [call for call in message.calls if is_named(name_forms(call.name), *user_tools)]
    questions = (str(value) for call in asking for value in call.parsed_arguments().values())
    return replace(message, text="\n".join([message.text, *questions]).strip()) if asking else message


def _in_history(index: int | None) -> int | None:
    return index - 1 if index else None


def _cited_in_history(claim: Claim) -> Claim:
    def moved(citation: Citation) -> Citation:
        return replace(citation, message=_in_history(citation.message))

    first_said = moved(claim.first_said) if claim.first_said else None
    return replace(claim, evidence=tuple(map(moved, claim.evidence)), first_said=first_said)


@dataclass(frozen=True)
class Auditor:
    on_unsupported: OnUnsupported = "withhold"
    readers: Mapping[str, TextModel] | None = None
    """None until the summarizer's model takes the part."""
    reader_timeout: float = 120
    regenerations: int = 2
    user_tools: Sequence[str] = ()
    withhold_unverified: bool = False
    reader_record_tokens: int | None = None
    reader_max_output_tokens: int = OUTPUT_TOKENS
    warnings: tuple[str, ...] = ()
    """Said of every summary that it audits."""

    def read_by_default(self, model: TextModel, window: int, earlier: Iterable[Compacted]) -> "Auditor":
        """With the summarizer's model as the reader, unless readers were named. `window` is that model's.

        `earlier` are the thread's compactions, which show whether that model can read.
        """
        if self.readers is not None:
            return self
        if is_resting(earlier):
            return replace(self, readers={}, warnings=(RESTING,))
        room = self.reader_record_tokens or min(RECORD_TOKENS, max(_LEAST_RECORD, window - _SPARE - window // 4))
        return replace(self, readers={"summarizer": model}, reader_record_tokens=room)

    async def judge(
        self, draft: str, record: PolicyRecord, ledger: LedgerState | None, tools: Sequence[ToolSpec]
    ) -> SummaryAudit:
        strict = self.withhold_unverified
        audit = await pool_for(len(draft)).run(
            audit_summary, draft, record, ledger=ledger, tools=tools, withhold_unverified=strict
        )
        return await consult_readers(
            draft,
            audit,
            record,
            self.readers or {},
            ledger=ledger,
            timeout=self.reader_timeout,
            record_tokens=self.reader_record_tokens or RECORD_TOKENS,
            withhold_unverified=strict,
            max_output_tokens=self.reader_max_output_tokens,
        )

    async def audit(
        self,
        draft: str,
        record: PolicyRecord,
        ledger: LedgerState,
        tools: Sequence[ToolSpec],
        numbers: Sequence[TracedNumber],
    ) -> Summary:
        audit = await self.judge(draft, record, ledger if ledger.is_configured else None, tools)
        for reading in audit.readings:
            if reading.outcome not in ("trusted", "declined"):
                logger.warning("%s `onrecord score-reader` says whether this model can read.", reading.in_words())
        delivered = draft if self.on_unsupported == "report" else audit.marked
        return Summary(
            draft_id=uuid.uuid4().hex,
            draft=draft,
            claims=tuple(map(_cited_in_history, audit.claims)),
            repaired=audit.repaired,
            delivered_id=uuid.uuid4().hex,
            delivered=summary_note(delivered, has_gaps=GAP in delivered),
            numbers=failing(numbers, SOURCES),
            omitted_rules=audit.omitted_rules,
            warnings=(*audit.warnings, *self.warnings),
            readings=audit.readings,
        )
