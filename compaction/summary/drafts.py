"""Takes a summarizer's drafts through their checks and their audit, and keeps account of one compaction."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from ...audit.model import Completion, failure_kind
from ...audit.policy import PolicyRecord
from ...audit.policy.auditor import MAX_SUMMARY_CHARACTERS
from ...record.errors import AuditError
from ...record.events import SummaryRejected
from ...record.findings import Summary
from ...record.pools import pool_for
from ...record.text import well_formed
from ...telemetry.reporter import Reporter
from ..notes.labels import SUMMARY_LABEL, WITHHELD, summary_in, unmarked
from ..notes.statements import Utterance
from ..request import PendingRequest
from . import checks
from .auditor import Auditor, PolicyIndex

logger = logging.getLogger("onrecord.compaction")

Write = Callable[[int], Awaitable[Completion | str]]
"""Is given the attempt's number, from 1, and returns a draft."""

_MOST_STANDING = 100


@dataclass
class Drafting:
    """`limit` is the size to which a draft is cut. What happened so far is in `written`, `rejected` and `problems`."""

    request: PendingRequest
    auditor: Auditor
    reporter: Reporter
    statements: Sequence[Utterance]
    limit: int
    written: list[Summary] = field(default_factory=list)
    rejected: list[SummaryRejected] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def note_problem(self, problem: str) -> None:
        logger.warning("%s", problem)
        self.problems.append(problem)

    async def summarize(self, write: Write, earlier: Summary | None, *, extends: bool) -> Summary | None:
        """The summary that follows `earlier`, or None if no usable one came. One that `extends` it must keep it."""
        mode = self.auditor.on_unsupported
        so_far = summary_in(earlier.delivered) if earlier and extends else ""
        attempt, may_retry = 0, True
        while may_retry:
            attempt += 1
            with self.reporter.span("summarize", self.request.log.id) as span:
                outcome = await self._attempt(write, attempt, earlier, so_far)
                span.report(outcome)
            if isinstance(outcome, Summary):
                self.written.append(outcome)
                return outcome
            self.rejected.append(self.reporter.stamped(outcome.model_copy(update={"thread": self.request.thread})))
            if mode == "fail" and _accused(outcome):
                raise AuditError(
                    f"A summary was refused because {outcome.reason}. `onrecord show` has the draft; "
                    'set on_unsupported = "withhold" under [audit] to go on without such claims.'
                )
            regenerate = mode == "regenerate" and bool(outcome.claims) and attempt <= self.auditor.regenerations
            may_retry = regenerate or (attempt == 1 and outcome.reason == checks.fault_of(outcome.draft, so_far))
        self.note_problem(f"No summary was used, because {self.rejected[-1].reason}.")
        return None

    async def audit_again(self, summary: Summary) -> Summary | None:
        """A summary's policy was true of the ledger and history that it was audited against, and they have changed."""

        async def as_delivered(_: int) -> str:
            return summary_in(summary.delivered)

        # These claims were true when written, so they are withheld rather than regenerated or failed.
        mode = self.auditor.on_unsupported
        lenient = replace(self.auditor, on_unsupported="report" if mode == "report" else "withhold")
        return await replace(self, auditor=lenient).summarize(as_delivered, summary, extends=False)

    async def rules_in_instructions(self) -> list[str]:
        async with self._policy() as record:
            return [rule.text for rule in record.stated_rules() if rule.index == 0]

    @asynccontextmanager
    async def _policy(self) -> AsyncIterator[PolicyRecord]:
        """The audit's index of this history. It is kept with the conversation, and fed only what is new."""
        request = self.request
        async with request.log.lock("audit"):  # The index is used in threads, and a background summary may share it.
            index = request.log.state.index_for(PolicyIndex, request.thread, PolicyIndex)
            yield await index.following(request.instructions, request.history, self.auditor.user_tools)

    async def _attempt(
        self, write: Write, attempt: int, earlier: Summary | None, so_far: str
    ) -> Summary | SummaryRejected:
        try:
            reply = await write(attempt)
        except (TimeoutError, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
                raise
            return SummaryRejected(reason="the summarizer timed out or was cancelled")
        except Exception as error:  # Its text may hold a key or a prompt, so only its kind is kept.
            return SummaryRejected(reason=f"the summarizer failed ({failure_kind(error)})")
        reply = Completion(reply) if isinstance(reply, str) else reply
        tokens = (reply.input_tokens or 0) + (reply.output_tokens or 0)
        pool = pool_for(len(reply.text) + len(so_far))
        text, named = await pool.run(checks.split_standing, well_formed(reply.text), self.statements)
        text = unmarked(text.replace(SUMMARY_LABEL, "").replace(WITHHELD, "")).strip()
        draft = checks.fitted(text[:MAX_SUMMARY_CHARACTERS], self.limit)
        if reply.is_cut_off:
            reason = f"the summarizer's reply was cut off ({reply.finish_reason})"
            return SummaryRejected(reason=reason, draft_id=uuid.uuid4().hex, draft=text, tokens=tokens)
        if not draft:
            return SummaryRejected(reason="the summarizer's reply was empty", tokens=tokens)
        if fault := await pool.run(checks.fault_of, text, so_far):
            return SummaryRejected(reason=fault, draft_id=uuid.uuid4().hex, draft=text, tokens=tokens)

        with self.reporter.span("audit", self.request.log.id) as span:
            summary = replace(await self._audit(draft), tokens=tokens)
            if draft != text:
                warning = f"Only the first {len(draft)} of the draft's {len(text)} characters fit, and were audited."
                summary = replace(summary, draft=text, warnings=(*summary.warnings, warning))
            standing = (*(earlier.standing if earlier else ()), *named)
            outcome = self._judge(replace(summary, standing=tuple(dict.fromkeys(standing))[-_MOST_STANDING:]))
            await span.report_aside(outcome, len(outcome.claims))
        return outcome

    async def _audit(self, draft: str) -> Summary:
        request = self.request
        async with self._policy() as record:
            ledger = request.log.state.ledger.fork()
            return await self.auditor.audit(draft, record, ledger, request.tools, await request.trace(draft))

    def _judge(self, summary: Summary) -> Summary | SummaryRejected:
        mode = self.auditor.on_unsupported
        if mode in ("regenerate", "fail") and (accused := _accused(summary)):
            reason = f"the record does not support {accused} of its claims"
        elif mode != "report" and not any(char.isalnum() for char in summary.repaired):
            reason = "nothing was left of it after the audit"
        else:
            return summary
        return SummaryRejected(
            reason=reason,
            draft_id=summary.draft_id,
            draft=summary.draft,
            claims=summary.claims,
            readings=summary.readings,
            tokens=summary.tokens,
        )


def _accused(audited: Summary | SummaryRejected) -> int:
    return sum(claim.verdict == "unsupported" for claim in audited.claims)
