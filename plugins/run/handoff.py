"""What an agent leaves for its successor."""

from dataclasses import dataclass, replace
from typing import Generic

from ...compaction import AuditedSummarizer
from ...compaction.compactor import Compactor
from ...record.errors import ConfigurationError
from ...record.findings import Summary
from .host import Native, Request
from .intake import take_in
from .run import Run
from .viewing import pending_request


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


async def hand_off(run: Run[Native], request: Request[Native]) -> Handoff[Native]:
    """Summarize the whole history of `request` for a successor."""
    if not request.messages:
        raise ConfigurationError(
            "There is no history to hand off. Pass the session or thread that the agent ran on. If a history provider "
            "keeps it outside the session, pass messages=await provider.get_messages(session.session_id)."
        )
    usual = run.pack.compactor or Compactor((), auditor=run.pack.auditor, telemetry=run.pack.telemetry)
    summarizer = next((s for s in usual.strategies if isinstance(s, AuditedSummarizer)), AuditedSummarizer())
    async with take_in(run, request) as intake:
        event = await replace(usual, strategies=(summarizer,)).compact(pending_request(run, intake, 0), "handoff")
        inherited = [message for message in intake.thread.history.messages if message.origin == "pack" and message.text]
    assert event is not None  # Only a fixed step can find nothing to do.
    summaries = (past.summary for past in reversed(run.log.state.compactions) if past.summary)
    summary = next((summary for summary in summaries if summary.delivered_id == event.summary_id), None)
    notes = [entry.message for entry in event.view if entry.kind == "note" and entry.message]
    ordered = sorted([*inherited, *notes], key=lambda message: message.origin == "pack")
    rules = "\n".join(message.text for message in ordered if message.origin == "pack")
    return Handoff([run.codec.write(message) for message in ordered], summary, rules, event.problems)
