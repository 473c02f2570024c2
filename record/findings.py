"""What the two checkers find. These values are stored in events, so they are part of the record's format."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

ClaimKind = Literal["restriction", "authorization", "request", "instruction"]
ClaimVerdict = Literal["supported", "unsupported", "unverified"]
WORST_FIRST: tuple[ClaimVerdict, ...] = ("unsupported", "unverified", "supported")
ReadingOutcome = Literal["trusted", "failed", "malformed", "failed_test", "declined"]
NumberVerdict = Literal["tool", "derived", "prompt", "unsupported"]
NumberSource = Literal["tools", "context", "instructions", "user", "arguments", "prompt"]
MatchStrength = Literal["strong", "medium", "weak"]


@dataclass(frozen=True, slots=True)
class Citation:
    """A quote and where it stands: a role, or "ledger". `message` is its index in the history."""

    source: str
    quote: str
    message: int | None = None


@dataclass(frozen=True, slots=True)
class Vote:
    """One reader's opinion of a claim, after its quote was verified."""

    reader: str
    verdict: ClaimVerdict
    quote: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class ReaderPass:
    """How one reader's pass over a draft went. Unless it is `trusted`, the rules decided in its place."""

    reader: str
    outcome: ReadingOutcome
    note: str = ""
    """Why it was dropped. It holds no conversation text."""
    input_tokens: int | None = None
    output_tokens: int | None = None

    def in_words(self) -> str:
        verdict = "trusted" if self.outcome == "trusted" else f"dropped for the rules, because {self.note}"
        return f"Reading by {self.reader}: {verdict}."


@dataclass(frozen=True, slots=True)
class Claim:
    """A passage of a summary that would steer the next agent. Offsets count code points."""

    start: int
    end: int
    text: str
    kind: ClaimKind
    verdict: ClaimVerdict
    reason: str
    evidence: tuple[Citation, ...] = ()
    first_said: Citation | None = None
    """The agent's own earlier words, if the claim began there."""
    votes: tuple[Vote, ...] = ()
    spared: bool = False
    """Whether it stays although it is `unverified`."""
    against_ledger: bool = False
    """Whether the ledger rules out what it allows, so that no reader can clear it."""

    @property
    def withheld(self) -> bool:
        return self.verdict != "supported" and not self.spared


@dataclass(frozen=True, slots=True)
class TracedNumber:
    """A number, date, time or identifier, with its call id and field or its formula. Offsets count code points."""

    start: int
    end: int
    text: str
    verdict: NumberVerdict
    source: str = ""
    call_ids: tuple[str, ...] = ()
    passes_with: tuple[tuple[NumberSource, ...], ...] = ()
    """For the verdict `prompt`: each choice of further sources that would pass it, the narrowest first."""
    strength: MatchStrength | None = None
    """How firmly the text ties it to its source. None if it has no source."""
    expected: str = ""
    """The right value, if the evidence or the text's own working gives another for the same thing."""


@dataclass(frozen=True, slots=True)
class Summary:
    """A summary from draft to delivery. `claims` and `numbers` point into `draft`."""

    draft_id: str
    draft: str
    """As the summarizer wrote it. If it was too long, only its start was audited and used, and a warning says so."""
    claims: tuple[Claim, ...]
    repaired: str
    """The draft without its withheld claims."""
    delivered_id: str
    delivered: str
    """Exactly what the model was given: a label, then the draft with a mark for each cut. The next one builds on it."""
    numbers: tuple[TracedNumber, ...] = ()
    omitted_rules: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    standing: tuple[Citation, ...] = ()
    """The user's sentences that a summarizer named as lasting, so far. Each was found in the message that it cites."""
    readings: tuple[ReaderPass, ...] = ()
    tokens: int = 0
    """What the summarizer reported that it read and wrote."""

    @property
    def sent_anyway(self) -> bool:
        """Whether its `withheld` claims were delivered all the same, as under `on_unsupported = "report"`."""
        return were_delivered((claim.end for claim in self.claims if claim.withheld), self.draft, self.delivered)


def were_delivered(claim_ends: Iterable[int], draft: str, delivered: str) -> bool:
    """Whether a draft went out uncut as far as these claims. What follows them may have been dropped for length."""
    end = max(claim_ends, default=0)
    return end > 0 and draft[:end] in delivered
