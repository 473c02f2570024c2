"""What happened and what is allowed: messages, events, the store and the permission ledger."""

from .errors import AuditError, BudgetError, ConfigurationError, InputError, OnrecordError, StoreError
from .permissions import Grant, Permissions, Rule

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
