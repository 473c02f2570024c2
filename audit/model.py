"""The one thing that summarizers and readers need from a model."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Completion:
    """A model's reply. `finish_reason` is the service's own, such as "stop", "length" or "content_filter"."""

    text: str
    finish_reason: str | None = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None


class TextModel(Protocol):
    """Text in, text out, with no tools and no history."""

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        """Answer `prompt` under the system `instructions`, in at most `max_tokens`. Raise if the call fails."""


def failure_kind(error: Exception) -> str:
    """What a failed call may be logged as. The error's own text may hold a key or a prompt."""
    cause = error.__cause__ or error
    status = getattr(cause, "status_code", None)
    return type(cause).__name__ + (f", HTTP {status}" if isinstance(status, int) else "")
