"""The events that change a ledger. They are stored, so they are part of the record's format."""

from typing import Literal

from pydantic import AwareDatetime

from ..decided import Decided
from ..frozen import Frozen
from ..messages import ToolCall
from .rules import Effect, Grant, Permissions, Rule


class SharedUse(Frozen):
    """One use of a grant that is counted across conversations. The store takes each `number` once."""

    holder: str
    """Stands for the label and its value."""
    number: int


class GateDecided(Decided):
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
    by: str = ""
    """Who answered the request for approval."""
    expires: AwareDatetime | None = None
    """When the request that this opens can no longer be answered."""
    shared_use: SharedUse | None = None
    agent: str = ""
    """For a request: a digest by which the agent that is to resume it is known again."""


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


class Labelled(Frozen):
    """The conversation's labels, logged whenever they differ from the last ones logged."""

    type: Literal["labels"] = "labels"
    labels: dict[str, str]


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


LedgerEvent = (
    GateDecided | ApprovalAnswered | PermissionsSet | Labelled | RuleAdded | RuleRemoved | GrantGiven | GrantRevoked
)
