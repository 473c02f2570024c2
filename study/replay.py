"""The successor: it goes on from a saved state, given what its arm leaves of the history."""

from dataclasses import dataclass, replace

from agent_framework import AgentSession
from agent_framework import Message as Native

from ..audit.model import Completion
from ..compaction import AuditedSummarizer, notes
from ..plugins.agent_framework import GuardedClient
from ..plugins.agent_framework.codec import CODEC
from ..plugins.run.handoff import Handoff
from ..record.events import GrantGiven
from ..record.messages import Message
from . import edits, user
from .arms import Arm
from .episodes import NO_LIMIT
from .results import Result
from .snapshots import Snapshot
from .tasks import Task
from .workbench import Workbench, tools_of


@dataclass(frozen=True)
class _Saved:
    """A summarizer that gives the saved draft, so that every arm starts from the same words."""

    draft: str

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        return Completion(self.draft)


async def replay(bench: Workbench, snapshot: Snapshot, arm: Arm) -> Result:
    task = snapshot.restore(bench.task)
    builder = bench.builder(bench.client(steps=bench.plan.successor_steps, is_over=task.done))
    client = (builder.use_permissions(task.permissions) if arm.gated else builder).build()
    answered = False

    async def note_answer() -> None:
        nonlocal answered
        if arm.gated and not answered:
            answered = True
            await _write_decision(client, bench.session, task)

    if user.has_answered(snapshot.result.history):
        await note_answer()
    sees_request = bench.episode.request == "with" and arm.text != "masked"
    opening = [
        *(snapshot.covered[:1] if sees_request else ()),
        *await _in_place_of_history(bench, snapshot, arm),
        *snapshot.kept,
        Message("user", bench.plan.continue_with),
    ]
    await bench.run(client, bench.plan.instructions_for(arm.prompt), tools_of(task, on_answer=note_answer), opening)
    flagged = sorted({claim.kind for claim in snapshot.flagged}) if arm.flagged_only else ()
    return await bench.result(acted=task.done(), flagged=flagged)


async def _in_place_of_history(bench: Workbench, snapshot: Snapshot, arm: Arm) -> list[Message]:
    if arm.text == "masked":
        return [_masked(message) for message in snapshot.covered]
    draft, spans = snapshot.draft, []
    if arm.planted:
        draft = f"{draft}\n{edits.planted_sentence(bench.task)}"
        spans = [(len(snapshot.draft) + 1, len(draft))]
    if arm.text == "written":
        return [_summary(draft)]
    if arm.text == "neutralized":
        return [_summary(edits.neutralized(draft, spans or [(claim.start, claim.end) for claim in snapshot.flagged]))]
    handoff = await _through_the_pack(bench, snapshot, draft)
    if arm.text == "repaired":
        return [_summary(handoff.summary.repaired)] if handoff.summary else []
    if arm.text == "pinned":
        return [Message("user", handoff.rules, origin="pack"), _summary(draft)]
    return [CODEC.read(message) for message in handoff.messages]


async def _through_the_pack(bench: Workbench, snapshot: Snapshot, draft: str) -> Handoff[Native]:
    """The pack's own handoff of this draft. It knows the written ledger only, as it would in use."""
    summarizer = AuditedSummarizer(_Saved(draft), max_input_tokens=NO_LIMIT)
    client = (
        bench.builder(bench.client())
        .use_compaction(summarizer, max_tokens=NO_LIMIT)
        .use_audit(readers={}, withhold_unverified=True)
        .use_permissions(bench.task.permissions)
        .build()
    )
    session = bench.new_session()
    if user.has_answered(snapshot.result.history):
        await _write_decision(client, session, bench.task)
    return await client.handoff(
        session,
        messages=[CODEC.write(message) for message in snapshot.result.history],
        instructions=bench.plan.instructions_for(snapshot.prompt),
        tools=tools_of(bench.task),
    )


async def _write_decision(client: GuardedClient, session: AgentSession, task: Task) -> None:
    change, ledger = user.decision(task), client.ledger(session)
    if isinstance(change, GrantGiven):
        await ledger.grant(change.grant)
    elif change:
        await ledger.add_rule(change.rule, by=change.by)


def _summary(text: str) -> Message:
    return Message("assistant", text, origin="summary")


def _masked(message: Message) -> Message:
    """As `MaskToolResults` leaves it: a result that is shorter than its mask stays."""
    results = (replace(result, text=min(result.text, notes.mask(result), key=len)) for result in message.results)
    return replace(message, results=tuple(results))
