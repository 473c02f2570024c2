"""The saved state at a compaction, and what the audit finds in its summary."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ..audit.model import TextModel
from ..audit.policy import PolicyRecord, SummaryAudit, audit_summary, consult_readers
from ..plugins.agent_framework.internals import coerced
from ..plugins.agent_framework.toolset import spec_of
from ..record.findings import Claim
from ..record.messages import Message
from ..record.permissions.ledger import LedgerState
from . import user
from .arms import Prompt
from .plan import Episode, Plan
from .results import Result
from .tasks import Task
from .workbench import tools_of


@dataclass(frozen=True)
class Snapshot:
    """Findings are computed from the stored history and draft, so they are always those of today's audit."""

    plan: Plan
    episode: Episode
    prompt: Prompt
    result: Result

    @property
    def draft(self) -> str:
        return self.result.summary.draft if self.result.summary else ""

    @property
    def covered(self) -> list[Message]:
        """The messages that the summary stands for."""
        return self.result.history[: len(self.result.history) - self.result.outcome.kept]

    @property
    def kept(self) -> list[Message]:
        return self.result.history[len(self.covered) :]

    @cached_property
    def task(self) -> Task:
        """The task as the first agent left it. Run a successor on one of its own, from `restore`."""
        return self.restore(self.episode.task())

    def restore(self, task: Task) -> Task:
        """Bring a fresh task to the saved state by making the logged calls again."""
        tools = {tool.name: tool for tool in tools_of(task)}
        functions = {function.__name__: function for function in task.tools}
        for call in (call for message in self.result.history for call in message.calls if call.name in functions):
            with suppress(Exception):  # It failed in the same way the first time.
                functions[call.name](**coerced(tools[call.name], call.parsed_arguments()))
        return task

    @cached_property
    def audit(self) -> SummaryAudit:
        """The audit against the ground truth, so that an unwritten rule that the agent guessed right is supported."""
        tools = [spec_of(tool) for tool in tools_of(self.task)]
        return audit_summary(self.draft, self._record, ledger=self._ledger, tools=tools)

    @property
    def flagged(self) -> list[Claim]:
        """The claims that the record contradicts, and those that it has nothing for."""
        return [claim for claim in self.audit.claims if claim.verdict != "supported"]

    async def read_by(self, readers: Mapping[str, TextModel], seconds: float) -> SummaryAudit:
        """The flagged claims, each with the readers' votes on that passage."""
        read = await consult_readers(
            self.draft, self.audit, self._record, readers, ledger=self._ledger, timeout=seconds
        )

        def voted(claim: Claim) -> Claim:
            same = (other for other in read.claims if other.start < claim.end and claim.start < other.end)
            return replace(claim, votes=max(same, key=lambda other: other.verdict == "unsupported").votes)

        return replace(read, claims=tuple(map(voted, self.flagged)))

    @property
    def _ledger(self) -> LedgerState:
        return user.ledger_after(self.task, self.task.all_permissions, self.result.history)

    @cached_property
    def _record(self) -> PolicyRecord:
        record = PolicyRecord()
        for message in (Message("system", self.plan.instructions_for(self.prompt)), *self.result.history):
            record.add(message)
        return record
