"""What an agent leaves for its successor."""

from dataclasses import dataclass, replace
from typing import Generic

from ...compaction import AuditedSummarizer
from ...compaction.compactor import Compactor
from ...compaction.plans import latest_plan
from ...record.errors import ConfigurationError
from ...record.findings import Summary
from .host import Native, Request
from .intake import take_in
from .run import Run
from .viewing import pending_request


@dataclass(frozen=True)
class Handoff(Generic[Native]):
    """The user's words as `rules`, the work log and an audited summary. A successor starts with `messages`."""

    messages: list[Native]
    summary: Summary | None
    """None if no usable summary could be written; `problems` then says why."""
    rules: str
    problems: tuple[str, ...]
    work_log: str = ""

    @property
    def text(self) -> str:
        """The same notes as one text, for a successor outside this framework."""
        return "\n\n".join(filter(None, (self.rules, self.work_log, self.summary.delivered if self.summary else "")))


async def hand_off(run: Run[Native], request: Request[Native]) -> Handoff[Native]:
    """Summarize the whole history of `request` for a successor."""
    if not request.messages:
        raise ConfigurationError(
            "There is no history to hand off. Pass the session or thread that the agent ran on. If a history provider "
            "keeps it outside the session, pass messages=await provider.get_messages(session.session_id)."
        )
    usual = run.pack.compactor or Compactor((), auditor=run.pack.auditor)
    summarizer = next((s for s in usual.strategies if isinstance(s, AuditedSummarizer)), AuditedSummarizer())
    reporter = replace(run.pack.reporter("compaction"), enforced=True)  # The host has asked for this one.
    async with take_in(run, request) as intake:
        pending = pending_request(run, intake, 0)
        compactor = replace(usual, strategies=(summarizer,), reporter=reporter)
        plan = latest_plan(run.log.state.compactions, pending.history)
        event = await compactor.compact(pending, "handoff", plan, forced=True)
    assert event is not None  # A handoff is written however short the history is.
    summaries = (past.summary for past in reversed(run.log.state.compactions) if past.summary)
    summary = next((summary for summary in summaries if summary.delivered_id == event.summary_id), None)
    notes = [run.codec.write(entry.message) for entry in event.view if entry.kind == "note" and entry.message]
    return Handoff(notes, summary, event.rules, event.problems, event.work_log)
