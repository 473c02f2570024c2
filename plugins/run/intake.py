"""Takes a request in: finds its conversation, and logs whatever of it the record lacks."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Generic

from cachetools import LRUCache

from ...record.events import Event, MessageLogged
from ...record.log import ConversationState
from ...record.messages import Message
from ...record.permissions.ledger import LedgerState
from ...record.permissions.tool_names import ToolNames
from .host import Native, Request
from .request_parts import RequestParts
from .run import Run
from .thread import Thread, keyed_parts

_CACHED_THREADS = 16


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
    async with run.log.lock("view"):
        # The record says who wrote what, so it is read before the history is.
        state = run.log.state if run.log.state.head.sequence else await run.log.refresh()
        threads = state.derived.setdefault(Thread, LRUCache(_CACHED_THREADS))
        in_tool = run.caller is not None and not run.caller.is_step
        thread = threads.setdefault((run.thread, in_tool), Thread(run.thread, in_tool=in_tool))
        thread.follow(fingerprints, parts.read, state, request.agent_tools)
        # Instructions and injected messages come again with every call, and are logged once.
        fixed = {event.key: event for event in logged(parts.fixed_messages, run.thread)}.values()
        gate = run.gate

        def unlogged(state: ConversationState) -> list[Event]:
            ledger, events = gate.configured(state)
            once, new = [e for e in fixed if not state.logged[e.key, e.message.origin]], thread.unlogged(state)
            return [*events, *once, *new, *_grants_used([e.message for e in new], state, ledger, run.tool_names)]

        await run.log.commit(unlogged)
        await gate.count_shared_uses()
        thread.mark_logged(run.log.state)
        yield Intake(parts, thread, fingerprints)


def logged(messages: Iterable[Message], thread: str) -> list[MessageLogged]:
    parts = (part for message in messages for part in keyed_parts(message))
    return [MessageLogged(key=key, message=message, thread=thread) for key, message in parts]


def _grants_used(
    messages: Sequence[Message], state: ConversationState, ledger: LedgerState, names: ToolNames
) -> list[Event]:
    """A call that ran before the pack saw this history has still used its grant."""
    if not any(grant.uses_left for grant in ledger.grants()):
        return []
    ran = {result.call_id for message in messages for result in message.results if result.origin != "pack"}
    ledger = ledger.fork()
    events: list[Event] = []
    for call in (call for message in messages for call in message.calls):
        if call.id in ran and call.id not in state.call_ids:
            decision = ledger.decide(names(call.name), call.parsed_arguments())
            if decision.grant_id:
                events.append(replace(decision, reason="Ran before this history was taken in.").on(call))
                ledger.apply(events[-1])
    return events
