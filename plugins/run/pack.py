"""The parts that a builder put together, shared by every conversation of one client."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...compaction.compactor import Compactor
from ...compaction.summary.auditor import Auditor
from ...record.log import Record
from ...record.permissions.rules import Permissions
from ...telemetry import Telemetry
from ..grounding.settings import GroundingSettings
from ..grounding.warnings import Warnings
from ..permissions.ledger import Ledger
from ..settings.validation import validated
from .continuations import Continuations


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

    @property
    def grounding_or_default(self) -> GroundingSettings:
        """Numbers in summaries are traced even when answers are not."""
        return self.grounding or GroundingSettings()

    @property
    def offers_recall(self) -> bool:
        return self.compactor is not None and self.compactor.limits.recall

    def ledger(self, conversation_id: str) -> Ledger:
        return Ledger(self.record, conversation_id, self.permissions)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        self.permissions = validated(Permissions, permissions, "permissions")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Pack":
        # Orchestrations deep-copy agents and filters; the copies must still write to the one record.
        return self
