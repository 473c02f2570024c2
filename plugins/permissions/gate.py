"""The gate: allows, pauses or refuses tool calls from the ledger alone. It never reads prose."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import ClassVar

from ...record.errors import StoreError
from ...record.events import ApprovalAnswered, Event, GateDecided, Labelled, PermissionsSet
from ...record.log import ConversationLog, ConversationState
from ...record.permissions.labels import Labels
from ...record.permissions.ledger import Approval, Decision, LedgerState
from ...record.permissions.rules import Permissions
from ...record.permissions.tool_names import is_named, name_forms
from ...telemetry.reporter import Reporter
from . import outcomes
from .uses import ApprovalAnswer, ToolUse, refusal

REFUSED = "Approval was refused."
EXPIRED = "Nobody answered the request for approval in time."
_UNANSWERABLE = "An approval for any arguments is in force in this session, so no person would be shown this call."
_JUST_REFUSED = "A person has just refused this very call. Do not make it again unless the user asks for it."
_BY_STATUS = {"spent": "The approval for this call has been used.", "refused": REFUSED}


def configured(
    state: ConversationState, permissions: Permissions | None, labels: Labels | None = None
) -> tuple[LedgerState, list[Event]]:
    """A copy of the ledger under these permissions and labels, and the events that log those that are new."""
    ledger = state.ledger.fork()
    events: list[Event] = []
    if labels is not None and labels != ledger.labels:
        events.append(Labelled(labels=dict(labels)))
    if not (permissions is None or permissions is ledger.permissions or permissions == ledger.permissions):
        events.append(PermissionsSet(permissions=permissions))
    for event in events:
        ledger.apply(event)
    return ledger, events


def _denial_of(request: Approval | None) -> GateDecided | None:
    """The decision that a request amounts to, if it was refused or has expired."""
    if request is None or request.is_open or request.status in ("approved", "spent"):
        return None
    return GateDecided(call=request.call, effect="deny", reason=_BY_STATUS.get(request.status, EXPIRED), by=request.by)


@dataclass(frozen=True)
class Gate:
    """`permissions` are those of the agents that this one works for, then its own. The strictest decides."""

    enforces: ClassVar[bool] = True

    log: ConversationLog
    reporter: Reporter
    permissions: tuple[Permissions, ...] = ()
    labels: Labels | None = None
    """None if the host gave this run none, so that the conversation's own hold."""
    user_tools: Sequence[str] = ()
    decisions: list[GateDecided] = field(default_factory=list)
    """Those of this run and its sub-agents that were enforced."""
    agent: str = ""
    """Goes into each request that this gate opens."""

    def configured(self, state: ConversationState) -> tuple[LedgerState, list[Event]]:
        return configured(state, self.permissions[-1] if self.permissions else None, self.labels)

    @property
    def ledger(self) -> LedgerState:
        """As last read. Another run of the conversation may have had other labels."""
        state = self.log.state
        return state.ledger if self.labels in (None, state.ledger.labels) else self.configured(state)[0]

    def decision(self, use: ToolUse) -> Decision:
        """What the ledger, as last read, says of a call."""
        return self.ledger.decide_under(self.permissions, use.names, use.effective_arguments)

    def restricts(self, names: Sequence[str]) -> bool:
        """Whether any call of this tool could need approval or be denied."""
        rules = (rule for ledger in self.ledger.under(self.permissions) for rule in ledger.rules)
        is_named_by_rule = any(rule.effect != "allow" and rule.names(names) for rule in rules)
        return is_named_by_rule or not self.allows_outright(ToolUse("", tuple(names), {}))

    def allows_outright(self, use: ToolUse) -> bool:
        """Whether a call needs neither a grant nor an approval."""
        decision = self.decision(use)
        return decision.effect == "allow" and not decision.grant_id

    def would_ask(self, use: ToolUse) -> bool:
        return self.decision(use).effect == "ask"

    def was_just_refused(self, use: ToolUse) -> bool:
        """Whether a person refused this very call of a model's, and the user has not spoken since."""
        state = self.log.state
        since = state.refused.get((use.names[0], use.call.arguments)) if state.refused and use.by_model else None
        return since is not None and not any(
            (message.role == "user" and message.has_authority)
            or any(not r.origin and is_named(name_forms(r.name), *self.user_tools) for r in message.results)
            for message in state.messages[since:]
        )

    def is_approved(self, use: ToolUse) -> bool:
        """Whether the ledger, as last read, holds a person's approval of this very call."""
        request = self.log.state.ledger.approvals.get(use.call_id)
        return request in (Approval(use.call, "approved"), Approval(use.call, "spent"))

    async def count_shared_uses(self) -> None:
        """Read how often other conversations have used the grants that are counted `per` label."""
        ledgers = self.ledger.under(self.permissions)
        await self.log.count_shared({key for ledger in ledgers for key in ledger.shared_keys()})

    async def ask(self, uses: Sequence[ToolUse], *, unanswerable: Collection[str] = ()) -> frozenset[str]:
        """Open an approval request for each call of a batch that needs one, and return their call ids.

        `unanswerable` names the tools whose requests the host would answer without showing them. Those are refused.
        """

        def decide(state: ConversationState) -> list[Event]:
            ledger, events = self.configured(state)
            timeouts = [t for each in ledger.under(self.permissions) if (t := each.approval_timeout)]
            expires = datetime.now(UTC) + timedelta(seconds=min(timeouts)) if timeouts else None
            for use in uses if ledger.is_configured else ():
                decision = ledger.decide_under(self.permissions, use.names, use.effective_arguments)
                if decision.grant_id:  # The next call of the batch must not count on the same use.
                    ledger.apply(decision.on(use.call))
                elif decision.effect == "ask" and use.names[0] not in unanswerable and not self.was_just_refused(use):
                    request = decision.on(use.call).model_copy(update={"expires": expires, "agent": self.agent})
                    events.append(self.reporter.stamped(request))
            return events

        await self.count_shared_uses()
        asked = [event for event in await self.log.commit(decide) if isinstance(event, GateDecided)]
        self._report(asked)
        return frozenset(event.call.id for event in asked)

    async def answer(self, answers: Sequence[ApprovalAnswer], *, request_id: str = "") -> int:
        """Log a person's answers, and say how many counted. Only one to an open request does, and a refusal wins.

        With `request_id`, that very request must be the one that is open for the call. Without, the answers are the
        run's own, so a refusal also takes back an approval that is not spent: the host will not run the call.
        """
        final = {answer.call_id: answer for answer in sorted(answers, key=lambda answer: not answer.approved)}

        def counts(answer: ApprovalAnswer, request: Approval, state: ConversationState) -> bool:
            if request_id:
                return request.is_open and request_id == state.request_id(answer.call_id)
            return request.is_open or (request.status == "approved" and not answer.approved)

        def decide(state: ConversationState) -> list[Event]:
            requests = ((state.ledger.approvals.get(call_id), answer) for call_id, answer in final.items())
            return [
                ApprovalAnswered(call=request.call, approved=answer.approved, by=answer.by)
                for request, answer in requests
                if request and counts(answer, request, state)
            ]

        logged = [event for event in await self.log.commit(decide) if isinstance(event, ApprovalAnswered)]
        # An approval is reported when its call runs. A refused call never comes back to the gate.
        self._report(
            [GateDecided(call=e.call, effect="deny", reason=REFUSED, by=e.by) for e in logged if not e.approved]
        )
        return len(logged)

    def go_on_without(self, call_id: str) -> None:
        """Show this run's caller a paused call that was refused elsewhere, or expired. The record has it already."""
        request = self.log.state.ledger.approvals.get(call_id)
        denial = _denial_of(request) if self.enforces else None
        if denial and not any(each.call == denial.call and each.effect == "deny" for each in self.decisions):
            self.decisions.append(denial)

    async def admit(self, use: ToolUse, *, unanswerable: Collection[str] = (), resumed: bool = False) -> str | None:
        """Decide a call that is about to run, spending its grant or approval.

        None if it may run, else the text in place of its result. A call that is `resumed` after a pause may have
        started already, in another worker or in a turn that the host did not save. It then gets that result.
        """

        def has_started(state: ConversationState) -> bool:
            start = state.starts.of(use.call_id) if resumed else None
            return start is not None and start.call == use.call

        def decide(state: ConversationState) -> list[Event]:
            ledger, events = self.configured(state)
            if has_started(state) or not ledger.is_configured:
                return []
            return [*events, self.reporter.stamped(self._settle(ledger, use, unanswerable, resumed))]

        try:
            if not self.permissions and not (await self.log.refresh()).ledger.is_configured:
                return None
            await self.count_shared_uses()
            with self.reporter.span("gate", self.log.id) as span:
                decided = next((e for e in await self.log.commit(decide) if isinstance(e, GateDecided)), None)
                if decided:
                    span.report(decided)
                    self.decisions.extend([decided] if self.enforces else ())
        except StoreError as error:
            if not self.enforces:
                raise
            raise StoreError(f"{use.names[0]} did not run, because the decision could not be logged. {error}") from None
        if decided is None and has_started(self.log.state):
            return await outcomes.replay(self.log, use.call_id, use.names[0])
        return refusal(use.names[0], decided.reason) if decided and decided.effect != "allow" else None

    def _report(self, events: Sequence[GateDecided]) -> None:
        for event in events:
            with self.reporter.span("gate", self.log.id) as span:
                span.report(event)
        self.decisions.extend(events if self.enforces else ())

    def _settle(self, ledger: LedgerState, use: ToolUse, unanswerable: Collection[str], resumed: bool) -> GateDecided:
        call = use.call
        decision = ledger.decide_under(self.permissions, use.names, use.effective_arguments)
        request = ledger.approvals.get(call.id)
        request = request if request and request.call == call else None
        if decision.effect != "deny" and request and request.status == "approved":
            reason = "A person approved this call."
            return GateDecided(call=call, effect="allow", reason=reason, approved=True, by=request.by)
        if resumed and decision.effect == "allow" and (denial := _denial_of(request)):
            # A grant or a lifted rule does not undo a person's no.
            return denial
        if decision.effect != "ask" or not self.enforces:
            return decision.on(call)
        if call.name in unanswerable:
            why = _UNANSWERABLE
        elif request and not request.is_open:
            why = _BY_STATUS.get(request.status, EXPIRED)
        elif self.was_just_refused(use):
            why = _JUST_REFUSED
        else:
            why = "No person has approved this call with these arguments."
        return GateDecided(call=call, effect="deny", reason=f"{decision.reason} {why}")
