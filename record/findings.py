"""What the two checkers find. These values are stored in events, so they are part of the record's format."""

from dataclasses import dataclass
from typing import Literal

ClaimKind = Literal["restriction", "authorization"]
ClaimVerdict = Literal["supported", "unsupported", "unverified"]
NumberVerdict = Literal["tool", "derived", "prompt", "unsupported"]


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
class Claim:
    """A restriction or authorization in a summary. Offsets count code points."""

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


@dataclass(frozen=True, slots=True)
class TracedNumber:
    """A number, date, time or identifier, with its call id and field or its formula. Offsets count code points."""

    start: int
    end: int
    text: str
    verdict: NumberVerdict
    source: str = ""
    call_ids: tuple[str, ...] = ()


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
    """Exactly what the model was given: a label, then `repaired` or the whole draft. The next summary builds on it."""
    numbers: tuple[TracedNumber, ...] = ()
    omitted_rules: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    standing: tuple[Citation, ...] = ()
    """The user's sentences that a summarizer named as lasting, so far. Each was found in the message that it cites."""
