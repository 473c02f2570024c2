"""What happened and what is allowed: messages, events, the store and the permission ledger."""

from .errors import AuditError, BudgetError, ConfigurationError, InputError, OnrecordError, StoreError
from .moved import keep_importable
from .permissions import Grant, Permissions, Rule

keep_importable(__name__, ledger=".permissions.ledger")

__all__ = [
    "AuditError",
    "BudgetError",
    "ConfigurationError",
    "Grant",
    "InputError",
    "OnrecordError",
    "Permissions",
    "Rule",
    "StoreError",
]
