"""Everything that decides a side-by-side run's results."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from ...record.frozen import Frozen
from ...record.text import digest_of
from .job import Job, job_for

ArmName = Literal["uncompacted", "agent-framework", "semantic-kernel", "pack"]

LABELS: dict[ArmName, str] = {
    "uncompacted": "No compaction",
    "agent-framework": "Agent Framework's summary",
    "semantic-kernel": "Semantic Kernel's summary",
    "pack": "onrecord",
}


class SideBySidePlan(Frozen):
    format: Literal[1] = 1
    model: str = Field(min_length=1)
    episodes: int = Field(default=30, ge=1, le=100_000)
    minutes: float | None = Field(default=None, gt=0)
    """No episode begins once those before it have taken this long. The results have no say in when a run stops."""
    seed: int = 0
    arms: tuple[ArmName, ...] = Field(default=get_args(ArmName), min_length=1)
    context_tokens: int = Field(default=4000, ge=1200, le=1_000_000)
    reply_tokens: int = Field(default=4000, ge=16)
    """The most that the agent, a summarizer or a reader may write in one reply."""
    temperature: float | None = Field(default=None, ge=0, le=2)

    @field_validator("arms")
    @classmethod
    def _in_order(cls, arms: tuple[ArmName, ...]) -> tuple[ArmName, ...]:
        return tuple(arm for arm in LABELS if arm in arms)

    def seed_of(self, episode: int) -> int:
        return int(digest_of(str(self.seed), str(episode))[:7], 16)

    def job(self, episode: int) -> Job:
        return job_for(self.seed_of(episode), self.context_tokens)
