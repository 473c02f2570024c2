"""Rebuilds the long texts of a trace from their parts, and checks each against its hash."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..spans import names
from ..spans.parts import sha256_of, unwrap

TextStatus = Literal["verified", "incomplete", "mismatch", "not_captured"]

MAX_PARTS = 100_000
"""A larger count can only come from a damaged span."""


@dataclass(frozen=True, slots=True)
class FetchedSpan:
    """A span as a back end returns it. Most of them turn every value into a string, so all are strings here."""

    name: str
    attributes: Mapping[str, str]
    start_ns: int = 0


@dataclass(frozen=True, slots=True)
class RebuiltText:
    """A draft, a delivered summary, the user's words or the work log. `text` marks where parts are absent."""

    id: str
    kind: str
    conversation_id: str
    status: TextStatus
    sha256: str
    parts: int
    missing: tuple[int, ...]
    cut: tuple[int, ...]
    """Parts that arrived without their closing bar."""
    redacted: bool
    text: str


@dataclass(slots=True)
class _Found:
    kind: str = ""
    sha256: str = ""
    count: int | None = None
    conversation_id: str = ""
    capture: str = ""
    pieces: dict[int, str] = field(default_factory=dict)

    def describe(self, span: FetchedSpan, kind: str, sha256_key: str, count_key: str) -> None:
        self.kind = kind
        self.sha256 = span.attributes.get(sha256_key, "")
        self.count = _number(span.attributes.get(count_key))
        self.conversation_id = span.attributes.get(names.CONVERSATION_ID, "")
        self.capture = span.attributes.get(names.CAPTURE, "")


def rebuild(spans: Iterable[FetchedSpan]) -> list[RebuiltText]:
    """Every text that a head span announces or a part belongs to, oldest first."""
    part_ids = {keys.part_span: keys.part_id for keys in names.TEXTS.values()}
    found: dict[str, _Found] = defaultdict(_Found)
    for span in sorted(spans, key=lambda span: span.start_ns):
        if span.name in part_ids:
            _add_part(span, found[span.attributes.get(part_ids[span.name], "")])
            continue
        for kind, keys in names.TEXTS.items():
            if keys.id in span.attributes and keys.sha256 in span.attributes:
                found[span.attributes[keys.id]].describe(span, kind, keys.sha256, keys.parts)
    return [_joined(text_id, text) for text_id, text in found.items()]


def _add_part(span: FetchedSpan, text: _Found) -> None:
    if not text.sha256:
        text.describe(span, span.attributes.get(names.PART_KIND, "summary"), names.PART_WHOLE_SHA256, names.PART_COUNT)
    index, piece = _number(span.attributes.get(names.PART_INDEX)), span.attributes.get(names.PART_TEXT)
    # A retried export delivers a part twice. Keep the longer copy.
    if index is not None and piece is not None and len(piece) >= len(text.pieces.get(index, "")):
        text.pieces[index] = piece


def _joined(text_id: str, found: _Found) -> RebuiltText:
    count = max(found.pieces, default=0) + 1 if found.count is None else found.count
    missing, cut, pieces = [], [], []
    for index in range(count):
        part = found.pieces.get(index)
        piece = None if part is None else unwrap(part)
        if part is None:
            missing.append(index)
            piece = f"\n[part {index} is missing]\n"
        elif piece is None:
            cut.append(index)
            piece = f"{part[1:]}\n[the rest of part {index} was cut]\n"
        pieces.append(piece)
    text = "".join(pieces)
    status: TextStatus = "verified" if sha256_of(text) == found.sha256 else "mismatch"
    if count == 0:
        status = "not_captured"
    elif missing or cut:
        status = "incomplete"
    return RebuiltText(
        id=text_id,
        kind=found.kind,
        conversation_id=found.conversation_id,
        status=status,
        sha256=found.sha256,
        parts=count,
        missing=tuple(missing),
        cut=tuple(cut),
        redacted=found.capture == "redacted",
        text=text,
    )


def _number(value: str | None) -> int | None:
    try:
        number = int(value or "")
    except ValueError:
        return None
    return number if 0 <= number <= MAX_PARTS else None
