"""What users attach to an agent. The builders are in `agent_framework` and `semantic_kernel`."""

from ..record.moved import keep_importable
from .desk import Desk
from .grounding.answers import BlockedAnswer, Grounding
from .permissions.approvals import ApprovalRequest
from .permissions.ledger import Ledger
from .permissions.uses import GateDecision
from .run.guard_events import GuardEvent
from .run.handoff import Handoff
from .run.scope import conversation
from .settings import Settings, load_settings

keep_importable(__name__, answers=".grounding.answers", handoff=".run.handoff", scope=".run.scope")
keep_importable(__name__, approvals=".permissions.approvals", ledger=".permissions.ledger")

__all__ = [
    "ApprovalRequest",
    "BlockedAnswer",
    "Desk",
    "GateDecision",
    "Grounding",
    "GuardEvent",
    "Handoff",
    "Ledger",
    "Settings",
    "conversation",
    "load_settings",
]
