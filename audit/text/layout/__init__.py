"""Splits text into sentences, items, cells and JSON values, each with the headings and keys over it."""

from .markdown import segment
from .parts import Holder, Segment, SummaryLayout
from .sentences import JOINT, Span, sentences, split_sentences

__all__ = ["JOINT", "Holder", "Segment", "Span", "SummaryLayout", "segment", "sentences", "split_sentences"]
