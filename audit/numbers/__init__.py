"""Traces each number in a text to a tool result, or to arithmetic over tool results."""

from .calculator import calculate
from .check import failing, trace_numbers
from .index import EvidenceIndex

__all__ = ["EvidenceIndex", "calculate", "failing", "trace_numbers"]
