"""The events that change a ledger. They are stored, so they are part of the record's format."""

from typing import Literal

from ..frozen import Frozen
from ..messages import ToolCall
from .rules import Effect, Grant, Permissions, Rule


class GateDecided(Frozen):
    """The gate's decision on a call. `ask` opens an approval request; `allow` spends the grant or approval used."""

    type: Literal["gate"] = "gate"
    call: ToolCall
    effect: Effect
    reason: str
    grant_id: str = ""
    approved: bool = False
    """Whether the call was allowed on a person's approval."""
    untraced: tuple[str, ...] = ()
    """The arguments with a number that has no accepted source, if they and not the ledger stopped the call."""


class ApprovalAnswered(Frozen):
    """A person's answer to the open request for this call."""

    type: Literal["approval"] = "approval"
    call: ToolCall
    approved: bool
    by: str = ""


class PermissionsSet(Frozen):
    """The configured permissions, logged whenever they differ from the last ones logged."""

    type: Literal["permissions"] = "permissions"
    permissions: Permissions


class RuleAdded(Frozen):
    type: Literal["rule_added"] = "rule_added"
    rule: Rule
    by: str = ""


class RuleRemoved(Frozen):
    type: Literal["rule_removed"] = "rule_removed"
    rule: Rule
    by: str = ""


class GrantGiven(Frozen):
    type: Literal["grant"] = "grant"
    grant: Grant


class GrantRevoked(Frozen):
    type: Literal["grant_revoked"] = "grant_revoked"
    grant_id: str
    by: str = ""


LedgerEvent = GateDecided | ApprovalAnswered | PermissionsSet | RuleAdded | RuleRemoved | GrantGiven | GrantRevoked
