"""What a strategy is given: the target, and the only way to put a summary into a view."""

import asyncio
import logging
import re
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from ..audit.model import Completion, TextModel
from ..audit.policy.auditor import MAX_SUMMARY_CHARACTERS
from ..record.errors import AuditError
from ..record.events import SummaryRejected
from ..record.findings import Summary
from ..record.text import well_formed
from ..telemetry import Telemetry
from . import notes
from .auditor import Auditor
from .tokens import head_within
from .view import Coverage, View

logger = logging.getLogger("onrecord.compaction")

_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")
_CUT_OFF = ("length", "content_filter")


class Strategy(Protocol):
    """Makes a view smaller. It keeps no state of its own, since conversations share it."""

    async def compact(self, view: View, context: "CompactionContext") -> View:
        """Return `view`, or one derived from it that is nearer to `context.target_tokens`."""


@dataclass(kw_only=True)
class CompactionContext:
    """One compaction under way. Sizes are estimated tokens, comparable with `View.tokens`."""

    target_tokens: int
    """Compaction stops once the view is this small."""
    max_tokens: int
    """The view must end up no larger than this."""
    summary_tokens: int
    """The size to ask a summarizer for."""
    summary_limit: int
    """The size to which a longer summary is cut."""
    request_tokens: int
    """The budget of a whole request, which is also taken as the summarizer's window."""
    forced: bool
    """Whether a step or a handoff asked for this compaction, so that it should happen even if the view fits."""
    model: TextModel
    """The agent's own model, without the pack."""

    auditor: Auditor
    audit: Callable[[str], Awaitable[Summary]]
    reject: Callable[[SummaryRejected], Awaitable[None]]
    telemetry: Telemetry
    conversation_id: str | None
    written: list[Summary] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def note_problem(self, problem: str) -> None:
        """Make a fallback visible in the log, the span and the record. `problem` holds no conversation text."""
        logger.warning("%s", problem)
        self.problems.append(problem)

    async def summarize(
        self, view: View, write: Callable[[int], Awaitable[Completion | str]], *, covered: int
    ) -> View | None:
        """Fit and audit a summary of the first `covered` history messages, and put it in the view.

        `write` is given the attempt's number, from 1. Returns None if no usable summary came of it.
        """
        regenerating = self.auditor.on_unsupported == "regenerate"
        for attempt in range(1, 2 + (self.auditor.regenerations if regenerating else 0)):
            with self.telemetry.span("summarize", self.conversation_id) as span:
                outcome = await self._attempt(write, attempt)
                span.report(outcome)
            if isinstance(outcome, Summary):
                self.written.append(outcome)
                return replace(view, coverage=Coverage(outcome, covered))
            await self.reject(outcome)
            if self.auditor.on_unsupported == "fail" and _accused(outcome):
                raise AuditError(
                    f"A summary was refused because {outcome.reason}. `onrecord show` has the draft; "
                    'set on_unsupported = "withhold" under [audit] to go on without such claims.'
                )
            reason = outcome.reason
            if not outcome.claims:
                break
        self.note_problem(f"No summary was used, because {reason}.")
        return None

    async def _attempt(
        self, write: Callable[[int], Awaitable[Completion | str]], attempt: int
    ) -> Summary | SummaryRejected:
        try:
            reply = await write(attempt)
        except (TimeoutError, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
                raise
            return SummaryRejected(reason="the summarizer timed out or was cancelled")
        except Exception as error:  # Its text may hold a key or a prompt, so only its kind is kept.
            return SummaryRejected(reason=f"the summarizer failed ({_kind_of(error)})")
        reply = Completion(reply) if isinstance(reply, str) else reply
        text = notes.unmarked(well_formed(reply.text).replace(notes.SUMMARY_LABEL, "")).strip()
        if reply.finish_reason in _CUT_OFF:
            reason = f"the summarizer's reply was cut off ({reply.finish_reason})"
            return SummaryRejected(reason=reason, draft_id=uuid.uuid4().hex, draft=text)
        draft = _fit(text, self.summary_limit)
        if not draft:
            return SummaryRejected(reason="the summarizer's reply was empty")

        with self.telemetry.span("audit", self.conversation_id) as span:
            summary = await self.audit(draft)
            if draft != text:
                warning = f"Only the first {len(draft)} of the draft's {len(text)} characters fit, and were audited."
                summary = replace(summary, draft=text, warnings=(*summary.warnings, warning))
            outcome = self._judge(summary)
            span.report(outcome)
        return outcome

    def _judge(self, summary: Summary) -> Summary | SummaryRejected:
        mode = self.auditor.on_unsupported
        if mode in ("regenerate", "fail") and (accused := _accused(summary)):
            reason = f"the record does not support {accused} of its claims"
        elif mode != "report" and not any(char.isalnum() for char in summary.repaired):
            reason = "nothing was left of it after the audit"
        else:
            return summary
        return SummaryRejected(reason=reason, draft_id=summary.draft_id, draft=summary.draft, claims=summary.claims)


def _accused(audited: Summary | SummaryRejected) -> int:
    return sum(claim.verdict == "unsupported" for claim in audited.claims)


def _kind_of(error: Exception) -> str:
    cause = error.__cause__ or error
    status = getattr(cause, "status_code", None)
    return type(cause).__name__ + (f", HTTP {status}" if isinstance(status, int) else "")


def _fit(text: str, tokens: int) -> str:
    """Shorten at the end of a sentence or line, so that no claim loses its condition."""
    head = head_within(text[:MAX_SUMMARY_CHARACTERS], tokens)
    if head == text:
        return text
    ends = [match.start() for match in _SENTENCE_END.finditer(text, 0, len(head) + 1) if match.start()]
    return (head[: ends[-1]] if ends else head.rpartition(" ")[0] or head).rstrip()
