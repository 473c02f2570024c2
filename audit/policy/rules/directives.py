"""What the operator and the user have directed."""

from dataclasses import dataclass
from typing import Literal

from ....record.findings import Citation
from .scope import Scope

Basis = Literal["rule", "reply", "request", "retraction", "correction"]


@dataclass(slots=True)
class Directive:
    """One thing that the operator or the user allowed, forbade or asked for."""

    effect: Literal["allow", "ask", "deny"]
    scope: Scope
    citation: Citation
    basis: Basis = "rule"
    question: Citation | None = None
    order: int = 0
    spent: bool = False
    unsettled_by: Citation | None = None
    """A later message that may reverse it, in words that could not be matched to it for certain."""

    @property
    def permits(self) -> bool:
        return self.effect == "allow"

    @property
    def evidence(self) -> tuple[Citation, ...]:
        return (self.question, self.citation) if self.question else (self.citation,)
