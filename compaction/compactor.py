"""The one orchestrator: decides when to compact, runs the strategies, and logs the result before it is sent."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..record.errors import BudgetError, ConfigurationError
from ..record.events import Compacted, Event, Trigger, ViewEntry, WindowLearned
from ..record.log import ConversationState
from ..record.permissions.tool_names import name_forms
from ..record.text import text_tokens
from ..telemetry.reporter import Reporter
from . import fitting, overflow, plans
from .background import Background
from .budget import Budget, Limits
from .context import CompactionContext, Strategy
from .notes import SUMMARY_LABEL
from .notes.notes import NoteWriter
from .notes.statements import Utterance, statements_in
from .notes.user_words import FRAME_TOKENS
from .notes.work_log import calls_in
from .request import PendingRequest
from .strategies import AuditedSummarizer, ExcerptToolResults, MaskToolResults, SlidingWindow
from .summary.auditor import Auditor
from .summary.drafts import Drafting
from .tokens import correction
from .view import Coverage, View, measured, off_loop, view_from

logger = logging.getLogger("onrecord.compaction")

_MODEL_FREE = (MaskToolResults, ExcerptToolResults, SlidingWindow)
# Shares of the room. A summary is begun ahead once the view is this full, and has grown this much since the last.
_NEARLY_FULL, _GROWTH = 0.75, 0.15
_LEAST_ROOM = 300


@dataclass(frozen=True)
class Compactor:
    strategies: Sequence[Strategy]
    limits: Limits = field(default_factory=Limits)
    auditor: Auditor = field(default_factory=Auditor)
    reporter: Reporter = field(default_factory=Reporter)
    background: Background = field(default_factory=Background)

    async def view(self, request: PendingRequest) -> tuple[Sequence[ViewEntry | int], int]:
        """What to send, as stored entries and history indexes, and its estimated size."""
        plan = plans.latest_plan(request.log.state.compactions, request.history)
        entries, tokens = plans.entries_of(plan, request.history)
        budget = self._budget(request)
        trigger, compactor = self._trigger(request, plan, tokens > budget.room), self
        if self._summarizes_ahead(request, plan, budget):
            growth = request.history.tokens_from(plan.seen if plan else 0)
            if trigger in ("budget", "step") or (
                tokens > budget.share(_NEARLY_FULL) and growth > budget.share(_GROWTH)
            ):
                self.background.start(request, lambda copy: self.compact(copy, "ahead", plan, forced=trigger == "step"))
            # The summary is on its way. Until it comes, the view is kept within its budget without a model.
            model_free = [each for each in self.strategies if isinstance(each, _MODEL_FREE)]
            compactor = replace(self, strategies=model_free, auditor=self._auditor(request, budget))
            trigger = None if trigger == "step" else trigger
        elif trigger:
            self.background.forget_failure(request)
        event = await compactor.compact(request, trigger, plan, forced=trigger == "step") if trigger else None
        return (event.view, event.view_tokens) if event else (entries, tokens)

    def watched_size(self, request: PendingRequest) -> int:
        """About what `view` will come to, without waiting for it."""
        _, tokens = plans.entries_of(plans.latest_plan(request.log.state.compactions, request.history), request.history)
        return min(tokens, max(0, self._budget(request).room))

    async def compact(
        self, request: PendingRequest, trigger: Trigger, plan: Compacted | None, *, forced: bool
    ) -> Compacted | None:
        """Compact the view that `plan` gives. Returns None if there was nothing to do."""
        history, state, budget = request.history, request.log.state, self._budget(request)
        known = len(state.compactions)
        entries, tokens = plans.entries_of(plan, history)
        coverage, is_shown = plans.coverage_of(state.compactions, history, plan)
        statements = await off_loop(history, list, statements_in(history, self.auditor.user_tools))
        drafting = Drafting(request, self._auditor(request, budget), self.reporter, statements, budget.summary)
        context = CompactionContext(budget, forced, drafting)
        view = await self._opening_view(context, entries, coverage, is_handoff=trigger == "handoff")
        if forced and trigger != "handoff" and not view.older:
            return None
        if self.limits.summary_tokens is None:  # A summary that runs long is cut only where room is really short.
            essential = await view_from(history, fitting.essential, view)
            spare = budget.target - essential.tokens - text_tokens(SUMMARY_LABEL)
            drafting.limit = max(budget.summary, spare)

        before, ledger_digest = request.fixed_tokens + tokens, request.ledger_digest
        with self.reporter.span("compact", request.log.id) as span:
            span.started(trigger=trigger, tokens_before=before)
            try:
                if trigger != "handoff":
                    # Before any summarizer is paid for.
                    self._require_fit(request, await view_from(history, _least, view), budget)
                if coverage and _states_policy(coverage) and not (is_shown and _is_current(plan, request)):
                    summary = await drafting.audit_again(coverage.summary)
                    coverage = Coverage(summary, coverage.covered) if summary else None
                    view = await measured(replace(view, coverage=coverage))
                view, ran = (view, []) if trigger == "ledger" else await self._run_strategies(view, context)
                view = await self._finished(view, context, is_handoff=trigger == "handoff")
            except Exception:
                await _commit(request, state, drafting.rejected)
                raise
            event = self.reporter.stamped(_event(request, trigger, ran, view, drafting, before, ledger_digest))
            # Another worker may have written the same summary ahead, and sooner.
            await _commit(request, state, [*drafting.rejected, event], known if trigger == "ahead" else None)
            span.report(event)
        return event

    async def learn_window(self, request: PendingRequest, error: BaseException, refused: int) -> bool:
        """If the provider refused a request of this size as too long, make the conversation's views smaller."""
        tokens = overflow.size_to_try(error, refused, correction(request.log.state.measured.get(request.thread)))
        if tokens is not None:
            advice = f"The model's window is below max_tokens = {self.limits.max_tokens}. Lower it under [compaction]."
            logger.warning("%s This conversation now keeps within about %d tokens.", advice, tokens)
            error.add_note(advice)
            await request.log.append(
                WindowLearned(thread=request.thread, tokens=tokens, max_tokens=self.limits.max_tokens)
            )
        return tokens is not None

    def _auditor(self, request: PendingRequest, budget: Budget) -> Auditor:
        own = next((each for each in self.strategies if isinstance(each, AuditedSummarizer)), AuditedSummarizer())
        model, window = own.model or request.model, own.max_input_tokens or budget.request
        earlier = (event for event in request.log.state.compactions if event.thread == request.thread)
        return self.auditor.read_by_default(model, window, earlier)

    def _budget(self, request: PendingRequest) -> Budget:
        state, history = request.log.state, request.history
        tokens = int(self.limits.max_tokens / correction(state.measured.get(request.thread)))
        if (window := state.windows.get(request.thread)) and window.max_tokens == self.limits.max_tokens:
            # A learned size is only a guess, so it never leaves less room than the current request needs.
            asked = history.request()
            least = request.fixed_tokens + (0 if asked is None else history.tokens_of(asked)) + _LEAST_ROOM
            tokens = min(tokens, max(window.tokens, least))
        return Budget.of(self.limits, tokens, request.fixed_tokens)

    def _trigger(self, request: PendingRequest, plan: Compacted | None, is_over: bool) -> Trigger | None:
        if is_over:
            return "budget"
        if self.limits.every_steps:
            since = request.history.messages[plan.seen if plan else 0 :]
            steps = sum(message.role == "assistant" and bool(message.text or message.calls) for message in since)
            if steps >= self.limits.every_steps:
                return "step"
        if plan and plan.summary_id and not _is_current(plan, request):
            coverage, _ = plans.coverage_of(request.log.state.compactions, request.history, plan)
            if coverage and _states_policy(coverage):
                return "ledger"
        return None

    @property
    def _needs_model(self) -> bool:
        return not all(isinstance(strategy, _MODEL_FREE) for strategy in self.strategies)

    def _summarizes_ahead(self, request: PendingRequest, plan: Compacted | None, budget: Budget) -> bool:
        """The caller waits after all if the last attempt came to nothing, or a long history has no summary yet."""
        if not (self.limits.background and self._needs_model):
            return False
        status = self.background.status(request)
        backlog = request.history.tokens_from(plan.covered if plan else 0)
        return status == "working" or (status == "unused" and backlog <= 2 * budget.room)

    async def _opening_view(
        self,
        context: CompactionContext,
        entries: Sequence[ViewEntry | int],
        coverage: Coverage | None,
        is_handoff: bool,
    ) -> View:
        drafting, budget, limits = context.drafting, context.budget, self.limits
        request, history, statements = drafting.request, drafting.request.history, drafting.statements
        if is_handoff:  # A view keeps its instructions, so only a successor needs their rules quoted.
            rules = await drafting.rules_in_instructions()
            statements = [*(Utterance(-1, rule, "system") for rule in rules), *statements]
        calls = calls_in(history, request.log.state.rulings, request.log.state.ledger.fork())
        writer = NoteWriter(
            statements=statements,
            calls=await off_loop(history, list, calls),
            word_tokens=budget.user_words + FRAME_TOKENS,
            log_tokens=budget.work_log,
            role=limits.note_role,
            keep_all_words=limits.on_rules_overflow == "fail",
            can_recall=any(name_forms(tool.name)[1] == "recall" for tool in request.tools),
        )
        items = await off_loop(history, plans.items_of, entries, history)
        view = View(history, items, coverage, writer, frozenset(), limits.note_role, self.auditor.user_tools)
        reserve = budget.summary + text_tokens(SUMMARY_LABEL) if self._needs_model or coverage else 0
        if is_handoff:
            return await measured(view)
        return await view_from(history, fitting.protected, view, context, limits.keep_recent, reserve)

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
            view = await measured(view)
        return view, ran

    async def _finished(self, view: View, context: CompactionContext, *, is_handoff: bool) -> View:
        if is_handoff:
            return await view_from(view.history, view.without, view.older)
        if self.limits.reasoning == "omit":
            view = await view_from(view.history, fitting.omit_reasoning, view)
        view = await view_from(view.history, fitting.fitted, view, context)
        self._require_fit(context.drafting.request, view, context.budget)
        return view

    def _require_fit(self, request: PendingRequest, view: View, budget: Budget) -> None:
        if view.tokens <= budget.room:
            return
        scale, words = self.limits.max_tokens / max(1, budget.request), text_tokens(view.notes.user_words)
        parts = {
            "instructions, tool schemas, injected context and the ledger": request.fixed_tokens,
            "the current request": sum(item.tokens for item in view.items),
            "the words and rules that the user stated": words,
        }
        sizes = "; ".join(f"{name}, {round(tokens * scale)}" for name, tokens in parts.items() if tokens)
        other_way = ', or set on_rules_overflow = "announce"' if words else ""
        raise BudgetError(
            f"The request does not fit the budget of max_tokens = {self.limits.max_tokens}. These cannot shrink, "
            f"in estimated tokens: {sizes}. Raise max_tokens under [compaction] or shorten them{other_way}."
        )


def _least(view: View) -> View:
    """What no last resort can take away: a new request, and the user's words if all of them must be kept."""
    is_new = view.history.request() == len(view.history) - 1
    writer = replace(view.writer, calls=()) if view.writer and view.writer.keep_all_words else None
    return replace(view, items=view.items[-1:] if is_new else (), coverage=None, writer=writer)


def _states_policy(coverage: Coverage) -> bool:
    kept = (claim for claim in coverage.summary.claims if not claim.withheld)
    return any(claim.verdict == "supported" or claim.kind == "authorization" for claim in kept)


def _is_current(plan: Compacted | None, request: PendingRequest) -> bool:
    return plan is not None and plan.ledger_digest == request.ledger_digest


async def _commit(
    request: PendingRequest, began: ConversationState, events: Sequence[Event], known: int | None = None
) -> None:
    """Log events, unless the conversation was forgotten meanwhile, or the `known` compactions were overtaken."""

    def decide(state: ConversationState) -> Sequence[Event]:
        since = () if known is None else state.compactions[known:]
        is_overtaken = any(other.summary and other.thread == request.thread for other in since)
        return events if state is began and not is_overtaken else ()

    if events:
        await request.log.commit(decide)


def _event(
    request: PendingRequest, trigger: Trigger, ran: list[str], view: View, drafting: Drafting, before: int, ledger: str
) -> Compacted:
    history, coverage = request.history, view.coverage
    current, covered = (coverage.summary, coverage.covered) if coverage else (None, 0)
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
        summary=current if any(summary is current for summary in drafting.written) else None,
        interim=tuple(summary for summary in drafting.written if summary is not current),
        summary_id=current.delivered_id if current else "",
        covered=covered,
        covered_digest=history.digest(covered) or "",
        ledger_digest=ledger,
        rules=view.notes.user_words,
        work_log=view.notes.work_log,
        words_left_out=view.notes.left_out,
        problems=tuple(drafting.problems),
    )
