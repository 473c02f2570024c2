"""Builds what the model is sent: the compacted history, the ledger, and any correction of a rejected draft."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...compaction.plans import sendable
from ...compaction.request import PendingRequest
from ...compaction.tokens import message_tokens
from ...record.errors import BudgetError
from ...record.events import ModelCalled, ViewEntry
from ...record.log import ConversationState
from ...record.messages import Message
from ...record.text import digest_of
from ..grounding.evidence import evidence_of
from ..permissions.prompt import uses_clear_sentence
from .host import Native, Outgoing, Request, bound_to
from .intake import Intake
from .run import Run


async def build_view(run: Run[Native], intake: Intake[Native], correction: Sequence[Message]) -> Outgoing[Native]:
    parts, history, ledger = intake.parts, intake.thread.history, run.log.state.ledger
    clear = uses_clear_sentence(run.pack.clear_sentence, has_ledger=ledger.is_configured)
    note, note_tokens = parts.note(ledger, clear=clear)
    fixed = parts.fixed_tokens + note_tokens + sum(map(message_tokens, correction))
    entries: Sequence[ViewEntry | int] = range(len(history))
    tokens = history.tokens_from(0)
    try:
        if run.pack.compactor:
            entries, tokens = await run.pack.compactor.view(pending_request(run, intake, fixed))
    except BudgetError:
        if len(correction) < 2:
            raise
        return await build_view(run, intake, correction[1:])  # The feedback can stand without a draft that is too long.
    stored = parts.fixed_tokens + history.tokens_from(0)
    messages, blocks = parts.assemble(sendable(entries, history), history.messages, note, correction, clear=clear)
    outgoing = Outgoing(
        messages,
        "\n\n".join(blocks),
        sizes=ModelCalled(thread=run.thread, stored_tokens=stored, sent_tokens=fixed + tokens),
        instruction_blocks=blocks if parts.request.instruction_blocks else (),
        compacted=len(entries) < len(history) or any(not isinstance(e, int) and e.kind != "kept" for e in entries),
    )
    return _without_stale_reasoning(run, parts.request, outgoing) if parts.request.binds_reasoning else outgoing


async def was_too_long(run: Run[Native], intake: Intake[Native], sent: Outgoing[Native], error: Exception) -> bool:
    """Whether the provider refused the view for its size. If so, this conversation's views are smaller from now on."""
    compactor, size = run.pack.compactor, sent.sizes.sent_tokens
    return compactor is not None and await compactor.learn_window(pending_request(run, intake, 0), error, size)


def pending_request(run: Run[Native], intake: Intake[Native], fixed_tokens: int) -> PendingRequest:
    return PendingRequest(
        log=run.log,
        conversation_id=run.conversation_id,
        thread=run.thread,
        history=intake.thread.history,
        instructions=intake.parts.operator_text,
        tools=intake.parts.request.tools,
        fixed_tokens=fixed_tokens,
        model=intake.parts.request.model,
        evidence=partial(evidence_of, run.log, run.pack.grounding_or_default),
    )


def _without_stale_reasoning(
    run: Run[Native], request: Request[Native], outgoing: Outgoing[Native]
) -> Outgoing[Native]:
    """Reasoning goes back only behind the request that it answered, which compaction, a retry or the ledger changes."""
    known = run.log.state.derived.setdefault(_LoggedReasoning, _LoggedReasoning()).digests_in(run.log.state)
    tools = (part for tool in request.tools for part in (tool.name, tool.description, tool.parameters))
    prefix, sent = digest_of(outgoing.instructions, *tools), []
    for native in outgoing.messages:
        message = run.codec.read(native)
        kept = tuple(a for a in message.attachments if a.kind != "reasoning" or bound_to(prefix, a).digest in known)
        is_whole = kept == message.attachments
        sent.append(native if is_whole else run.codec.edit(native, replace(message, attachments=kept)))
        # Part by part, since a framework may store in several messages what it first sent in one.
        for part in (
            *((each.digest,) for each in kept),
            *([(message.text,)] if message.text else ()),
            *((call.id, call.name, call.arguments) for call in message.calls),
            *((result.call_id, result.text) for result in message.results),
        ):
            prefix = digest_of(prefix, message.role, *part)
    return replace(outgoing, messages=[native for native in sent if native is not None], prefix=prefix)


@dataclass
class _LoggedReasoning:
    _digests: set[str] = field(default_factory=set)
    _read: int = 0

    def digests_in(self, state: ConversationState) -> set[str]:
        self._digests.update(each.digest for message in state.messages[self._read :] for each in message.attachments)
        self._read = len(state.messages)
        return self._digests
