"""The parts that a builder put together, shared by every conversation of one client."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...compaction.compactor import Compactor
from ...compaction.summary.auditor import Auditor
from ...record.log import Record
from ...record.permissions.doubts import miswritten
from ...record.permissions.rules import Permissions
from ...telemetry import Telemetry
from ..grounding.settings import GroundingSettings
from ..permissions.ledger import Ledger
from ..settings.validation import validated
from .continuations import Continuations
from .warnings import Warnings

_NO_GUARD = (
    "onrecord was built with no guard on. Call use_compaction, use_grounding or use_permissions, or give from_settings "
    "the path of a file that has such a section. Without a path it reads only onrecord.toml in the current folder."
)


@dataclass(kw_only=True, eq=False)
class Pack:
    record: Record
    telemetry: Telemetry
    auditor: Auditor
    compactor: Compactor | None
    permissions: Permissions | None
    grounding: GroundingSettings | None
    clear_sentence: bool | None
    continuations: Continuations = field(default_factory=Continuations)
    warnings: Warnings = field(default_factory=Warnings)
    checked: set[str] = field(default_factory=set)
    """The rules and globs that have been held against an agent's tools."""

    def __post_init__(self) -> None:
        if self.permissions is not None:
            self.set_permissions(self.permissions)
        elif self.compactor is None and self.grounding is None:
            self.warnings.once(_NO_GUARD)

    @property
    def is_strict(self) -> bool:
        return self.permissions is not None and self.permissions.strict

    @property
    def grounding_or_default(self) -> GroundingSettings:
        """Numbers in summaries are traced even when answers are not."""
        return self.grounding or GroundingSettings()

    @property
    def offers_recall(self) -> bool:
        return self.compactor is not None and self.compactor.limits.recall

    def ledger(self, conversation_id: str | Callable[[], str]) -> Ledger:
        return Ledger(self.record, conversation_id, self.permissions)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        valid = validated(Permissions, permissions, "permissions")
        self.warnings.once(*miswritten(*valid.rules, *valid.grants), strict=valid.strict)
        self.permissions = valid

    def __deepcopy__(self, memo: dict[int, Any]) -> "Pack":
        # Orchestrations deep-copy agents and filters; the copies must still write to the one record.
        return self
