"""The words that the pack puts into a view. None of them tells the agent to carry on."""

from .excerpts import excerpt, mask
from .labels import RULES_LABEL, SUMMARY_LABEL

__all__ = ["RULES_LABEL", "SUMMARY_LABEL", "excerpt", "mask"]
