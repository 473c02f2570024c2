"""The ways to make a view smaller."""

from .results import ExcerptToolResults, MaskToolResults
from .summarizer import AuditedSummarizer
from .window import SlidingWindow

__all__ = ["AuditedSummarizer", "ExcerptToolResults", "MaskToolResults", "SlidingWindow"]
