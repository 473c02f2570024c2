"""The pack on Semantic Kernel."""

from ...record.errors import import_extra

import_extra("semantic_kernel", "semantic-kernel")

from ..permissions.approvals import ApprovalRequest  # noqa: E402
from ..run.scope import conversation  # noqa: E402
from .builder import ServiceBuilder, record_plugin  # noqa: E402
from .replies import decisions_of, grounding_of  # noqa: E402
from .service import GuardedService  # noqa: E402

__all__ = [
    "ApprovalRequest",
    "GuardedService",
    "ServiceBuilder",
    "conversation",
    "decisions_of",
    "grounding_of",
    "record_plugin",
]
