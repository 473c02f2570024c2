"""Rules and grants, as a host writes them."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from itertools import starmap
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, Field, JsonValue, field_validator, model_validator

from ..frozen import Enforce, Frozen
from ..text import digest_of
from . import conditions
from .labels import NO_LABELS, Labels
from .tool_names import is_glob, is_named, may_be_named

Effect = Literal["allow", "ask", "deny"]

_Name = Annotated[str, Field(min_length=1)]
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _CallPattern(Frozen):
    tool: _Name | Annotated[tuple[_Name, ...], Field(min_length=1)] = Field(
        description="A tool's name or a glob, or a list of them."
    )
    when: dict[str, JsonValue] = Field(default_factory=dict, description="Conditions by argument, which must all hold.")
    who: dict[str, JsonValue] = Field(default_factory=dict, description="Conditions by label, which must all hold.")

    @field_validator("when", "who")
    @classmethod
    def _conditions_are_valid(cls, when: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for argument, condition in when.items():
            conditions.validate(argument, condition)
        return when

    @property
    def tools(self) -> tuple[str, ...]:
        return (self.tool,) if isinstance(self.tool, str) else self.tool

    @property
    def restricts(self) -> bool:
        """Whether a doubt about a call puts it in scope."""
        return False

    def names(self, tool_names: Sequence[str]) -> bool:
        """Whether this is about a tool, given every name that the tool goes by."""
        return (may_be_named if self.restricts else is_named)(tool_names, *self.tools)

    def is_for(self, labels: Labels) -> bool:
        """Whether it holds in a conversation with these labels."""
        return all(
            conditions.holds(condition, labels[name], labels, in_doubt=self.restricts)
            if name in labels
            else self.restricts
            for name, condition in self.who.items()
        )

    def covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any], labels: Labels = NO_LABELS) -> bool:
        if not (self.names(tool_names) and self.is_for(labels)):
            return False
        for name, condition in self.when.items():
            value = conditions.look_up(arguments, name)
            if value is conditions.MISSING:
                # A glob spans tools that have no such argument; on a named tool its absence is a doubt.
                if not (self.restricts and may_be_named(tool_names, *(t for t in self.tools if not is_glob(t)))):
                    return False
            elif not conditions.holds(condition, value, labels, in_doubt=self.restricts):
                return False
        return True

    def scope_in_words(self) -> str:
        """The tools and the conditions in plain words."""
        when, who = (" and ".join(starmap(conditions.describe, each.items())) for each in (self.when, self.who))
        return ", ".join(self.tools) + (f" when {when}" if when else "") + (f", where the {who}" if who else "")


class Rule(_CallPattern):
    """What happens to the calls in scope. Among the rules that match, the strictest wins.

    `tool` is a name or a glob, or a list of them. `when` holds conditions by argument name and `who` by label, all
    of which must hold. The model and the approver are shown `reason`. A condition that could never be evaluated
    raises pydantic's `ValidationError`.
    """

    effect: Effect = Field(description="What happens to a call that matches.")
    reason: str = Field(default="", description="Shown to the model, and to whoever is asked to approve.")

    @property
    def restricts(self) -> bool:
        return self.effect != "allow"


class Grant(_CallPattern):
    """Approval given in advance: it turns `ask` into `allow` for the calls in scope, and never lifts a `deny`.

    `tool`, `when` and `who` are as in a `Rule`, and `by` says who gave it. `uses` limits the calls in one
    conversation, or with `per` in all conversations that have the same value of that label.
    """

    uses: int | None = Field(
        default=None, ge=1, description="How many calls it allows in a conversation. Unset, any number."
    )
    per: _Name | None = Field(
        default=None,
        description="A label. Uses are then counted across all conversations that have the same value of it.",
    )
    expires: AwareDatetime | None = Field(
        default=None, description="When it ends: a time with its offset, or a date, which means its start in UTC."
    )
    by: str = Field(default="", description="Who gave it.")
    id: str = Field(
        default="", description="Names it, and its count of uses. Unset, it follows from the grant's scope."
    )

    @model_validator(mode="after")
    def _per_has_uses_to_count(self) -> Self:
        if self.per and self.uses is None:
            raise ValueError("per says across which conversations uses are counted; set uses too, or remove it")
        return self

    @field_validator("expires", mode="before")
    @classmethod
    def _a_date_means_its_start(cls, expires: Any) -> Any:
        day = date.fromisoformat(expires) if isinstance(expires, str) and _DATE.fullmatch(expires) else expires
        return datetime.combine(day, time(), UTC) if type(day) is date else expires

    def is_for(self, labels: Labels) -> bool:
        return super().is_for(labels) and (self.per is None or self.per in labels)


class Permissions(Frozen):
    """The rules and grants that every conversation starts with. `default` is for calls that no rule covers.

    With `strict`, one that cannot match is an error and not a warning. A request for approval expires after
    `approval_timeout` seconds. With `enforce` off, decisions are only recorded; unset, the general setting holds.
    """

    default: Effect = Field(default="allow", description="What happens to a call that no rule covers.")
    rules: tuple[Rule, ...] = Field(default=(), description="Among the rules that match a call, the strictest wins.")
    grants: tuple[Grant, ...] = Field(
        default=(), description="Approvals given in advance. A grant never lifts a `deny`."
    )
    strict: bool = Field(default=False, description="Make a rule that cannot match an error, and not a warning.")
    approval_timeout: float | None = Field(
        default=None,
        gt=0,
        le=10**9,
        description="Seconds after which a request for approval expires. Unset, it never does.",
    )
    enforce: Enforce = None

    @field_validator("grants")
    @classmethod
    def _grants_have_ids(cls, grants: tuple[Grant, ...]) -> tuple[Grant, ...]:
        # Ids follow from the scope, so a spent grant stays spent when the settings are reordered or reloaded.
        named: dict[str, Grant] = {}
        for grant in grants:
            if grant.id in named:
                raise ValueError(f"two grants have the id '{grant.id}'; give each its own")
            scope = [grant.when, *([grant.who, grant.per] if grant.who or grant.per else ())]
            digest = digest_of(*grant.tools, *(json.dumps(part, sort_keys=True) for part in scope))
            grant_id = grant.id or f"grant-{digest[:12]}"
            while grant_id in named:
                grant_id += "+"
            named[grant_id] = grant.model_copy(update={"id": grant_id})
        return tuple(named.values())
