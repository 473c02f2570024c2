"""Reads saved conversations, in whichever format they were stored."""

from ..files import read_text
from ..moved import keep_importable
from .cases import Case, read_cases

keep_importable(__name__, text="..files")

__all__ = ["Case", "read_cases", "read_text"]
