"""The pieces that segmenting yields, and that detection and repair work on."""

from dataclasses import dataclass, field
from typing import Literal

from .sentences import Span


@dataclass(frozen=True, slots=True)
class Segment:
    """A sentence, table cell or JSON value, with the text that lends it meaning."""

    start: int
    end: int
    text: str
    labels: tuple[str, ...] = ()
    """Its key, column, parent item and headings, nearest first."""
    subject: str = ""
    """What it is said of: its key, the rest of its row, or the other values of its object."""
    previous: str = ""
    """The sentence before it in the same paragraph or item."""
    key_start: int | None = None
    """Where its key starts, if the key is part of the same statement, as in "Refunds: ask first"."""
    governs: int | None = None
    """For a heading or a lead-in, where the text under it ends."""
    setting: Literal["text", "code", "quotation", "row name", "json"] = "text"


@dataclass(frozen=True, slots=True)
class Holder:
    """Markup that goes when all the text in it is withheld: a line, a section, a JSON member."""

    span: Span
    kind: Literal["lines", "member"] = "lines"


@dataclass(slots=True)
class SummaryLayout:
    segments: list[Segment] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
