"""Rules and grants, as a host writes them."""

import json
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_validator

from . import conditions
from .messages import digest_of

Effect = Literal["allow", "ask", "deny"]


class Frozen(BaseModel):
    """An immutable value that refuses unknown keys and keeps its input, which may be secret, out of errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)


class _Scope(Frozen):
    tool: str = Field(min_length=1)
    """A tool name or glob."""
    when: dict[str, JsonValue] = Field(default_factory=dict)
    """Conditions by argument name. All must hold."""

    @field_validator("when")
    @classmethod
    def _conditions_are_valid(cls, when: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for argument, condition in when.items():
            conditions.validate(argument, condition)
        return when

    def names(self, tool_names: Sequence[str]) -> bool:
        """Whether this is about a tool, given every name that the tool goes by."""
        return any(fnmatchcase(name, self.tool) for name in tool_names)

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
                if not (in_doubt and self.tool in tool_names):
                    return False
            elif not conditions.holds(condition, value, in_doubt=in_doubt):
                return False
        return True


class Rule(_Scope):
    """What happens to the calls in scope. Among the rules that match, the strictest wins."""

    effect: Effect

    def covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any]) -> bool:
        return self._covers(tool_names, arguments, in_doubt=self.effect != "allow")


class Grant(_Scope):
    """Approval given in advance: it turns `ask` into `allow` for the calls in scope, and never lifts a `deny`."""

    uses: int | None = Field(default=None, ge=1)
    """How many calls it covers in one conversation; no limit if unset."""
    expires: AwareDatetime | None = None
    by: str = ""
    """Who gave it."""
    id: str = ""

    def covers(self, tool_names: Sequence[str], arguments: Mapping[str, Any]) -> bool:
        return self._covers(tool_names, arguments, in_doubt=False)


class Permissions(Frozen):
    """The rules and grants that every conversation starts with."""

    default: Effect = "allow"
    rules: tuple[Rule, ...] = ()
    grants: tuple[Grant, ...] = ()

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
