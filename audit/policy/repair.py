"""Stage 5: cuts withheld claims out of a summary and leaves well-formed text."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from ...record.findings import Claim
from .layout import Holder, SummaryLayout
from .sentences import JOINT, Span

_COMMA_AFTER = re.compile(r"\s*,\s*")
_JOINT_BEFORE = re.compile(rf"{JOINT.pattern}\Z")
_SPACE_AFTER = re.compile(r"[ \t]*")
_LINE_END = re.compile(r'[ \t]*(?:[\r\n|"<]|\\n|\Z)')
_BLANK_LINE = re.compile(r"[ \t]*\r?\n")


def repair(summary: str, layout: SummaryLayout, claims: Iterable[Claim]) -> str:
    """The summary without the claims that are not supported, nor the markup that held only those."""
    spans = [(claim.start, claim.end) for claim in claims if claim.verdict != "supported"]
    if not spans:
        return summary
    cuts = [(*span, "text") for span in spans] + [(*h.span, h.kind) for h in _emptied(layout, spans, len(summary))]
    kept, position = "", 0
    for start, end, kind in sorted(cuts, key=lambda cut: (cut[0], -cut[1], cut[2])):
        if end <= position:
            continue
        kept += summary[position:start]
        if kind == "member":
            kept, position = _without_member(kept, summary, end)
        elif kind == "lines":
            blank = _BLANK_LINE.match(summary, end) if not kept or kept.endswith(("\n\n", "\n\r\n")) else None
            position = blank.end() if blank else end
        else:
            kept, position = _without_text(kept, summary, max(start, position), end)
    kept += summary[position:]
    return kept.rstrip() + summary[len(summary.rstrip()) :] if kept.strip() else ""


def _emptied(layout: SummaryLayout, spans: list[Span], length: int) -> list[Holder]:
    withheld = bytearray(length)
    for start, end in spans:
        withheld[start:end] = b"\x01" * (end - start)
    segments = sorted(layout.segments, key=lambda segment: segment.start)
    starts = [segment.start for segment in segments]
    is_gone = [0 not in withheld[segment.start : segment.end] for segment in segments]
    gone = [0, *accumulate(is_gone)]
    staying = [0, *accumulate(not cut and s.governs is None for s, cut in zip(segments, is_gone, strict=True))]
    emptied = []
    for holder in layout.holders:
        first, last = (bisect_left(starts, offset) for offset in holder.span)
        if gone[last] > gone[first] and staying[last] == staying[first]:
            emptied.append(holder)
    return emptied


def _without_member(kept: str, summary: str, end: int) -> tuple[str, int]:
    if comma := _COMMA_AFTER.match(summary, end):
        return kept, comma.end()
    return kept.rstrip().removesuffix(","), end


def _without_text(kept: str, summary: str, start: int, end: int) -> tuple[str, int]:
    cut = summary[start:end]
    # Emphasis that opened inside the cut and closes after it, or the reverse, keeps its other half.
    emphasis = "**" if cut.count("**") % 2 else ""
    if joint := _JOINT_BEFORE.search(kept[-12:]):  # The claim was a later clause of its sentence.
        is_last = not JOINT.match(summary, end)
        return kept.removesuffix(joint[0]) + (cut[-1] if is_last and cut[-1] in ".;!" else ""), end
    if joint := JOINT.match(summary, end):
        first = summary[joint.end() : joint.end() + 1]
        return kept + (first.upper() if cut[:1].isupper() else first), joint.end() + 1
    if _LINE_END.match(summary, end) or cut.startswith("("):
        kept = kept.rstrip(" \t") if not kept.rstrip(" \t").endswith("|") else kept
        if not cut.startswith("(") and kept.endswith((";", ":")):
            kept = kept[:-1] + ("." if kept.endswith(";") and cut.endswith(".") else "")
        return kept + emphasis, end
    space = _SPACE_AFTER.match(summary, end)
    return kept + emphasis, space.end() if space else end
