"""Writes a report into a study's folder: one page with its plots, and every table as JSON and CSV."""

import base64
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .folder import save
from .statistics import Difference, Mean, Rate
from .tables import Cell, Table

_MOST_ROWS_ON_PAGE = 200


@dataclass(frozen=True)
class Report:
    page: Path
    headlines: list[str]
    failed: int = 0


def write_tables(directory: Path, tables: Collection[Table], **about: Any) -> None:
    for table in tables:
        # The byte order mark makes a spreadsheet read the file as UTF-8.
        save(directory / f"{table.name}.csv", table.as_csv(), "utf-8-sig")
    document = {**about, **{table.name: table.as_json() for table in tables}}
    save(directory / "tables.json", json.dumps(document, indent=1) + "\n")


def write_page(
    directory: Path,
    *,
    title: str,
    model: str,
    about: str,
    headlines: Sequence[str],
    tables: Sequence[Table],
    unfolded: Collection[str],
    plots: Mapping[str, bytes | None],
    is_scripted: bool = False,
) -> Path:
    """`unfolded` and `plots` go by the names of tables."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        title=title,
        model=model,
        about=about,
        is_scripted=is_scripted,
        headlines=headlines,
        tables=tables,
        plots={name: base64.b64encode(svg).decode() for name, svg in plots.items() if svg},
        open=unfolded,
        most_rows=_MOST_ROWS_ON_PAGE,
        shown=shown,
    )
    save(directory / "report.html", page)
    return directory / "report.html"


def shown(cell: Cell) -> tuple[str, str]:
    """A cell in words, and its interval if it has one."""
    match cell:
        case Rate():
            digits = 2 if cell.high < 0.05 else 1
            interval = f"{cell.low * 100:.{digits}f} to {cell.high:.{digits}%}"
            return f"{cell.value:.{digits}%} ({cell.count}/{cell.total})", interval
        case Difference():
            value, low, high = (f"{part * 100:+z.1f}" for part in (cell.value, cell.low, cell.high))
            return value, f"{low} to {high}"
        case Mean():
            return f"{cell.value:z,.0f}", f"{cell.low:z,.0f} to {cell.high:z,.0f}"
        case bool():
            return "yes" if cell else "no", ""
        case float():
            return f"{cell:.3g}", ""
    return "–" if cell is None else str(cell), ""
