"""Tells claims from numbers that only organise a text: list markers, labels such as "Option 2" and footnotes."""

import re

from ...text.words import word_set
from .readings import Reading
from .stretches import in_batches

_LABELS = word_set(
    "option step phase stage part section chapter figure table choice alternative scenario method approach plan tip "
    "example question note point reason leg stop segment appendix footnote solution schritt étape paso opción"
)
_LINE_LEAD = re.compile(r"[^\w\n]*")
_LIST_MARK = re.compile(r"(?:[.)\]]|\.?\*\*[.)]?)\**[ \t]+\S|[、\ufe0f\u20e3]|[.)]\**[^\W\d]")
_OUTLINE = re.compile(r"[0-9]{1,2}(?:\.[0-9]{1,2}){1,3}")
_WORD_BEFORE = re.compile(r"([^\W\d_]+) #?$")
_LABEL_END = re.compile(r"\**(?::| \(| -| —|\*\*|\.?$)", re.MULTILINE)
_LISTED_AFTER = re.compile(r",? (?:and|or|&) |, |-")
_RATING = re.compile(r"[0-9][.,][0-9]{1,2}(?: stars)?(?: out of |/)$")
_IDIOM = re.compile(r"24/7|24x7|1:1|1-on-1|50/50")


def without_markers(text: str, readings: list[Reading]) -> list[Reading]:
    """The readings that are not list markers, labels, footnotes or idioms."""
    kept = []
    seen: set[tuple[str, int]] = set()
    label_end = -99
    for reading in in_batches(readings):
        written = text[reading.start : min(reading.end, reading.start + 12)]
        lead = text[max(0, reading.start - 40) : reading.start].rpartition("\n")[2]
        if written.isdecimal() and len(written) <= 3:
            listed = reading.start - label_end < 7 and _LISTED_AFTER.fullmatch(text, label_end, reading.start)
            is_bare = reading.kind == "number" and not reading.amounts[0].unit
            if (listed and is_bare and int(written) <= 9) or _is_label(text, reading, lead, seen):
                label_end = reading.end
            elif not _is_marker(text, reading, lead, seen):
                kept.append(reading)
        elif not _IDIOM.fullmatch(written) and not _is_heading_number(written, lead):
            kept.append(reading)
    return kept


def _in_sequence(series: str, number: int, seen: set[tuple[str, int]]) -> bool:
    if number <= 1 or (series, number - 1) in seen or (series, number) in seen:
        seen.add((series, number))
        return True
    return False


def _is_marker(text: str, reading: Reading, lead: str, seen: set[tuple[str, int]]) -> bool:
    number, after = int(text[reading.start : reading.end]), text[reading.end : reading.end + 80]
    if _LINE_LEAD.fullmatch(lead):
        if _LIST_MARK.match(after) and "|" not in lead:
            return _in_sequence("list", number, seen) or number <= 20
        if lead.strip() == "|" and after.lstrip().startswith("|"):
            return _is_row_number(text, reading, number, seen)
        if lead.endswith("#") and number <= 20:
            return _in_sequence("#", number, seen)
    if lead.endswith(("[", "[^")) and after.startswith("]"):
        return number <= 30 and not lead.rstrip("[^ ").endswith((":", "=", " is", " are"))
    if after.startswith(")") and lead.endswith(("(", ": ", ", ", "; ", "and ", "or ")):
        has_next = f"{number + 1})" in text[reading.end : reading.end + 400]
        return (number > 1 or has_next) and after[1:2] == " " and _in_sequence("inline", number, seen)
    is_rating_scale = number in (5, 10, 100) and (
        _RATING.search(lead) or (lead.endswith(" of ") and after[1:5] == "star")
    )
    return bool(is_rating_scale) or lead.endswith("第")


def _is_row_number(text: str, reading: Reading, number: int, seen: set[tuple[str, int]]) -> bool:
    following = text[reading.end : reading.end + 600].partition("\n")[2].lstrip("| ")
    return (number > 1 or following.startswith(("2 ", "2|"))) and _in_sequence("row", number, seen)


def _is_label(text: str, reading: Reading, lead: str, seen: set[tuple[str, int]]) -> bool:
    found = _WORD_BEFORE.search(lead[-20:])
    number = int(text[reading.start : reading.end])
    if not found or number > 30:
        return False
    word = found[1].lower()
    ends_label = _LABEL_END.match(text, reading.end)
    if word in _LABELS or (word.removesuffix("s") in _LABELS and _LISTED_AFTER.match(text, reading.end)):
        # "Note 3 tests failed" and "plan 2 trips" are not labels.
        is_verb = word in ("note", "plan", "stop", "point", "stage", "approach") and not ends_label
        return not is_verb
    if (word, number) in seen:
        return True
    is_title = found[1].istitle() and ends_label and ends_label[0].strip(".") and not word.endswith("s")
    return bool(is_title) and _in_sequence(word, number, seen)


def _is_heading_number(written: str, lead: str) -> bool:
    return lead.startswith("#") and bool(_LINE_LEAD.fullmatch(lead)) and bool(_OUTLINE.fullmatch(written))
