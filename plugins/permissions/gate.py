"""The gate: allows, pauses or refuses tool calls from the ledger alone. It never reads prose."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic_core import to_jsonable_python

from ...record.errors import ConfigurationError, StoreError
from ...record.events import ApprovalAnswered, Event, GateDecided, PermissionsSet
from ...record.log import ConversationLog, ConversationState
from ...record.messages import MARK, ToolCall
from ...record.permissions.ledger import Approval, Decision, LedgerState
from ...record.permissions.rules import Permissions
from ...record.permissions.tool_names import is_named, name_forms
from ...telemetry import Telemetry
from . import outcomes

logger = logging.getLogger("onrecord")

_UNANSWERABLE = "An approval for any arguments is in force in this session, so no person would be shown this call."
_JUST_REFUSED = "A person has just refused this very call. Do not make it again unless the user asks for it."


def _jsonable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        try:
            return to_jsonable_python(value, fallback=str, bytes_mode="base64")
        except ValueError:  # One of the host's own objects, which refers to itself.
            return f"<{type(value).__name__}>"

    return {name: plain(value) for name, value in arguments.items()}


@dataclass(frozen=True)
class ToolUse:
    """A call as the tool would receive it."""

    call_id: str
    names: tuple[str, ...]
    """Every name that the tool goes by, the full one first."""
    arguments: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """What the tool uses for the arguments that the call leaves out."""
    by_model: bool = True

    @property
    def call(self) -> ToolCall:
        """The call in one spelling, so that an approval can be bound to it."""
        arguments = json.dumps(_jsonable(self.arguments), sort_keys=True, ensure_ascii=False)
        return ToolCall(self.call_id, self.names[0], arguments)

    @property
    def effective_arguments(self) -> dict[str, Any]:
        return _jsonable({**self.defaults, **self.arguments})


@dataclass(frozen=True)
class ApprovalAnswer:
    """A person's answer to an approval request."""

    call_id: str
    approved: bool
    by: str = ""


def configured(state: ConversationState, permissions: Permissions | None) -> tuple[LedgerState, list[Event]]:
    """A copy of the ledger under these permissions, and the event that logs them if they are new."""
    ledger = state.ledger.fork()
    if permissions is None or permissions is ledger.permissions or permissions == ledger.permissions:
        return ledger, []
    ledger.apply(event := PermissionsSet(permissions=permissions))
    return ledger, [event]


def refusal(tool: str, reason: str) -> str:
    """What the model is told in place of a result."""
    return f"{MARK} Denied: {tool} did not run. {reason}"


@lru_cache(maxsize=64)
def _warn_of_hosted_tool(name: str) -> None:
    logger.warning("The service runs %s, out of the gate's reach, so it is offered only if the ledger allows it.", name)


@dataclass(frozen=True)
class Gate:
    """`permissions` are those of the agents that this one works for, then its own. The strictest decides."""

    log: ConversationLog
    conversation_id: str | None
    telemetry: Telemetry
    permissions: tuple[Permissions, ...]
    user_tools: Sequence[str] = ()

    @property
    def own_permissions(self) -> Permissions | None:
        return self.permissions[-1] if self.permissions else None

    def may_go_ungated(self, names: Sequence[str]) -> bool:
        """Whether a tool that the service runs may be offered: only if the ledger allows every call of it."""
        if restricted := self.restricts(names):
            _warn_of_hosted_tool(names[0])
        return not restricted

    def restricts(self, names: Sequence[str]) -> bool:
        """Whether any call of this tool could need approval or be denied."""
        ledger = self.log.state.ledger
        decision = ledger.decide_under(self.permissions, names, {})
        rules = (*ledger.rules, *(rule for permissions in self.permissions[:-1] for rule in permissions.rules))
        is_named_by_rule = any(rule.effect != "allow" and rule.names(names) for rule in rules)
        return decision.effect != "allow" or bool(decision.grant_id) or is_named_by_rule

    def was_just_refused(self, use: ToolUse) -> bool:
        """Whether a person refused this very call of a model's, and the user has not spoken since."""
        state = self.log.state
        since = state.refused.get((use.names[0], use.call.arguments)) if state.refused and use.by_model else None
        return since is not None and not any(
            (message.role == "user" and message.has_authority)
            or any(not r.origin and is_named(name_forms(r.name), *self.user_tools) for r in message.results)
            for message in state.messages[since:]
        )

    def allows_outright(self, use: ToolUse) -> bool:
        """Whether the ledger, as last read, allows a call without a grant or an approval."""
        decision = self._decision(use)
        return decision.effect == "allow" and not decision.grant_id

    def would_ask(self, use: ToolUse) -> bool:
        return self._decision(use).effect == "ask"

    def is_approved(self, use: ToolUse) -> bool:
        """Whether the ledger, as last read, holds a person's approval of this very call."""
        request = self.log.state.ledger.approvals.get(use.call_id)
        return request in (Approval(use.call, "approved"), Approval(use.call, "spent"))

    def require_ungated(self, uses: Sequence[ToolUse]) -> None:
        """Refuse to hand the host calls that it would run itself, unless the ledger allows them outright."""
        for use in uses:
            if not self.allows_outright(use):
                raise ConfigurationError(
                    f"The ledger restricts {use.names[0]}, but the framework does not run this tool, so the gate "
                    "cannot stop it. Give the tool an implementation and leave automatic invocation on, or allow it."
                )

    async def ask(self, uses: Sequence[ToolUse], *, unanswerable: Collection[str] = ()) -> frozenset[str]:
        """Open an approval request for each call of a batch that needs one, and return their call ids.

        `unanswerable` names the tools whose requests the host would answer without showing them. Those are refused.
        """

        def decide(state: ConversationState) -> list[Event]:
            ledger, events = configured(state, self.own_permissions)
            for use in uses if ledger.is_configured else ():
                decision = ledger.decide_under(self.permissions, use.names, use.effective_arguments)
                if decision.grant_id:  # The next call of the batch must not count on the same use.
                    ledger.apply(GateDecided(call=use.call, effect="allow", reason="", grant_id=decision.grant_id))
                elif decision.effect == "ask" and use.names[0] not in unanswerable and not self.was_just_refused(use):
                    events.append(GateDecided(call=use.call, effect="ask", reason=decision.reason))
            return events

        asked = [event for event in await self.log.commit(decide) if isinstance(event, GateDecided)]
        for event in asked:
            with self.telemetry.span("gate", self.conversation_id) as span:
                span.report(event)
        return frozenset(event.call.id for event in asked)

    async def answer(self, answers: Sequence[ApprovalAnswer]) -> None:
        """Log a person's answers. One to anything but an open request counts for nothing, and a refusal wins."""
        final = {answer.call_id: answer for answer in sorted(answers, key=lambda answer: not answer.approved)}

        def decide(state: ConversationState) -> list[Event]:
            requests = ((state.ledger.approvals.get(call_id), answer) for call_id, answer in final.items())
            return [
                ApprovalAnswered(call=request.call, approved=answer.approved, by=answer.by)
                for request, answer in requests
                if request and request.status == "open"
            ]

        await self.log.commit(decide)

    async def admit(self, use: ToolUse, *, unanswerable: Collection[str] = (), resumed: bool = False) -> str | None:
        """Decide a call that is about to run, spending its grant or approval.

        None if it may run, else the text in place of its result. A call that is `resumed` after a pause may have
        started already, in another worker or in a turn that the host did not save. It then gets that result.
        """

        def has_started(state: ConversationState) -> bool:
            start = state.starts.of(use.call_id) if resumed else None
            return start is not None and start.call == use.call

        def decide(state: ConversationState) -> list[Event]:
            if has_started(state):
                return []
            ledger, events = configured(state, self.own_permissions)
            return [*events, self._settle(ledger, use, unanswerable)] if ledger.is_configured else []

        try:
            if not self.permissions and not (await self.log.refresh()).ledger.is_configured:
                return None
            with self.telemetry.span("gate", self.conversation_id) as span:
                decided = next((e for e in await self.log.commit(decide) if isinstance(e, GateDecided)), None)
                if decided:
                    span.report(decided)
        except StoreError as error:
            raise StoreError(f"{use.names[0]} did not run, because the decision could not be logged. {error}") from None
        if decided is None and has_started(self.log.state):
            return await outcomes.replay(self.log, use.call_id, use.names[0])
        return refusal(use.names[0], decided.reason) if decided and decided.effect != "allow" else None

    async def refuse_untraced(self, use: ToolUse, reason: str, arguments: tuple[str, ...]) -> str:
        """Log that a call is stopped for the numbers in these arguments, and give the refusal."""
        decided = GateDecided(call=use.call, effect="deny", reason=reason, untraced=arguments)
        if (decision := self._decision(use)).effect == "deny":  # The model must not be told that other values would do.
            decided = GateDecided(call=use.call, effect="deny", reason=decision.reason)
        with self.telemetry.span("gate", self.conversation_id) as span:
            await self.log.append(decided)
            span.report(decided)
        return refusal(decided.call.name, decided.reason)

    def _decision(self, use: ToolUse) -> Decision:
        return self.log.state.ledger.decide_under(self.permissions, use.names, use.effective_arguments)

    def _settle(self, ledger: LedgerState, use: ToolUse, unanswerable: Collection[str]) -> GateDecided:
        call = use.call
        decision = ledger.decide_under(self.permissions, use.names, use.effective_arguments)
        request = ledger.approvals.get(call.id)
        status = request.status if request and request.call == call else None
        if decision.effect != "deny" and status == "approved":
            return GateDecided(call=call, effect="allow", reason="A person approved this call.", approved=True)
        if decision.effect != "ask":
            return GateDecided(call=call, effect=decision.effect, reason=decision.reason, grant_id=decision.grant_id)
        if call.name in unanswerable:
            why = _UNANSWERABLE
        elif status == "spent":
            why = "The approval for this call has been used."
        elif status == "refused":
            why = "Approval was refused."
        elif self.was_just_refused(use):
            why = _JUST_REFUSED
        else:
            why = "No person has approved this call with these arguments."
        return GateDecided(call=call, effect="deny", reason=f"{decision.reason} {why}")
