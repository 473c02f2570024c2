"""Reads saved conversations, in whichever format they were stored."""

from .cases import Case, read_cases
from .text import read_text

__all__ = ["Case", "read_cases", "read_text"]
