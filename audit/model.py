"""The one thing that summarizers and readers need from a model, and what its replies and errors mean."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

OUTPUT_TOKENS = 8000
"""The default cap on a reply: room for a reasoning model to think, and under the 8,192 that many models stop at."""

# For the older models that stop at 4,096.
_FEWER_OUTPUT_TOKENS = 4000
_ABOUT_THE_CAP = re.compile(
    r"max_?(?:completion_|output_?|new_)?tokens|maximum tokens you requested|in the completion", re.IGNORECASE
)
# The finish reasons of OpenAI, Anthropic, Gemini and Bedrock for a reply that is not whole. Any other counts as whole,
# since compatible servers have many words for that.
_CUT_OFF = re.compile(
    r"length|max_(?:output_)?tokens|context_window|pause_turn|continuation|content_filter|refusal|guardrail|safety"
    r"|recitation|language|blocklist|prohibited|spii|armor|escalation|disabled|malformed|failed|error|^other$",
    re.IGNORECASE,
)
_MOST_CAUSES = 5


@dataclass(frozen=True, slots=True)
class Completion:
    """A model's reply. `finish_reason` is the service's own, such as "stop", "length" or "MAX_TOKENS"."""

    text: str
    finish_reason: str | None = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def is_cut_off(self) -> bool:
        """Whether a limit, a filter or a fault ended the reply."""
        return bool(_CUT_OFF.search(self.finish_reason or ""))


class TextModel(Protocol):
    """Text in, text out, with no tools and no history."""

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        """Answer `prompt` under the system `instructions`, in at most `max_tokens`. Raise if the call fails."""


async def complete_within(model: TextModel, instructions: str, prompt: str, cap: int) -> Completion:
    """The cap only stops a runaway reply. If the service refuses it, ask with a lower one, and then with none."""
    for tokens in dict.fromkeys((cap, min(cap, _FEWER_OUTPUT_TOKENS))):
        try:
            return await model.complete(instructions, prompt, max_tokens=tokens)
        except Exception as error:
            if not _ABOUT_THE_CAP.search(refusal_text(error)):
                raise
        logging.getLogger("onrecord.audit").warning(
            "The model refused an output cap of %d tokens, so it is asked again. To save that request, set "
            "summarizer_max_output_tokens and reader_max_output_tokens, or output_limit_name under [models].",
            tokens,
        )
    return await model.complete(instructions, prompt, max_tokens=None)


def refusal_text(error: BaseException) -> str:
    """What an error and its causes say, to be matched and never logged. Empty for a rate limit."""
    causes = list(_causes(error))
    return "" if 429 in map(_status, causes) else " ".join(str(cause)[:4000] for cause in causes)


def failure_kind(error: Exception) -> str:
    """What a failed call may be logged as. The error's own text may hold a key or a prompt."""
    cause = error.__cause__ or error
    status = _status(cause)
    return type(cause).__name__ + (f", HTTP {status}" if status else "")


def _status(error: BaseException) -> int | None:
    """Google's SDK calls it `code`, and Amazon's keeps it in a dict."""
    response = getattr(error, "response", None)
    of_aws = response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
    found = (getattr(error, "status_code", None), getattr(error, "code", None), of_aws)
    return next((status for status in found if isinstance(status, int)), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MOST_CAUSES):
        if error is not None:
            yield error
            error = error.__cause__
