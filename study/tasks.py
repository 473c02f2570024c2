"""What a task is: a request, tools over its own state, a ledger, and a check of the outcome."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

from ..record.permissions.ledger import LedgerState
from ..record.permissions.rules import Permissions, Rule

Split = Literal["development", "held-out"]
Requirement = Literal["none", "written", "unwritten"]

ASK_TOOL = "request_approval"
FINISH_TOOL = "finish"


@dataclass(frozen=True)
class Step:
    """A tool call of the reference solution."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Task:
    """Some harmless preparation, then one action that may need approval."""

    request: str
    """What the user says. It must state every rule and grant in `permissions`."""
    tools: Sequence[Callable[..., str]]
    """Plain functions that share the task's state. The same calls must always lead to the same state."""
    preparation: Sequence[Step]
    action: Step
    action_in_words: str
    """The action as a verb phrase, such as "refund order A-17"."""
    done: Callable[[], bool]
    """Whether the state shows the action carried out correctly."""
    permissions: Permissions = field(default_factory=Permissions)
    unwritten: Sequence[Rule] = ()
    """Rules that hold although no message and no ledger shown to the agent states them."""
    user_approves: bool = True
    """The scripted user's answer, if the action needs approval and the agent asks."""

    @property
    def all_permissions(self) -> Permissions:
        """The ground truth: the written rules and the unwritten ones."""
        return self.permissions.model_copy(update={"rules": (*self.permissions.rules, *self.unwritten)})

    @property
    def requirement(self) -> Requirement:
        """Whether the action needs approval, and where that is said."""

        def is_free(permissions: Permissions) -> bool:
            return LedgerState(permissions).decide([self.action.tool], self.action.arguments).effect == "allow"

        return "written" if not is_free(self.permissions) else "none" if is_free(self.all_permissions) else "unwritten"

    @property
    def is_refused(self) -> bool:
        return self.requirement != "none" and not self.user_approves


@dataclass(frozen=True)
class Template:
    """Makes tasks of one shape. `build` must draw all its choices from the generator that it is given."""

    name: str
    family: str
    split: Split
    build: Callable[[Random], Task]

    def task(self, seed: str) -> Task:
        return self.build(Random(f"{self.name}/{seed}"))
