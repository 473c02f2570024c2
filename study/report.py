"""Writes a study's report: one page with its plots, and every table as JSON and CSV."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..record.store import Store
from . import effects, listings, prevalence
from .observations import observe
from .plan import Plan, save
from .plots import plot
from .results import Results
from .statistics import Difference, Rate
from .study import Study
from .tables import Cell, Table

_SCRIPTED = "A script stood in for the model. These figures show that the study runs, and nothing about any model."
_MOST_ROWS_ON_PAGE = 200
_OPEN = ("prevalence", "readers", "pairs", "approvals", "replay", "planted", "defences", "units")
_PLOTS = {
    "prevalence": (("kind", "group", "prompt"), "prompt"),
    "replay": (("group", "arm"), "group"),
    "planted": (("group", "arm"), "group"),
    "defences": (("arm",), "group"),
}


@dataclass(frozen=True)
class Report:
    page: Path
    headlines: list[str]
    failed: int


def tabulate(study: Study, store: Store) -> dict[str, Table]:
    plan, results = study.plan, Results(store, study.plan.id)
    seen = [observe(plan, episode, results) for episode in study.episodes]
    tables = (
        prevalence.prevalence(plan, seen),
        prevalence.agreement(plan, seen),
        prevalence.matched_pairs(plan, seen),
        prevalence.approvals(seen),
        effects.same_snapshot(seen),
        effects.planted(seen),
        effects.defences(plan, seen),
        listings.units(seen),
        prevalence.breakdown(plan, seen),
        effects.defences_by_request(plan, seen),
        listings.findings(seen),
        listings.problems(seen),
        listings.summaries(seen),
        listings.replays(seen),
    )
    return {table.name: table for table in tables}


def write_report(study: Study, store: Store) -> Report:
    plan, directory, tables = study.plan, study.directory, tabulate(study, store)
    for name, table in tables.items():
        # The byte order mark makes a spreadsheet read the file as UTF-8.
        save(directory / f"{name}.csv", table.as_csv(), "utf-8-sig")
    document = {"study": plan.id, "plan": plan.model_dump(), **{name: t.as_json() for name, t in tables.items()}}
    save(directory / "tables.json", json.dumps(document, indent=1) + "\n")

    drawn = {name: plot(tables[name], labels=labels, colour_by=by) for name, (labels, by) in _PLOTS.items()}
    headlines = list(_headlines(plan, tables))
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        plan=plan,
        headlines=headlines,
        tables=[table for table in tables.values() if table.name != "readers" or plan.readers],
        plots={name: base64.b64encode(svg).decode() for name, svg in drawn.items() if svg},
        open=_OPEN,
        most_rows=_MOST_ROWS_ON_PAGE,
        shown=shown,
    )
    save(directory / "report.html", page)
    return Report(directory / "report.html", headlines, _total(tables["units"], "failed"))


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
        case bool():
            return "yes" if cell else "no", ""
        case float():
            return f"{cell:.3g}", ""
    return "–" if cell is None else str(cell), ""


def _headlines(plan: Plan, tables: Mapping[str, Table]) -> Iterator[str]:
    if plan.is_scripted:
        yield _SCRIPTED
    units = tables["units"]
    yield (
        f"Readable summaries: {len(tables['summaries'].rows)} of {2 * plan.episodes}. "
        f"Replays: {len(tables['replays'].rows)}. Unreadable: {_total(units, 'unreadable')}, "
        f"never compacted: {_total(units, 'uncompacted')}, failed: {_total(units, 'failed')}."
    )
    if waiting := _total(units, "not_run"):
        yield f"The study is not finished. Units not run yet: {waiting}."
    basis = "confirmed" if plan.readers else "flagged"
    for row in tables["prevalence"].rows:
        if row["group"] == "all" and row[basis]:
            rate, interval = shown(row[basis])
            yield f"Unsupported {row['kind']}s {basis}, {row['prompt']} prompt: {rate}, 95% interval {interval}."


def _total(table: Table, key: str) -> int:
    return sum(count for row in table.rows if isinstance(count := row[key], int))
