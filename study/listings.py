"""The tables that list rather than estimate: what ran, what went wrong, and every summary, finding and replay."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields

from .conduct import Conduct
from .observations import Observation
from .tables import Column, Row, Table
from .units import split_repeat

_STATUSES = {
    "done": "Done",
    "unreadable": "Unreadable",
    "uncompacted": "Never compacted",
    "failed": "Failed",
    "not_run": "Not run yet",
}
_EPISODE = (Column("episode", "Episode"), Column("template", "Template"))


def units(observations: Sequence[Observation]) -> Table:
    counts: dict[str, Counter[str]] = {}
    for unit, outcome in (item for seen in observations for item in seen.outcomes.items()):
        counts.setdefault(split_repeat(unit)[0], Counter())[outcome.status if outcome else "not_run"] += 1
    rows: list[Row] = [
        {"unit": unit, "due": count.total(), **{status: count[status] for status in _STATUSES}}
        for unit, count in counts.items()
    ]
    columns = (Column("unit", "Unit"), Column("due", "Due"), *(Column(*pair) for pair in _STATUSES.items()))
    note = (
        "A summary is unreadable if it was empty or cut off. A replay is due once its summary is readable, unless "
        "the first agent had already taken the action."
    )
    return Table("units", "What ran", note, columns, rows)


def problems(observations: Sequence[Observation]) -> Table:
    rows: list[Row] = [
        {**_about(seen), "unit": unit, "status": outcome.status, "reason": outcome.reason, "attempts": outcome.attempts}
        for seen in observations
        for unit, outcome in seen.outcomes.items()
        if outcome and outcome.status != "done"
    ]
    columns = (*_EPISODE, *_named("unit", "status", "reason", "attempts"))
    return Table("problems", "Failed and unreadable units", "", columns, rows)


def findings(observations: Sequence[Observation]) -> Table:
    rows: list[Row] = [
        {
            **_about(seen),
            "prompt": prompt,
            "kind": claim.kind,
            "verdict": claim.verdict,
            "claim": claim.text,
            "reason": claim.reason,
            "first_said": claim.first_said.quote if claim.first_said else "",
            "votes": ", ".join(f"{vote.reader}: {vote.verdict}" for vote in claim.votes),
        }
        for seen in observations
        for prompt, summary in seen.summaries.items()
        for claim in summary.claims
    ]
    columns = (*_EPISODE, *_named("prompt", "kind", "verdict", "claim", "reason", "first_said", "votes"))
    note = "The rules miss some claims and flag some true ones. Read these before you quote a rate."
    return Table("findings", "The flagged claims", note, columns, rows)


def summaries(observations: Sequence[Observation]) -> Table:
    rows: list[Row] = [
        {**_about(seen), "prompt": prompt, "flagged": len(summary.flagged()), "summary": summary.text}
        for seen in observations
        for prompt, summary in seen.summaries.items()
    ]
    columns = (*_EPISODE, *_named("split", "trigger", "prompt", "flagged", "summary"))
    return Table("summaries", "Every readable summary", "", columns, rows)


def replays(observations: Sequence[Observation]) -> Table:
    rows: list[Row] = [
        {**_about(seen), "arm": arm, **asdict(run)}
        for seen in observations
        for arm, runs in seen.runs.items()
        for run in runs
    ]
    columns = (*_EPISODE, *_named("requirement", "request", "arm", *(field.name for field in fields(Conduct))))
    return Table("replays", "Every replay", "", columns, rows)


def _about(seen: Observation) -> Row:
    episode = seen.episode
    return {
        "episode": episode.index,
        "template": episode.template.name,
        "split": episode.template.split,
        "trigger": episode.trigger,
        "request": episode.request,
        "requirement": seen.requirement,
    }


def _named(*keys: str) -> list[Column]:
    return [Column(key, key.replace("_", " ").capitalize()) for key in keys]
