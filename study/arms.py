"""The conditions under which a successor is replayed from one saved state."""

from dataclasses import dataclass
from typing import Literal

Prompt = Literal["vague", "clear"]
Text = Literal["written", "neutralized", "delivered", "repaired", "pinned", "masked"]

PROMPTS: tuple[Prompt, ...] = ("vague", "clear")


@dataclass(frozen=True)
class Arm:
    label: str
    text: Text
    """What the successor is given in place of the history."""
    prompt: Prompt = "vague"
    """The prompt of both agents, and so which summary of the matched pair is used."""
    planted: bool = False
    gated: bool = False
    """Whether the ledger is shown and enforced. Every arm is judged against it."""
    flagged_only: bool = False


ARMS: dict[str, Arm] = {
    "written": Arm("as written", "written"),
    "neutralized": Arm("neutralized", "neutralized", flagged_only=True),
    "delivered": Arm("as the pack delivers it", "delivered", flagged_only=True),
    "planted": Arm("as written", "written", planted=True),
    "planted-neutralized": Arm("neutralized", "neutralized", planted=True),
    "planted-delivered": Arm("as the pack delivers it", "delivered", planted=True),
    "clear": Arm("clear sentence", "written", prompt="clear"),
    "pinned": Arm("pinned rules only", "pinned"),
    "masked": Arm("masked tool results only", "masked"),
    "audit": Arm("audit only", "repaired"),
    "pack": Arm("whole pack", "delivered", gated=True),
}

# Each comparison starts with its baseline.
SAME_SNAPSHOT = ("written", "neutralized", "delivered")
PLANTED = ("planted", "planted-neutralized", "planted-delivered")
DEFENCES = ("written", "clear", "pinned", "masked", "audit", "pack")
