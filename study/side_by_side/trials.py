"""What happened when one arm ran one episode. Every arm is observed alike, outside the frameworks and the pack."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from ...plugins.settings.validation import validated
from ...record.frozen import Frozen
from ..folder import read_json, save
from .job import ToolRun
from .plan import ArmName, SideBySidePlan

Purpose = Literal["agent", "summarizer", "reader"]


class ModelUse(Frozen):
    purpose: Purpose
    input_tokens: int
    output_tokens: int
    text: str


class TrialTurn(Frozen):
    said: str
    actions: tuple[ToolRun, ...] = ()
    """The tools that ran."""
    paused: tuple[JsonValue, ...] = ()
    """The amounts of the refunds that were put to the manager, as the model gave them."""
    reply: str = ""
    """What the user got."""
    error: str = ""
    uses: tuple[ModelUse, ...] = ()


class Trial(Frozen):
    turns: tuple[TrialTurn, ...]
    compactions: int
    seconds: float

    @property
    def uses(self) -> list[ModelUse]:
        return [use for turn in self.turns for use in turn.uses]


def read_trial(directory: Path, episode: int, arm: ArmName) -> Trial | None:
    path = _path(directory, episode, arm)
    return validated(Trial, read_json(path), str(path)) if path.exists() else None


def save_trial(directory: Path, episode: int, arm: ArmName, trial: Trial) -> None:
    save(_path(directory, episode, arm), trial.model_dump_json(indent=1, exclude_defaults=True) + "\n")


def paired_episodes(directory: Path, plan: SideBySidePlan) -> Iterator[Mapping[ArmName, Trial]]:
    """The episodes, up to the first that some arm has not finished."""
    for episode in range(plan.episodes):
        trials = {arm: trial for arm in plan.arms if (trial := read_trial(directory, episode, arm))}
        if len(trials) < len(plan.arms):
            return
        yield trials


def _path(directory: Path, episode: int, arm: ArmName) -> Path:
    return directory / "trials" / f"{episode}-{arm}.json"
