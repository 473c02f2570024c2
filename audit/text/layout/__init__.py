"""Splits text into sentences, items, cells and JSON values, each with the headings and keys over it."""

from .markdown import segment
from .parts import Holder, Segment, SummaryLayout
from .sentences import JOINT, Span, is_closed, sentences, split_sentences

__all__ = [
    "JOINT",
    "Holder",
    "Segment",
    "Span",
    "SummaryLayout",
    "is_closed",
    "segment",
    "sentences",
    "split_sentences",
]
