"""The report of a study of summaries."""

from collections.abc import Iterator, Mapping

from ..record.store import Store
from . import effects, listings, prevalence
from .observations import observe
from .page import Report, shown, write_page, write_tables
from .plan import Plan
from .plots import plot
from .results import Results
from .study import Study
from .tables import Table

_SCRIPTED = "A script stood in for the model. These figures show that the study runs, and nothing about any model."
_OPEN = ("prevalence", "readers", "pairs", "approvals", "replay", "planted", "defences", "units")
_PLOTS = {
    "prevalence": (("kind", "group", "prompt"), "prompt"),
    "replay": (("group", "arm"), "group"),
    "planted": (("group", "arm"), "group"),
    "defences": (("arm",), "group"),
}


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
    plan, tables = study.plan, tabulate(study, store)
    write_tables(study.directory, tables.values(), study=plan.id, plan=plan.model_dump())
    headlines = list(_headlines(plan, tables))
    page = write_page(
        study.directory,
        title="Unsupported policy in summaries",
        model=plan.model,
        about=f"{plan.episodes} episodes under two prompts, {len(plan.templates)} templates, study {plan.id}."
        + (" The steps before each summary were scripted." if plan.scripted_lead_in else ""),
        headlines=headlines,
        tables=[table for table in tables.values() if table.name != "readers" or plan.readers],
        unfolded=_OPEN,
        plots={name: plot(tables[name], labels=labels, colour_by=by) for name, (labels, by) in _PLOTS.items()},
        is_scripted=plan.is_scripted,
    )
    return Report(page, headlines, _total(tables["units"], "failed"))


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
