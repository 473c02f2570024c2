"""Traces each number in a text to a tool result, or to arithmetic over tool results."""

from .calculator import calculate
from .index import EvidenceIndex
from .trace import failing, trace_numbers

__all__ = ["EvidenceIndex", "calculate", "failing", "trace_numbers"]
