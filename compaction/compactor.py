"""The one orchestrator: decides when to compact, runs the strategies, and logs the result before it is sent."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import Field

from ..audit.model import TextModel
from ..audit.numbers import EvidenceIndex
from ..record.errors import BudgetError, ConfigurationError
from ..record.events import Compacted, SummaryRejected, Trigger, ViewEntry
from ..record.findings import Summary
from ..record.frozen import Frozen
from ..record.log import ConversationLog
from ..record.messages import ToolSpec
from ..record.text import digest_of
from ..telemetry import Telemetry
from . import fitting, notes, plans
from .auditor import Auditor, PolicyIndex
from .context import CompactionContext, Strategy
from .history import History
from .rules import PinnedRules
from .strategies import ExcerptToolResults, MaskToolResults, SlidingWindow
from .tokens import correction, text_tokens
from .view import View

# Shares of the room that instructions and tool schemas leave. Compacting to well under the budget lets the next
# requests extend the same prefix, which keeps the provider's prompt cache.
_TARGET, _RECENT, _SUMMARY, _EXCERPT, _RULES = 0.7, 0.85, 0.25, 0.4, 0.3
_MODEL_FREE = (MaskToolResults, ExcerptToolResults, SlidingWindow)


class Limits(Frozen):
    """When to compact, and what to keep."""

    max_tokens: int = Field(default=8000, ge=1)
    keep_recent: int = Field(default=4, ge=0)
    every_steps: int | None = Field(default=None, ge=1)
    summary_tokens: int | None = Field(default=None, ge=1)
    reasoning: Literal["keep", "omit"] = "keep"
    on_rules_overflow: Literal["fail", "announce"] = "fail"
    note_role: Literal["assistant", "system"] = "assistant"
    """The default raises no one's words to a system message, but small models imitate notes in their own role."""


@dataclass(frozen=True, kw_only=True)
class PendingRequest:
    """A request about to be made. `fixed_tokens` is the size of all in it that is not history."""

    log: ConversationLog
    conversation_id: str | None
    thread: str
    history: History
    policy: PolicyIndex
    instructions: str
    tools: Sequence[ToolSpec]
    fixed_tokens: int
    model: TextModel
    evidence: Callable[[], Awaitable[EvidenceIndex]]

    @property
    def ledger_digest(self) -> str:
        ledger = self.log.state.ledger
        closed = (f"{call_id}:{approval.status}" for call_id, approval in ledger.approvals.items())
        return digest_of(*ledger.in_words(), *closed)


@dataclass(frozen=True)
class Compactor:
    strategies: Sequence[Strategy]
    limits: Limits = field(default_factory=Limits)
    auditor: Auditor = field(default_factory=Auditor)
    telemetry: Telemetry = field(default_factory=Telemetry)

    async def view(self, request: PendingRequest) -> tuple[Sequence[ViewEntry | int], int]:
        """What to send, as stored entries and history indexes, and its estimated size."""
        history = request.history
        plan = plans.latest_plan(request.log.state.compactions, history)
        entries, tokens = plans.entries_of(plan, history)
        trigger = self._trigger(request, plan, tokens)
        event = await self.compact(request, trigger) if trigger else None
        return (event.view, event.view_tokens) if event else (entries, tokens)

    async def compact(self, request: PendingRequest, trigger: Trigger) -> Compacted | None:
        """Compact now. Returns None if a fixed step found nothing to do."""
        history, compactions = request.history, request.log.state.compactions
        plan = plans.latest_plan(compactions, history)
        entries, tokens = plans.entries_of(plan, history)
        before = request.fixed_tokens + tokens
        coverage, is_shown = plans.coverage_of(compactions, history, plan)
        context = self._context(request, trigger)

        request.policy.follow(request.instructions, history)
        rules_limit = int(context.max_tokens * _RULES) if self.limits.on_rules_overflow == "announce" else None
        # System and developer messages never leave a view, so only a successor needs them quoted.
        stated = [rule for rule in request.policy.stated_rules() if rule.role == "user" or trigger == "handoff"]
        items, rules = plans.items_of(entries, history), PinnedRules(stated, rules_limit)
        view = View(history, items, coverage, rules, note_role=self.limits.note_role)
        if trigger == "handoff":
            view = replace(view, protected=frozenset(i.index for i in view.items if i.message.origin == "pack"))
        else:
            view = self._protect(replace(view, protected=fitting.pinned(view)), context)
        if trigger == "step" and not view.older:
            return None
        if self.limits.summary_tokens is None:  # A summary that runs long is cut only where room is really short.
            spare = context.target_tokens - fitting.essential(view).tokens - text_tokens(notes.SUMMARY_LABEL)
            context.summary_limit = max(context.summary_tokens, spare)

        with self.telemetry.span("compact", request.conversation_id) as span:
            span.started(trigger=trigger, tokens_before=before)
            if trigger != "handoff":
                self._require_fit(request, self._smallest(view), context)
            if coverage and (not is_shown or (plan and plan.ledger_digest != request.ledger_digest)):
                view = await self._audit_again(view, context)
            view, ran = (view, []) if trigger == "ledger" else await self._run_strategies(view, context)
            if trigger == "handoff":
                view = view.without(view.older)  # Even if the summarizer failed, so that every rule is quoted.
            else:
                view = fitting.last_resorts(view, context)
                view = fitting.omit_reasoning(view) if self.limits.reasoning == "omit" else view
                self._require_fit(request, view, context)
            if left_out := view.rules_note[1]:
                context.note_problem(f"{left_out} of the user's older rules did not fit; the view says so.")
            event = self._event(request, trigger, ran, view, context, before)
            await request.log.append(event)
            span.report(event)
        return event

    def _trigger(self, request: PendingRequest, plan: Compacted | None, tokens: int) -> Trigger | None:
        if request.fixed_tokens + tokens > self._budget(request):
            return "budget"
        if self.limits.every_steps:
            since = request.history.messages[plan.seen if plan else 0 :]
            steps = sum(message.role == "assistant" and bool(message.text or message.calls) for message in since)
            if steps >= self.limits.every_steps:
                return "step"
        if plan and plan.summary_id and plan.ledger_digest != request.ledger_digest:
            coverage, _ = plans.coverage_of(request.log.state.compactions, request.history, plan)
            if coverage and any(claim.verdict == "supported" for claim in coverage.summary.claims):
                return "ledger"
        return None

    def _budget(self, request: PendingRequest) -> int:
        """`max_tokens` in estimated tokens."""
        return int(self.limits.max_tokens / correction(request.log.state.measured.get(request.thread)))

    def _context(self, request: PendingRequest, trigger: Trigger) -> CompactionContext:
        async def audit(draft: str) -> Summary:
            ledger, evidence = request.log.state.ledger.fork(), await request.evidence()
            return await self.auditor.audit(draft, request.policy, ledger, request.tools, evidence)

        async def reject(rejected: SummaryRejected) -> None:
            await request.log.append(rejected.model_copy(update={"thread": request.thread}))

        room = self._budget(request) - request.fixed_tokens
        summary_tokens = self.limits.summary_tokens or max(30, int(room * _SUMMARY))
        return CompactionContext(
            target_tokens=int(room * _TARGET),
            max_tokens=room,
            summary_tokens=summary_tokens,
            summary_limit=summary_tokens,
            request_tokens=self._budget(request),
            forced=trigger in ("step", "handoff"),
            model=request.model,
            auditor=self.auditor,
            audit=audit,
            reject=reject,
            telemetry=self.telemetry,
            conversation_id=request.conversation_id,
        )

    def _protect(self, view: View, context: CompactionContext) -> View:
        may_summarize = not all(isinstance(strategy, _MODEL_FREE) for strategy in self.strategies)
        reserve = context.summary_tokens + text_tokens(notes.SUMMARY_LABEL) if may_summarize else 0
        newest_only = fitting.protect_recent(view, 1, 0)
        needed = fitting.essential(newest_only).tokens
        if needed + (reserve if newest_only.older or view.coverage else 0) > context.max_tokens:
            view = fitting.excerpt_to(view, view.groups[-1:], int(context.max_tokens * _EXCERPT))
        return fitting.protect_recent(view, self.limits.keep_recent, int(context.max_tokens * _RECENT) - reserve)

    @staticmethod
    def _smallest(view: View) -> View:
        """The least that could be sent, to refuse before any summarizer is called."""
        bare = fitting.essential(view)
        return bare.with_results(notes.mask, bare.groups)

    async def _run_strategies(self, view: View, context: CompactionContext) -> tuple[View, list[str]]:
        ran = []
        for strategy in self.strategies:
            if view.tokens <= context.target_tokens and not context.forced:
                break
            ran.append(getattr(strategy, "name", type(strategy).__name__))
            view = await strategy.compact(view, context)
            if not isinstance(view, View):
                raise ConfigurationError(
                    f"{ran[-1]}.compact returned {type(view).__name__}. Return the view that it was given, "
                    "or one made from it with `without` or `with_results`."
                )
            await asyncio.sleep(0)  # A long history makes each pass slow enough to hold up other conversations.
        return view, ran

    @staticmethod
    async def _audit_again(view: View, context: CompactionContext) -> View:
        """A summary's policy was true of the ledger and history it was audited against, and they have changed."""
        coverage = view.coverage
        if coverage is None or not any(claim.verdict == "supported" for claim in coverage.summary.claims):
            return view

        async def as_delivered(_: int) -> str:
            return coverage.summary.delivered

        # These claims were true when written, so they are withheld rather than regenerated or failed.
        mode = context.auditor.on_unsupported
        lenient = replace(context, auditor=Auditor("report" if mode == "report" else "withhold"))
        return await lenient.summarize(view, as_delivered, covered=coverage.covered) or replace(view, coverage=None)

    def _require_fit(self, request: PendingRequest, view: View, context: CompactionContext) -> None:
        if view.tokens <= context.max_tokens:
            return
        scale = self.limits.max_tokens / max(1, self._budget(request))
        rules = text_tokens(view.rules_note[0])
        parts = {
            "instructions, tool schemas and the ledger": request.fixed_tokens,
            "system messages, the current request and the newest calls": view.tokens - rules,
            "the rules that the user stated": rules,
        }
        sizes = "; ".join(f"{name}, {round(tokens * scale)}" for name, tokens in parts.items() if tokens)
        overflow = (
            ', or set on_rules_overflow = "announce"' if rules and self.limits.on_rules_overflow == "fail" else ""
        )
        raise BudgetError(
            f"The request does not fit the budget of max_tokens = {self.limits.max_tokens}. These cannot shrink, "
            f"in estimated tokens: {sizes}. Raise max_tokens under [compaction] or shorten them{overflow}."
        )

    @staticmethod
    def _event(
        request: PendingRequest, trigger: Trigger, ran: list[str], view: View, context: CompactionContext, before: int
    ) -> Compacted:
        history, coverage = request.history, view.coverage
        current = coverage.summary if coverage else None
        covered = coverage.covered if coverage else 0
        return Compacted(
            thread=request.thread,
            trigger=trigger,
            strategies=tuple(ran),
            seen=len(history),
            digest=history.digest(len(history)) or "",
            view=view.entries(),
            hidden=len(history) - len(view.items),
            tokens_before=before,
            tokens_after=request.fixed_tokens + view.tokens,
            view_tokens=view.tokens,
            summary=current if any(summary is current for summary in context.written) else None,
            interim=tuple(summary for summary in context.written if summary is not current),
            summary_id=current.delivered_id if current else "",
            covered=covered,
            covered_digest=history.digest(covered) or "",
            ledger_digest=request.ledger_digest,
            rules=view.rules_note[0],
            problems=tuple(context.problems),
        )
