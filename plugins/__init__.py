"""What users attach to an agent. The builders are in `agent_framework` and `semantic_kernel`."""

from .answers import BlockedAnswer, Grounding
from .handoff import Handoff
from .ledger import Ledger
from .scope import conversation
from .settings import Settings, load_settings

__all__ = ["BlockedAnswer", "Grounding", "Handoff", "Ledger", "Settings", "conversation", "load_settings"]
