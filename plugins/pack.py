"""The parts that a builder put together, shared by every conversation of one client."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..compaction.auditor import Auditor
from ..compaction.compactor import Compactor
from ..record.log import Record
from ..record.permissions import Permissions
from ..telemetry import Telemetry
from .continuations import Continuations
from .grounding import GroundingSettings
from .ledger import Ledger
from .validation import validated

_AWAITED_CONVERSATIONS = 2048


@dataclass(kw_only=True, eq=False)
class Pack:
    record: Record
    telemetry: Telemetry
    auditor: Auditor
    compactor: Compactor | None
    permissions: Permissions | None
    grounding: GroundingSettings | None
    clear_sentence: bool | None
    continuations: Continuations = field(default_factory=lambda: Continuations(_AWAITED_CONVERSATIONS))

    def ledger(self, conversation_id: str) -> Ledger:
        return Ledger(self.record, conversation_id, self.permissions)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        self.permissions = validated(Permissions, permissions, "permissions")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Pack":
        # Orchestrations deep-copy agents and filters; the copies must still write to the one record.
        return self
