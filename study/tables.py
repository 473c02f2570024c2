"""A table of results, and its forms as JSON and CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from .statistics import Estimate

Cell = str | int | float | bool | Estimate | None
Row = Mapping[str, Cell]


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    estimate: type[Estimate] | None = None
    """An estimate takes one CSV column for each of its parts."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    columns: Sequence[Column]
    rows: Sequence[Row]

    def as_json(self) -> list[dict[str, Any]]:
        return [{column.key: _plain(row.get(column.key)) for column in self.columns} for row in self.rows]

    def as_csv(self) -> str:
        parts = [
            (column.key, part)
            for column in self.columns
            for part in ([field.name for field in fields(column.estimate)] if column.estimate else [""])
        ]
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(key if part in ("", "value") else f"{key}_{part}" for key, part in parts)
        for row in self.rows:
            cells = (getattr(row.get(key), part, None) if part else row.get(key) for key, part in parts)
            writer.writerow(map(_inert, cells))
        return text.getvalue()


def _plain(cell: Cell) -> Any:
    return asdict(cell) if isinstance(cell, Estimate) else cell


def _inert(cell: Any) -> Any:
    """A spreadsheet may run or convert text that does not begin with a letter, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell and not cell[0].isalpha() else cell
