"""Takes a request in: finds its conversation, and logs whatever of it the record lacks."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Generic

from ...compaction.history import History
from ...record.events import Event, MessageLogged
from ...record.log import ConversationState
from ...record.permissions.ledger import LedgerState
from ...record.permissions.tool_names import ToolNames
from ...record.text import digest_of
from .host import Native, Request
from .request_parts import RequestParts
from .run import Run
from .thread import Thread, as_events

_BATCH = 250


@dataclass(frozen=True)
class Intake(Generic[Native]):
    """A request that is wholly on record."""

    parts: RequestParts[Native]
    thread: Thread
    fingerprints: Sequence[object]


@asynccontextmanager
async def take_in(run: Run[Native], request: Request[Native]) -> AsyncIterator[Intake[Native]]:
    """Until the block ends, no other run of this conversation in this process can change the thread."""
    parts = RequestParts(request, run.codec)
    fingerprints = list(map(run.codec.fingerprint, parts.history))
    run.recognise(parts.history, fingerprints)
    if run.caller:
        run.caller.ran_an_agent = True
    elif not run.agent:
        run.agent = digest_of(parts.operator_text, *sorted(tool.name for tool in request.tools))[:12]
    async with run.log.lock("view"):
        # The record says who wrote what, so it is read before the history is.
        state = run.log.state if run.log.state.head.sequence else await run.log.refresh()
        in_tool = run.caller is not None and not run.caller.is_step
        thread = state.index_for(Thread, (run.thread, in_tool), lambda: Thread(run.thread, in_tool=in_tool))
        await thread.follow(fingerprints, parts.read, state, request.agent_tools)
        # Instructions and injected messages come again with every call, and are logged once.
        await _log_new(run, thread, {e.key: e for e in as_events(parts.fixed_messages, run.thread)}.values())
        await run.gate.count_shared_uses()
        yield Intake(parts, thread, fingerprints)


async def _log_new(run: Run[Native], thread: Thread, fixed: Collection[MessageLogged]) -> None:
    """A long history goes in batches, so that it holds neither the loop nor the database's write lock for long."""
    gate, batch = run.gate, range(0)

    def unlogged(state: ConversationState) -> list[Event]:
        nonlocal batch
        batch = thread.unchecked(state)[:_BATCH]
        ledger, events = gate.configured(state)
        once, new = [e for e in fixed if not state.logged[e.key, e.message.origin]], thread.unlogged(state, batch)
        return [*events, *once, *new, *_grants_used(new, thread.history, state, ledger, run.tool_names)]

    while True:
        await run.log.commit(unlogged)
        thread.mark_logged(run.log.state, batch.stop)
        if batch.stop == len(thread.history):
            return


def _grants_used(
    new: Sequence[MessageLogged], history: History, state: ConversationState, ledger: LedgerState, names: ToolNames
) -> list[Event]:
    """A call that ran before the pack saw this history has still used its grant."""
    if not any(grant.uses_left for grant in ledger.grants()):
        return []
    ledger = ledger.fork()
    events: list[Event] = []
    for call in (call for event in new for call in event.message.calls):
        if call.id not in state.call_ids and any(result.origin != "pack" for result in history.results_for(call.id)):
            decision = ledger.decide(names(call.name), call.parsed_arguments())
            if decision.grant_id:
                events.append(replace(decision, reason="Ran before this history was taken in.").on(call))
                ledger.apply(events[-1])
    return events
