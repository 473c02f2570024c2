"""The permission ledger: one state, computed from events, behind the prompt, the audit and the gate."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from ..frozen import Frozen
from ..messages import Message, ToolCall
from ..text import digest_of
from .events import (
    ApprovalAnswered,
    GateDecided,
    GrantGiven,
    GrantRevoked,
    Labelled,
    PermissionsSet,
    RuleAdded,
    RuleRemoved,
    SharedUse,
)
from .labels import Labels, holder_of
from .rules import Effect, Grant, Permissions, Rule
from .tool_names import name_forms

GrantStatus = Literal["active", "spent", "expired", "revoked"]
ApprovalStatus = Literal["open", "approved", "refused", "spent"]

_STRICTNESS: dict[Effect, int] = {"allow": 0, "ask": 1, "deny": 2}
_EFFECT_WORDS: dict[Effect, str] = {"allow": "Allowed", "ask": "Needs approval", "deny": "Forbidden"}


@dataclass(frozen=True, slots=True)
class Decision:
    """What the ledger says about a call, and why."""

    effect: Effect
    reason: str
    grant_id: str = ""
    shared_use: SharedUse | None = None

    def on(self, call: ToolCall) -> GateDecided:
        return GateDecided(
            call=call, effect=self.effect, reason=self.reason, grant_id=self.grant_id, shared_use=self.shared_use
        )


@dataclass(frozen=True, slots=True)
class GrantState:
    grant: Grant
    status: GrantStatus
    uses_left: int | None

    def in_words(self) -> str:
        giver = f" by {self.grant.by}" if self.grant.by else ""
        if self.status != "active":
            return f"No longer approved ({self.status}): {self.grant.scope_in_words()}."
        limits = [] if self.uses_left is None else [f"uses left: {self.uses_left}"]
        limits += [f"counted for each {self.grant.per}"] if self.grant.per else []
        limits += [f"until {self.grant.expires.isoformat()}"] if self.grant.expires else []
        return f"Approved in advance{giver}: {self.grant.scope_in_words()}{''.join(f'; {x}' for x in limits)}."


@dataclass(frozen=True, slots=True)
class Approval:
    """A request that was put to a person, for exactly this call."""

    call: ToolCall
    status: ApprovalStatus
    reason: str = field(default="", compare=False)
    expires: datetime | None = field(default=None, compare=False)
    by: str = field(default="", compare=False)

    @property
    def is_open(self) -> bool:
        """Whether it can still be answered."""
        return self.status == "open" and (self.expires is None or datetime.now(UTC) < self.expires)

    @property
    def is_pending(self) -> bool:
        return self.status in ("open", "approved")


def resumed_id(call_id: str) -> str:
    """The id under which a paused call is made again. Nine letters and digits suit the strictest service."""
    return digest_of("resumed", call_id)[:9]


def rule_in_words(rule: Rule) -> str:
    return f"{_EFFECT_WORDS[rule.effect]}: {rule.scope_in_words()}. {rule.reason.strip()}".strip()


def permissions_in_words(permissions: Permissions) -> list[str]:
    """The rules for everyone, whatever their labels."""
    return [*map(rule_in_words, permissions.rules), LedgerState(permissions).default_in_words()]


class LedgerState:
    """The rules, grants and approvals of one conversation after the events applied so far."""

    def __init__(self, permissions: Permissions | None = None) -> None:
        self.permissions = permissions
        self.labels: Labels = {}
        self.shared_uses: dict[tuple[str, str], int] = {}
        """For a grant's id and a holder, its uses in all conversations, as far as they are known."""
        self.approvals: dict[str, Approval] = {}
        """The latest request for each call id."""
        self._added: list[Rule] = []
        self._removed: list[Rule] = []
        self._given: list[Grant] = []
        self._revoked: set[str] = set()
        self._uses: Counter[str] = Counter()

    @classmethod
    def replay(cls, permissions: Permissions, messages: Iterable[Message]) -> "LedgerState":
        """The state after a saved transcript, in which each call that needed a grant has used it."""
        state = cls(permissions)
        for message in messages:
            for call in message.calls:
                decision = state.decide(name_forms(call.name), call.parsed_arguments())
                if decision.grant_id:
                    state._uses[decision.grant_id] += 1
        return state

    def fork(self) -> "LedgerState":
        """An independent copy, on which to try events before they are logged."""
        fork = LedgerState()
        vars(fork).update({name: copy.copy(value) for name, value in vars(self).items()})
        return fork

    def apply(self, event: Frozen) -> None:
        """Take in the next event of the conversation. Those that do not concern the ledger change nothing."""
        match event:
            case PermissionsSet():
                self.permissions = event.permissions
            case Labelled():
                self.labels = event.labels
            case RuleAdded():
                self._added.append(event.rule)
                self._removed = [rule for rule in self._removed if rule != event.rule]
            case RuleRemoved():
                self._removed.append(event.rule)
            case GrantGiven():
                self._given.append(event.grant)
            case GrantRevoked():
                self._revoked.add(event.grant_id)
            case ApprovalAnswered():
                status: ApprovalStatus = "approved" if event.approved else "refused"
                self.approvals[event.call.id] = Approval(event.call, status, by=event.by)
            case GateDecided(enforced=False, effect="ask" | "deny"):
                pass  # The call ran, and nobody was asked.
            case GateDecided(effect="ask"):
                self.approvals[event.call.id] = Approval(event.call, "open", event.reason, event.expires)
            case GateDecided(shared_use=SharedUse() as use):
                key = (event.grant_id, use.holder)
                self.shared_uses[key] = max(use.number, self.shared_uses.get(key, 0))
            case GateDecided() if event.grant_id:
                self._uses[event.grant_id] += 1
            case GateDecided() if (held := self.approvals.get(event.call.id)) and held.is_pending:
                # Whether the call ran or not, its request is closed and cannot be used again.
                self.approvals[event.call.id] = replace(held, status="spent" if event.approved else "refused")

    @property
    def is_configured(self) -> bool:
        """Whether the host has written any permissions down."""
        return self.permissions is not None or bool(self._added or self._given)

    @property
    def is_changed(self) -> bool:
        """Whether the host has changed it for this conversation."""
        return bool(self._added or self._removed or self._given or self._revoked)

    @property
    def default(self) -> Effect:
        return self.permissions.default if self.permissions else "allow"

    @property
    def approval_timeout(self) -> float | None:
        return self.permissions.approval_timeout if self.permissions else None

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules in force under this conversation's labels."""
        return tuple(rule for rule in self.every_rule if rule.is_for(self.labels))

    @property
    def every_rule(self) -> tuple[Rule, ...]:
        """Also those for other labels."""
        rules: list[Rule] = []
        for rule in (*(self.permissions.rules if self.permissions else ()), *self._added):
            if rule not in self._removed and rule not in rules:
                rules.append(rule)
        return tuple(rules)

    @property
    def added_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._added if rule not in self._removed)

    @property
    def lifted_rules(self) -> tuple[Rule, ...]:
        return tuple(self._removed)

    def grants(self, now: datetime | None = None) -> tuple[GrantState, ...]:
        """Every grant for this conversation's labels, including those that no longer hold."""
        return tuple(self.state_of(grant, now) for grant in self.every_grant if grant.is_for(self.labels))

    @property
    def every_grant(self) -> tuple[Grant, ...]:
        """Also those for other labels."""
        return (*(self.permissions.grants if self.permissions else ()), *self._given)

    def shared_keys(self) -> list[tuple[str, str]]:
        """The keys of `shared_uses` that a decision here may depend on."""
        return [key for grant in self.every_grant if (key := self._shared_key(grant))]

    def decide(self, tool_names: Sequence[str], arguments: Mapping[str, Any], now: datetime | None = None) -> Decision:
        """Decide a call from rules and grants alone. `tool_names` holds every name that the tool goes by."""
        matching = [rule for rule in self.rules if rule.covers(tool_names, arguments, self.labels)]
        if matching:
            rule = max(matching, key=lambda rule: _STRICTNESS[rule.effect])
            decision = Decision(rule.effect, rule_in_words(rule))
        else:
            decision = Decision(self.default, f"{_EFFECT_WORDS[self.default]}: any tool that no rule names.")
        if decision.effect != "ask":
            return decision
        active = (state for state in self.grants(now) if state.status == "active")
        usable = [state for state in active if state.grant.covers(tool_names, arguments, self.labels)]
        if not usable:
            return decision
        chosen = min(usable, key=lambda state: state.uses_left is not None)  # Keep counted uses for when needed.
        key = self._shared_key(chosen.grant)
        use = SharedUse(holder=key[1], number=self.shared_uses.get(key, 0) + 1) if key else None
        return Decision("allow", f"Approved in advance: {chosen.grant.scope_in_words()}.", chosen.grant.id, use)

    def under(self, permissions: Sequence[Permissions]) -> list["LedgerState"]:
        """This conversation's ledger under each of several agents' permissions. These are only to be read."""
        ledgers = [copy.copy(self) for _ in permissions]
        for ledger, each in zip(ledgers, permissions, strict=True):
            ledger.permissions = each
        return ledgers or [self]

    def decide_under(
        self, permissions: Sequence[Permissions], tool_names: Sequence[str], arguments: Mapping[str, Any]
    ) -> Decision:
        """The strictest decision under each of several agents' permissions, with this conversation's changes."""
        decisions = (ledger.decide(tool_names, arguments) for ledger in self.under(permissions))
        return max(decisions, key=lambda decision: (_STRICTNESS[decision.effect], bool(decision.grant_id)))

    def in_words(self, now: datetime | None = None) -> tuple[str, ...]:
        """The ledger as sentences for a model or a person."""
        return (
            *map(rule_in_words, self.rules),
            self.default_in_words(),
            *(state.in_words() for state in self.grants(now) if state.status == "active"),
        )

    def default_in_words(self) -> str:
        return f"{_EFFECT_WORDS[self.default]}: any tool call that no rule above covers."

    def _shared_key(self, grant: Grant) -> tuple[str, str] | None:
        label = grant.per
        return (grant.id, holder_of(label, self.labels[label])) if label and label in self.labels else None

    def state_of(self, grant: Grant, now: datetime | None = None) -> GrantState:
        now = now or datetime.now(UTC)
        used = self.shared_uses.get(key, 0) if (key := self._shared_key(grant)) else self._uses[grant.id]
        left = None if grant.uses is None else max(0, grant.uses - used)
        status: GrantStatus = "active"
        if grant.id in self._revoked:
            status = "revoked"
        elif left == 0:
            status = "spent"
        elif grant.expires is not None and now >= grant.expires:
            status = "expired"
        return GrantState(grant, status, left)
