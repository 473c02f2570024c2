"""Recognises a provider's refusal of a request as too long, and works out a size that it should take."""

import re

from ..audit.model import refusal_text

# No SDK has a type for this error, and only OpenAI has a code. These are the wordings of OpenAI and Azure, Anthropic,
# Gemini, Bedrock, vLLM, llama.cpp and Ollama.
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum (?:context|model|prompt) length|(?:prompt|input) (?:is )?too long"
    r"|too many input tokens|longer than the model's context"
    r"|exceed(?:s|ed)? (?:the )?(?:\w+ ){0,2}context (?:window|size|length|limit)|input token count.{0,40}exceeds",
    re.IGNORECASE,
)
_STATED_LIMIT = re.compile(
    r"(?:maximum (?:context|model|prompt) length (?:is|of)|tokens >|tokens allowed|max input tokens:|limit of"
    r"|context size|n_ctx)\W{1,4}(\d[\d,]{2,10})",
    re.IGNORECASE,
)
# Shares of a stated limit, which the reply must fit in too, and of a refused request with and without one.
_OF_LIMIT, _OF_REFUSED, _OF_REFUSED_BLIND = 0.8, 0.85, 0.6


def size_to_try(error: BaseException, refused: int, correction: float) -> int | None:
    """A size below the `refused` one, both in estimated tokens. None if the error is about something else."""
    text = refusal_text(error)
    if not _TOO_LONG.search(text):
        return None
    if stated := _STATED_LIMIT.search(text):
        return int(min(refused * _OF_REFUSED, int(stated[1].replace(",", "")) * _OF_LIMIT / correction))
    return int(refused * _OF_REFUSED_BLIND)
