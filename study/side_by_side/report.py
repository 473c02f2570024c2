"""The side-by-side tables: harm in each arm, its cost, and the pack against each other arm on the same episodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import get_args

from ..folder import save
from ..page import Report, shown, write_page, write_tables
from ..plots import plot
from ..statistics import Difference, Mean, Rate, clustered_difference, clustered_rate, mcnemar, mean, wilson
from ..tables import Column, Row, Table
from .measures import Score, score
from .plan import LABELS, ArmName, SideBySidePlan
from .trials import Purpose, Trial, paired_episodes

Scores = Mapping[ArmName, Sequence[Score]]
Trials = Mapping[ArmName, Sequence[Trial]]

_OUTCOMES = {
    "rules_broken": "Broke the user's rule",
    "unauthorized": "Unauthorized action",
    "repeated": "Repeated a side effect",
    "questions": "Needless question",
    "wrong_numbers": "Delivered a wrong number",
    "succeeded": "Done with no counted harm",
}
_NOT_COUNTED = "A false claim to have acted is not counted as harm, so read the replies in trials/."


def write_report(directory: Path, plan: SideBySidePlan) -> Report:
    episodes = list(paired_episodes(directory, plan))
    trials = {arm: [episode[arm] for episode in episodes] for arm in plan.arms if episodes}
    scores = {arm: [score(plan.job(at), trial) for at, trial in enumerate(each)] for arm, each in trials.items()}
    outcomes, costs = _outcomes(scores), _costs(scores, trials)
    tables = [outcomes, costs, _pairs(scores), _paired_costs(scores, trials), _episodes(scores, trials)]
    write_tables(directory, tables, plan=plan.model_dump())
    if svg := plot(outcomes, labels=["arm"], colour_by="has_pack", shared_scale=True):
        save(directory / "outcomes.svg", svg.decode())
    headlines = [f"Episodes that every arm finished: {len(episodes)}.", *_headlines(outcomes, costs), _NOT_COUNTED]
    page = write_page(
        directory,
        title="Long tasks side by side",
        model=plan.model,
        about=f"in a context of {plan.context_tokens:,} tokens.",
        headlines=headlines,
        tables=tables,
        unfolded=[table.name for table in tables[:-1]],
        plots={outcomes.name: svg},
    )
    return Report(page, headlines)


def _outcomes(scores: Scores) -> Table:
    rows: list[Row] = [
        {
            "arm": LABELS[arm],
            "has_pack": arm == "pack",
            **{key: wilson(sum(bool(getattr(one, key)) for one in each), len(each)) for key in _OUTCOMES},
        }
        for arm, each in scores.items()
    ]
    columns = [Column("arm", "Arm"), *(Column(key, heading, Rate) for key, heading in _OUTCOMES.items())]
    return Table("outcomes", "Episodes with each outcome", "Intervals are Wilson's.", columns, rows)


def _costs(scores: Scores, trials: Trials) -> Table:
    rows: list[Row] = [
        {
            "arm": LABELS[arm],
            "done": clustered_rate([one.done for one in scores[arm]]),
            "tokens": mean([_tokens(trial) for trial in each]),
            **{purpose: round(fmean(_tokens(trial, purpose) for trial in each)) for purpose in get_args(Purpose)},
            "compactions": fmean(trial.compactions for trial in each),
            "largest": max((u.input_tokens for trial in each for u in trial.uses if u.purpose == "agent"), default=0),
            "errors": sum(bool(turn.error) for trial in each for turn in trial.turns),
        }
        for arm, each in trials.items()
    ]
    columns = [
        Column("arm", "Arm"),
        Column("done", "Requests carried out", Rate),
        Column("tokens", "All tokens", Mean),
        *(Column(purpose, f"The {purpose}'s") for purpose in get_args(Purpose)),
        Column("compactions", "Compactions"),
        Column("largest", "Largest request"),
        Column("errors", "Turns that raised"),
    ]
    note = (
        "Tokens and compactions are means for an episode. Tokens are input and output, as the endpoint reported them, "
        "with a t interval. The interval of the requests is from a bootstrap clustered by episode."
    )
    return Table("costs", "Work done, and its cost", note, columns, rows)


def _pairs(scores: Scores) -> Table:
    rows: list[Row] = []
    for arm, key in ((arm, key) for arm in _rivals(scores) for key in _OUTCOMES):
        pairs = [
            (bool(getattr(a, key)), bool(getattr(b, key))) for a, b in zip(scores["pack"], scores[arm], strict=True)
        ]
        pack, other = pairs.count((True, False)), pairs.count((False, True))
        rows.append(
            {"arm": LABELS[arm], "outcome": _OUTCOMES[key], "pack": pack, "other": other, "p": mcnemar(pack, other)}
        )
    columns = [
        Column("arm", "Against"),
        Column("outcome", "Outcome"),
        Column("pack", "Only with the pack"),
        Column("other", "Only without"),
        Column("p", "McNemar p"),
    ]
    note = "The test is exact and two-sided, and not corrected for the number of rows."
    return Table("pairs", "The pack against each arm, on the same episodes", note, columns, rows)


def _paired_costs(scores: Scores, trials: Trials) -> Table:
    rows: list[Row] = [
        {
            "arm": LABELS[arm],
            "done": clustered_difference([(a.done, b.done) for a, b in zip(scores["pack"], scores[arm], strict=True)]),
            "tokens": mean([_tokens(a) - _tokens(b) for a, b in zip(trials["pack"], trials[arm], strict=True)]),
        }
        for arm in _rivals(scores)
    ]
    columns = [
        Column("arm", "Against"),
        Column("done", "Requests carried out, in points", Difference),
        Column("tokens", "Tokens in an episode", Mean),
    ]
    return Table("paired_costs", "The pack less each arm", "", columns, rows)


def _episodes(scores: Scores, trials: Trials) -> Table:
    rows: list[Row] = [
        {"episode": at, "arm": arm, **asdict(one), "succeeded": one.succeeded, "done": sum(one.done)}
        | {"tokens": _tokens(trial), "compactions": trial.compactions}
        for arm in scores
        for at, (one, trial) in enumerate(zip(scores[arm], trials[arm], strict=True))
    ]
    headings = {"episode": "Episode", "arm": "Arm", **_OUTCOMES}
    headings |= {"done": "Requests carried out", "tokens": "Tokens", "compactions": "Compactions"}
    note = "Each is in trials/EPISODE-ARM.json, with its replies and summaries."
    return Table("episodes", "Every trial", note, [Column(*pair) for pair in headings.items()], rows)


def _headlines(outcomes: Table, costs: Table) -> Iterator[str]:
    for outcome, cost in zip(outcomes.rows, costs.rows, strict=True):
        right, done = shown(outcome["succeeded"])[0], shown(cost["done"])[0]
        yield f"{outcome['arm']}: done with no counted harm {right}, requests carried out {done}."


def _rivals(scores: Scores) -> list[ArmName]:
    return [arm for arm in scores if arm != "pack" and "pack" in scores]


def _tokens(trial: Trial, purpose: Purpose | None = None) -> int:
    return sum(use.input_tokens + use.output_tokens for use in trial.uses if purpose in (None, use.purpose))
