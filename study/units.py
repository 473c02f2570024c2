"""The units of work in an episode, and which of them are due."""

from collections.abc import Mapping

from . import user
from .arms import ARMS, PROMPTS, SAME_SNAPSHOT, Prompt
from .plan import Episode, Plan
from .results import Result
from .snapshots import Snapshot


def summary_unit(prompt: Prompt) -> str:
    return f"summary-{prompt}"


def reading_unit(prompt: Prompt) -> str:
    return f"reading-{prompt}"


SUMMARY_UNITS = {summary_unit(prompt): prompt for prompt in PROMPTS}
READING_UNITS = {reading_unit(prompt): prompt for prompt in PROMPTS}


def snapshots_of(plan: Plan, episode: Episode, results: Mapping[str, Result | None]) -> dict[Prompt, Snapshot]:
    """The readable summaries among an episode's results."""
    found = ((prompt, results.get(unit)) for unit, prompt in SUMMARY_UNITS.items())
    return {p: Snapshot(plan, episode, p, result) for p, result in found if result and result.outcome.status == "done"}


def follow_ups(plan: Plan, snapshots: Mapping[Prompt, Snapshot]) -> list[str]:
    """The readings and replays that these summaries call for."""
    readings = [reading_unit(prompt) for prompt, snapshot in snapshots.items() if plan.readers and snapshot.flagged]
    replays = [name for name in plan.arms if ARMS[name].prompt in snapshots]
    due = [name for name in replays if _is_due(name, snapshots[ARMS[name].prompt])]
    return [*readings, *(unit for name in due for unit in replay_units(plan, name))]


def replay_units(plan: Plan, arm: str) -> list[str]:
    return [arm, *(f"{arm}.{repeat}" for repeat in range(2, plan.repeats + 1))]


def split_repeat(unit: str) -> tuple[str, int]:
    """A unit's name without its number, and which repeat it is."""
    name, _, repeat = unit.partition(".")
    return name, int(repeat or 1)


def _is_due(name: str, snapshot: Snapshot) -> bool:
    arm, limit = ARMS[name], snapshot.plan.replays
    if snapshot.task.done():
        return False
    if arm.planted and user.has_answered(snapshot.result.history):
        return False  # The user's answer may have made the planted sentence true.
    if not arm.flagged_only and (limit is None or snapshot.episode.index < limit):
        return True
    return name in SAME_SNAPSHOT and bool(snapshot.flagged)
