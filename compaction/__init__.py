"""The model's view of a history: strategies, and what a strategy of your own works with."""

from ..audit.model import Completion, TextModel
from ..record.moved import keep_importable
from .context import CompactionContext, Strategy
from .strategies import AuditedSummarizer, ExcerptToolResults, MaskToolResults, SlidingWindow
from .view import View

keep_importable(__name__, summarizer=".strategies.summarizer")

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
