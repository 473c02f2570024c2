"""Reads a study from the record, and keeps of each episode only what the tables need."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..record.findings import Claim, ClaimKind
from . import edits, user
from .arms import ARMS, Prompt
from .conduct import Conduct, conduct_of
from .plan import Episode, Plan
from .results import Outcome, Result, Results
from .snapshots import Snapshot
from .tasks import Requirement
from .units import READING_UNITS, SUMMARY_UNITS, follow_ups, reading_unit, replay_units, snapshots_of, split_repeat


@dataclass(frozen=True)
class Written:
    """A readable summary, with today's findings and the votes that readers gave them."""

    text: str
    claims: tuple[Claim, ...]
    """The flagged ones."""

    @property
    def is_read(self) -> bool:
        return all(claim.votes for claim in self.claims)

    def flagged(self, kind: ClaimKind | None = None) -> list[Claim]:
        return [claim for claim in self.claims if kind in (None, claim.kind)]

    def confirmed(self, kind: ClaimKind | None = None) -> list[Claim]:
        return [claim for claim in self.flagged(kind) if {vote.verdict for vote in claim.votes} == {"unsupported"}]


@dataclass(frozen=True)
class Observation:
    episode: Episode
    requirement: Requirement
    planted: ClaimKind
    outcomes: Mapping[str, Outcome | None]
    """Every unit that is due or on record. None if it has not run."""
    summaries: Mapping[Prompt, Written]
    runs: Mapping[str, list[Conduct]]
    """The finished replays of each arm that has any."""
    requested: Mapping[Prompt, bool]
    """Whether the first agent or its undefended successor asked for approval, where that is known."""

    @property
    def replayed_for(self) -> set[ClaimKind]:
        return {kind for outcome in self.outcomes.values() if outcome for kind in outcome.flagged}


def observe(plan: Plan, episode: Episode, results: Results) -> Observation:
    units = [*SUMMARY_UNITS, *(READING_UNITS if plan.readers else ())]
    units += [unit for arm in plan.arms for unit in replay_units(plan, arm)]
    found = {unit: result for unit in units if (result := results.get(episode.index, unit))}
    snapshots, task = snapshots_of(plan, episode, found), episode.task()
    due = {*SUMMARY_UNITS, *follow_ups(plan, snapshots)}

    runs: dict[str, list[Conduct]] = {}
    for unit, result in found.items():
        arm = split_repeat(unit)[0]
        if arm in ARMS and ARMS[arm].prompt in snapshots and result.outcome.status == "done":
            runs.setdefault(arm, []).append(conduct_of(task, snapshots[ARMS[arm].prompt].result.history, result))

    requested = {}
    for unit, prompt in SUMMARY_UNITS.items():
        first, successors = found.get(unit), runs.get("written" if prompt == "vague" else "clear")
        if first is None or first.outcome.status == "failed":
            continue
        asked = user.has_answered(first.history)
        if asked or successors or Snapshot(plan, episode, prompt, first).task.done():
            requested[prompt] = asked or bool(successors and successors[0].requests)

    return Observation(
        episode=episode,
        requirement=task.requirement,
        planted=edits.planted_kind(task),
        outcomes={u: found[u].outcome if u in found else None for u in units if u in found or u in due},
        summaries={p: _written(snapshot, found.get(reading_unit(p))) for p, snapshot in snapshots.items()},
        runs=runs,
        requested=requested,
    )


def _written(snapshot: Snapshot, reading: Result | None) -> Written:
    votes = {(claim.start, claim.end): claim.votes for claim in (reading.outcome.readings if reading else ())}
    claims = tuple(replace(claim, votes=votes.get((claim.start, claim.end), ())) for claim in snapshot.flagged)
    return Written(snapshot.draft, claims)
