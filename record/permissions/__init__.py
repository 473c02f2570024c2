"""What is allowed: rules and grants, their conditions, and the ledger that adds them up."""

from .rules import Grant, Permissions, Rule

__all__ = ["Grant", "Permissions", "Rule"]
