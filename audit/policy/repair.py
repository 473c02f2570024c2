"""Cuts withheld claims out of a summary, with or without a mark, and leaves well-formed text."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from ..text.layout import JOINT, Holder, Span, SummaryLayout, is_closed

GAP = "[withheld]"

# Where one clause ends and another begins, in any script. A comma inside a number has no space after it.
_BREAK = re.compile(rf"{JOINT.pattern}|[,;،] | [—–-] |—|[，、；]| ?[(（]")
_FRAGMENT_WORDS, _REACH = 2, 400
_LITERAL = re.compile(r"true|false|null|[-+.\deE]+")
_COMMA_AFTER = re.compile(r"\s*,\s*")
_JOINT_BEFORE = re.compile(rf"(?:{JOINT.pattern}|[,،] | [—–] |—|[，、])\Z")
_SPACE_AFTER = re.compile(r"[ \t]*")
_LINE_END = re.compile(r'[ \t]*(?:[\r\n|"<]|\\n|\Z)')
_BLANK_LINE = re.compile(r"[ \t]*\r?\n")


def whole_clauses(summary: str, layout: SummaryLayout, start: int, end: int) -> Span | None:
    """A span widened until what is left on either side can stand without it. None if it is only markup."""
    parts = [part for part in layout.segments if part.end > start and (part.key_start or part.start) < end]
    parts = parts or [part for part in layout.segments if part.start >= end][:1]  # It is a key; its value goes.
    if not parts:
        return None
    first, last = min(part.start for part in parts), max(part.end for part in parts)
    near = _BREAK.finditer(summary, max(first, start - _REACH), min(last, end + _REACH))
    breaks = [found for found in near if is_closed(summary[first : found.start()])]
    before = next((found for found in reversed(breaks) if found.start() < start), None)
    if before and before[0][-1] in "(（":
        closing = re.compile(r"[)）]").search(summary, end - 1, last)
        if closing:
            return before.end() - 1, closing.end()
        before = None
    after = next((found for found in breaks if found.start() >= end and JOINT.fullmatch(found[0])), None)
    if before is None or len(summary[first : before.start()].split()) <= _FRAGMENT_WORDS:
        return min(start, first), after.start() if after else last
    return before.end(), after.start() if after else last


def marked(summary: str, layout: SummaryLayout, spans: list[Span]) -> str:
    """The summary with a mark in place of each span, so that lists, tables and JSON keep their shape."""
    kept, position = "", 0
    for start, end, is_literal in _around_json(summary, layout, spans):
        kept += summary[position:start]
        if not kept.rstrip(" *").endswith(GAP):
            kept += f'"{GAP}"' if is_literal else GAP
        kept += "**" * (summary.count("**", start, end) % 2)
        position = end
    return kept + summary[position:]


def _around_json(summary: str, layout: SummaryLayout, spans: list[Span]) -> Iterator[tuple[int, int, bool]]:
    """The spans in order, cut down to the values that they touch in JSON, each with whether it is a bare literal."""
    values = sorted((part.start, part.end) for part in layout.segments if part.setting == "json")
    ends = [end for _, end in values]
    for start, end in sorted(spans):
        inside = values[bisect_left(ends, start + 1) : bisect_left(values, (end, 0))]
        for left, right in inside:
            is_literal = summary[left - 1] != '"' and _LITERAL.fullmatch(summary, left, right) is not None
            yield max(left, start), min(right, end), is_literal
        if not inside:
            yield start, end, False


def repair(summary: str, layout: SummaryLayout, spans: list[Span]) -> str:
    """The summary without the spans, nor the markup that held only those."""
    if not spans:
        return summary
    spans = [(start, end) for start, end, _ in _around_json(summary, layout, spans)]
    spans = [*spans, *_fragments(summary, layout, spans)]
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


def _fragments(summary: str, layout: SummaryLayout, spans: list[Span]) -> list[Span]:
    """The word or two after a semicolon, when what stood before it goes."""
    ends = {end for _, end in spans if summary[end - 1] == ";"}
    left = (part for part in layout.segments if part.start - 1 in ends and len(part.text.split()) <= _FRAGMENT_WORDS)
    return [(part.start, part.end) for part in left]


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
        return kept.removesuffix(joint[0]) + (cut[-1] if is_last and cut[-1] in ".;!。" else ""), end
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
