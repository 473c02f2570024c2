"""Finds the tables in a result's text: Markdown, tab-separated, CSV, and columns aligned with spaces."""

import csv
import re
from collections.abc import Callable, Sequence

from ....record.pacing import giving_way

_RULE = re.compile(r"[-=+|: ─┼│├┤]{3,}")
_MAY_DELIMIT = re.compile(r"[|│\t;]")
_WIDE_GAP = re.compile(r" {2,}")
_FIGURE = re.compile(r"[^A-Za-z0-9]{0,4}[0-9][0-9.,:/ -]*[^0-9]{0,6}")
_YEAR = re.compile(r"[^0-9]{0,2}(?:19|20)[0-9]{2}(?![0-9.,]|-[0-9]{2}-)")
_PROSE_COMMA = re.compile(r", |[A-Za-z$€£] ?[$€£]?[0-9]{1,3},[0-9]{3}(?![0-9])")
_PAIR = re.compile(r"[-*• ]*([^\W\d][\w ()/-]{0,40})\**: +(.{1,80})")
_QUANTITY = re.compile(r"\W{0,2}[0-9][0-9.,]*(?: |%|$)")
_MAX_LINE = 20_000


def _delimited(delimiter: str) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        if delimiter not in line:
            return []
        return next(csv.reader([line], delimiter=delimiter)) if '"' in line else line.split(delimiter)

    return split


_SPLITTERS: tuple[Callable[[str], list[str]], ...] = (
    lambda line: line.replace("│", "|").strip().removeprefix("|").removesuffix("|").split("|"),
    _delimited("\t"),
    _delimited(","),
    _delimited(";"),
    lambda line: _WIDE_GAP.split(line.strip()),
    str.split,
)


def is_figure(cell: str) -> bool:
    """Whether a cell is data. A year is more often a column's name."""
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.match(cell)


def table_at(lines: Sequence[str], first: int) -> dict[int, Sequence[str]]:
    """The cells of each line of the table whose header is line `first`. Empty if none starts there."""
    header = lines[first]
    if first + 1 == len(lines) or len(header) > _MAX_LINE or not lines[first + 1] or _RULE.fullmatch(header):
        return {}
    is_aligned = "  " in header.strip() or header.isupper()
    if not is_aligned and not _MAY_DELIMIT.search(header) and ("," not in header or ", " in header):
        return {}
    for split in _SPLITTERS if is_aligned else _SPLITTERS[:4]:
        names = [name.strip() for name in split(header)]
        if len(names) < 2 or not _is_header(header, names, split):
            continue
        if split is str.split and len(lines[first + 1].split()) == len(names) - 1:
            names[-2:] = [" ".join(names[-2:])]  # a last header of two words, such as "Mounted on"
        rows: dict[int, Sequence[str]] = {first: tuple(names)}
        for number in giving_way(range(first + 1, len(lines))):
            if _RULE.fullmatch(lines[number]):
                continue
            cells = split(lines[number]) if len(lines[number]) <= _MAX_LINE else []
            if len(cells) == len(names) + 1 and header.startswith(" ") and cells[0].isdigit():
                cells = cells[1:]  # the index of a data frame
            if len(cells) != len(names):
                break
            rows[number] = tuple(map(str.strip, cells))
        if len(rows) > 1:
            return rows
    return {}


def _is_header(line: str, names: list[str], split: Callable[[str], list[str]]) -> bool:
    if any(is_figure(name) or len(name) > 60 or name.endswith(":") for name in names):
        return False
    if split is str.split:
        return "  " in line.strip() or (line.isupper() and line.replace(" ", "").isalpha())
    return split is not _SPLITTERS[2] or not _PROSE_COMMA.search(line)


def block_names(lines: Sequence[str]) -> dict[int, tuple[tuple[str, str], ...]]:
    """For each `name: value` line, the title and first values of its block, which say what it is about."""
    if not any(": " in line for line in giving_way(lines)):
        return {}
    blocks: list[dict[str, tuple[int, str]]] = [{}]
    depths = [len(line) - len(line.lstrip("-*• \t")) for line in giving_way(lines)]
    for number, line in enumerate(giving_way(lines)):
        pair = _PAIR.fullmatch(line.strip()) if ": " in line else None
        is_title = depths[number] < sum(depths[number + 1 : number + 2])
        if not pair or pair[1] in blocks[-1] or is_title:
            pair = None if is_title else pair
            blocks.append({})
        if pair or 0 < len(line.strip()) < 200:
            blocks[-1][pair[1] if pair else "title"] = number, pair[2] if pair else line.strip()
    names: dict[int, tuple[tuple[str, str], ...]] = {}
    for block in (block for block in giving_way(blocks) if len(block) > 1):
        said = tuple((field, text) for field, (_, text) in list(block.items())[:2] if not _QUANTITY.match(text))
        names |= {number: said for number, _ in block.values()}
    return names


def column_names(rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    """How many leading rows are headers, and each column's name."""
    count = 0
    while count < min(4, len(rows) - 1) and not any(map(is_figure, rows[count][1:])):
        count += 1
    if count == min(4, len(rows) - 1) and not any(map(is_figure, rows[count][1:])):
        count = 1
    width = max(map(len, rows[:count]), default=0)
    return count, [" ".join(row[i] for row in rows[:count] if i < len(row) and row[i]) for i in range(width)]
