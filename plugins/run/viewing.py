"""Builds what the model is sent: the compacted history, the ledger, and any correction of a rejected draft."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...compaction.compactor import Compactor
from ...compaction.history import History
from ...compaction.plans import sendable
from ...compaction.request import PendingRequest
from ...compaction.tokens import message_tokens
from ...record.errors import BudgetError
from ...record.events import ModelCalled, ViewEntry
from ...record.log import ConversationState
from ...record.messages import Message
from ...record.permissions.ledger import LedgerState, resumed_id
from ...record.permissions.starts import Start
from ..grounding.evidence import trace_in
from ..permissions.prompt import uses_clear_sentence
from .host import Native, Outgoing
from .intake import Intake
from .reasoning import without_stale_reasoning
from .run import Run

_MOST_UNSEEN = 5


async def build_view(run: Run[Native], intake: Intake[Native], correction: Sequence[Message]) -> Outgoing[Native]:
    parts, history, gate = intake.parts, intake.thread.history, run.gate
    ledger = gate.ledger if gate.enforces else LedgerState()
    clear = gate.enforces and uses_clear_sentence(run.pack.clear_sentence, has_ledger=ledger.is_configured)
    note, note_tokens = parts.note(ledger, () if run.caller else _unseen(run.log.state, history), clear=clear)
    fixed = parts.fixed_tokens + note_tokens + sum(map(message_tokens, correction))
    entries: Sequence[ViewEntry | int] = range(len(history))
    tokens = history.tokens_from(0)
    compactor, watched = run.pack.compactor, None
    try:
        if compactor and compactor.reporter.enforced:
            entries, tokens = await compactor.view(pending_request(run, intake, fixed))
        elif compactor:
            watched = _compact_aside(run, compactor, pending_request(run, intake, fixed))
    except BudgetError:
        if len(correction) < 2:
            raise
        return await build_view(run, intake, correction[1:])  # The feedback can stand without a draft that is too long.
    stored = parts.fixed_tokens + history.tokens_from(0)
    messages, blocks = parts.assemble(sendable(entries, history), history.messages, note, correction, clear=clear)
    outgoing = Outgoing(
        messages,
        "\n\n".join(blocks),
        sizes=ModelCalled(thread=run.thread, stored_tokens=stored, sent_tokens=fixed + tokens, watched_tokens=watched),
        instruction_blocks=blocks if parts.request.instruction_blocks else (),
        compacted=len(entries) < len(history) or any(not isinstance(e, int) and e.kind != "kept" for e in entries),
    )
    return without_stale_reasoning(run, parts.request, outgoing) if parts.request.binds_reasoning else outgoing


def _unseen(state: ConversationState, history: History) -> list[Start]:
    """The latest approved calls that the history lacks. A framework drops a turn that fails, with what ran in it."""
    latest = state.starts.approved[-_MOST_UNSEEN:]
    return [s for s in latest if not any(map(history.has_result, (s.call.id, resumed_id(s.call.id))))]


def _compact_aside(run: Run[Native], compactor: Compactor, request: PendingRequest) -> int:
    """Compact a copy while the model is called with the whole history, and give the size that would have been sent."""
    if not run.pack.shadow.is_busy(run.compaction_queue):
        copy = replace(request, history=request.history.snapshot())
        run.pack.shadow.start(run.compaction_queue, partial(compactor.view, copy))
    return request.fixed_tokens + compactor.watched_size(request)


async def was_too_long(run: Run[Native], intake: Intake[Native], sent: Outgoing[Native], error: Exception) -> bool:
    """Whether the provider refused the view for its size. If so, this conversation's views are smaller from now on."""
    compactor, size = run.pack.compactor, sent.sizes.sent_tokens
    if compactor is None or not compactor.reporter.enforced:
        return False
    return await compactor.learn_window(pending_request(run, intake, 0), error, size)


def pending_request(run: Run[Native], intake: Intake[Native], fixed_tokens: int) -> PendingRequest:
    return PendingRequest(
        log=run.log,
        thread=run.thread,
        history=intake.thread.history,
        instructions=intake.parts.operator_text,
        tools=intake.parts.request.tools,
        fixed_tokens=fixed_tokens,
        model=intake.parts.request.model,
        trace=partial(trace_in, run.log, run.pack.grounding_or_default),
    )
