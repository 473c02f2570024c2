"""Follows the ledger and the gate through a conversation: who allowed or stopped each call."""

from dataclasses import dataclass
from datetime import datetime

from ...record import events as e
from ...record.permissions.labels import Labels
from ...record.permissions.ledger import GrantState, LedgerState, permissions_in_words, rule_in_words
from ...record.permissions.rules import Grant
from ..phrases import call_in_words, labels_in_words
from .story import Link, Ruling, Tone

LedgerChange = e.PermissionsSet | e.Labelled | e.RuleAdded | e.RuleRemoved | e.GrantGiven | e.GrantRevoked


@dataclass(frozen=True)
class Account:
    """An event of the gate or the ledger, in words."""

    who: str
    headline: str
    text: str = ""
    tone: Tone = "plain"
    links: tuple[Link, ...] = ()


class PermissionTrail:
    def __init__(self) -> None:
        self.rulings: list[Ruling] = []
        self._ledger = LedgerState()
        self._grants: dict[str, tuple[Grant, int]] = {}
        self._asked: dict[str, Ruling] = {}

    @property
    def labels(self) -> Labels:
        return self._ledger.labels

    def in_words(self, now: datetime) -> tuple[str, ...]:
        if not self._ledger.is_configured:
            return ()
        lapsed = (state.in_words() for state in self._ledger.grants(now) if state.status != "active")
        return (*self._ledger.in_words(now), *lapsed)

    def follow(self, entry: e.Entry, event: LedgerChange | e.GateDecided | e.ApprovalAnswered) -> Account:
        self._ledger.apply(event)
        if isinstance(event, e.GateDecided):
            return self._decided(entry.sequence, event)
        if isinstance(event, e.ApprovalAnswered):
            return self._answered(entry.sequence, event)
        return self._changed(entry, event)

    def _decided(self, sequence: int, event: e.GateDecided) -> Account:
        if not event.enforced and event.effect != "allow":
            self.rulings.append(
                Ruling(event.call, sequence, "would ask" if event.effect == "ask" else "would deny", event.reason)
            )
            verb = "paused" if event.effect == "ask" else "denied"
            return Account("gate", f"Not enforced: would have {verb} {call_in_words(event.call)}", event.reason, "warn")
        ruling = self._asked.pop(event.call.id, None)
        continued = {"ask": ("waiting",), "allow": ("waiting", "approved"), "deny": ("waiting", "approved", "refused")}
        if ruling is None or ruling.call != event.call or ruling.status not in continued[event.effect]:
            ruling = Ruling(event.call, sequence, "waiting", event.reason)
            self.rulings.append(ruling)

        ruling.is_due = False
        if event.effect == "ask":
            self._asked[event.call.id] = ruling
        elif event.effect == "deny":
            if ruling.status != "refused":
                ruling.status, ruling.reason, ruling.authority = "denied", event.reason, None
        elif event.approved:
            ruling.status, ruling.authority = "approved", ruling.authority or Link("Approved by a person")
        else:
            ruling.status, ruling.reason, ruling.authority = "allowed", event.reason, self._grant(event.grant_id)

        if event.effect == "allow" and not ruling.authority:
            return Account("gate", f"{event.call.name} · {event.reason}", tone="quiet")
        verb = {"allow": "Allowed", "ask": "Paused", "deny": "Denied"}[event.effect]
        links = (ruling.authority,) if ruling.authority else ()
        return Account("gate", f"{verb} {call_in_words(event.call)}", event.reason, ruling.tone, links)

    def _answered(self, sequence: int, event: e.ApprovalAnswered) -> Account:
        ruling = self._asked.get(event.call.id)
        if ruling is None:
            ruling = self._asked[event.call.id] = Ruling(event.call, sequence, "waiting", "")
            self.rulings.append(ruling)
        ruling.status = "approved" if event.approved else "refused"
        ruling.is_due = event.approved
        answer = f"{ruling.fate.capitalize()} by {event.by or 'a person (name not recorded)'}"
        ruling.authority = Link(answer, f"e{sequence}")
        return Account("approval", f"{answer}: {call_in_words(event.call)}", tone=ruling.tone)

    def _grant(self, grant_id: str) -> Link | None:
        if grant_id not in self._grants:
            return Link(f"Grant {grant_id}") if grant_id else None
        grant, sequence = self._grants[grant_id]
        return Link(f"Grant {grant_id}, given by {grant.by or 'the host (name not recorded)'}", f"e{sequence}")

    def _changed(self, entry: e.Entry, event: LedgerChange) -> Account:
        match event:
            case e.PermissionsSet():
                self._grants.update({grant.id: (grant, entry.sequence) for grant in event.permissions.grants})
                lines = (*permissions_in_words(event.permissions), *map(_grant_in_words, event.permissions.grants))
                return Account("ledger", "Permissions set", "\n".join(lines))
            case e.Labelled():
                return Account("ledger", "Labels set", labels_in_words(event.labels) or "None.")
            case e.GrantGiven():
                self._grants[event.grant.id] = (event.grant, entry.sequence)
                return Account("ledger", f"Grant given{_by(event.grant.by)}", _grant_in_words(event.grant), "good")
            case e.GrantRevoked():
                given = self._grant(event.grant_id)
                links = (given,) if given and given.anchor else ()
                return Account("ledger", f"Grant {event.grant_id} revoked{_by(event.by)}", tone="warn", links=links)
            case e.RuleAdded() | e.RuleRemoved():
                verb = "added" if isinstance(event, e.RuleAdded) else "lifted"
                return Account("ledger", f"Rule {verb}{_by(event.by)}", rule_in_words(event.rule), "warn")


def _grant_in_words(grant: Grant) -> str:
    return f"{GrantState(grant, 'active', grant.uses).in_words()} (grant {grant.id})"


def _by(name: str) -> str:
    return f" by {name}" if name else ""
