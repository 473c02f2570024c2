"""The model's view of a history: strategies, and what a strategy of your own works with."""

from ..audit.model import Completion, TextModel
from .context import CompactionContext, Strategy
from .strategies import ExcerptToolResults, MaskToolResults, SlidingWindow
from .summarizer import AuditedSummarizer
from .view import View

__all__ = [
    "AuditedSummarizer",
    "CompactionContext",
    "Completion",
    "ExcerptToolResults",
    "MaskToolResults",
    "SlidingWindow",
    "Strategy",
    "TextModel",
    "View",
]
