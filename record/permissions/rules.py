"""Rules and grants, as a host writes them."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import Any, Literal

from pydantic import AwareDatetime, Field, JsonValue, field_validator

from ..frozen import Frozen
from ..text import digest_of
from . import conditions
from .tool_names import is_glob, is_named, may_be_named

Effect = Literal["allow", "ask", "deny"]

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _CallPattern(Frozen):
    tool: str = Field(min_length=1)
    when: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("when")
    @classmethod
    def _conditions_are_valid(cls, when: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for argument, condition in when.items():
            conditions.validate(argument, condition)
        return when

    def names(self, tool_names: Sequence[str]) -> bool:
        """Whether this is about a tool, given every name that the tool goes by."""
        return is_named(tool_names, self.tool)

    def scope_in_words(self) -> str:
        """The tool and the conditions in plain words."""
        when = " and ".join(conditions.describe(name, condition) for name, condition in self.when.items())
        return f"{self.tool} when {when}" if when else self.tool

    def _covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any], *, in_doubt: bool) -> bool:
        if not self.names(tool_names):
            return False
        for name, condition in self.when.items():
            value = conditions.look_up(arguments, name)
            if value is conditions.MISSING:
                # A glob spans tools that have no such argument; on a named tool its absence is a doubt.
                if not in_doubt or is_glob(self.tool):
                    return False
            elif not conditions.holds(condition, value, in_doubt=in_doubt):
                return False
        return True


class Rule(_CallPattern):
    """What happens to the calls in scope. Among the rules that match, the strictest wins.

    `tool` is a name or a glob. `when` holds conditions by argument name, all of which must hold. A condition that
    could never be evaluated raises pydantic's `ValidationError`.
    """

    effect: Effect

    def names(self, tool_names: Sequence[str]) -> bool:
        return super().names(tool_names) if self.effect == "allow" else may_be_named(tool_names, self.tool)

    def covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any]) -> bool:
        return self._covers(tool_names, arguments, in_doubt=self.effect != "allow")


class Grant(_CallPattern):
    """Approval given in advance: it turns `ask` into `allow` for the calls in scope, and never lifts a `deny`.

    `tool` and `when` are as in a `Rule`. `uses` limits the calls in one conversation, and `by` says who gave it.
    """

    uses: int | None = Field(default=None, ge=1)
    expires: AwareDatetime | None = None
    by: str = ""
    id: str = ""

    @field_validator("expires", mode="before")
    @classmethod
    def _a_date_means_its_start(cls, expires: Any) -> Any:
        day = date.fromisoformat(expires) if isinstance(expires, str) and _DATE.fullmatch(expires) else expires
        return datetime.combine(day, time(), UTC) if type(day) is date else expires

    def covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any]) -> bool:
        return self._covers(tool_names, arguments, in_doubt=False)


class Permissions(Frozen):
    """The rules and grants that every conversation starts with. `default` is for calls that no rule covers.

    With `strict`, one that cannot match is an error and not a warning.
    """

    default: Effect = "allow"
    rules: tuple[Rule, ...] = ()
    grants: tuple[Grant, ...] = ()
    strict: bool = False

    @field_validator("grants")
    @classmethod
    def _grants_have_ids(cls, grants: tuple[Grant, ...]) -> tuple[Grant, ...]:
        # Ids follow from the scope, so a spent grant stays spent when the settings are reordered or reloaded.
        named: dict[str, Grant] = {}
        for grant in grants:
            if grant.id in named:
                raise ValueError(f"two grants have the id '{grant.id}'; give each its own")
            grant_id = grant.id or "grant-" + digest_of(grant.tool, json.dumps(grant.when, sort_keys=True))[:12]
            while grant_id in named:
                grant_id += "+"
            named[grant_id] = grant.model_copy(update={"id": grant_id})
        return tuple(named.values())
