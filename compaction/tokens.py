"""Token estimates that need no tokenizer, and their correction by what the service reports."""

from collections.abc import Iterable

from ..record.events import ModelCalled
from ..record.messages import Message, ToolSpec
from ..record.text import text_tokens

_PER_MESSAGE = 4
_PER_CALL = 8
# Flat prices: what these cost a model has nothing to do with their encoded length.
_ATTACHMENT = {"image": 800, "audio": 1500, "file": 1500, "reasoning": 150, "other": 20}
# Added to both sides of the correction, so that a short request's fixed overhead is not taken for a ratio.
_DAMPING = 200


def message_tokens(message: Message) -> int:
    tokens = _PER_MESSAGE + (text_tokens(message.text) if message.text else 0)
    for call in message.calls:
        tokens += _PER_CALL + text_tokens(call.name + call.arguments)
    for result in message.results:
        tokens += _PER_CALL + text_tokens(result.text)
    for item in message.attachments:
        tokens += max(_ATTACHMENT[item.kind], text_tokens(item.text))
    return tokens


def tool_tokens(tools: Iterable[ToolSpec]) -> int:
    return sum(_PER_CALL + text_tokens(tool.name + tool.description + tool.parameters) for tool in tools)


def correction(measured: ModelCalled | None) -> float:
    """Real tokens per estimated token, from the latest request that the service measured."""
    if measured is None or measured.reported_tokens is None:
        return 1.0
    if measured.reported_tokens < measured.sent_tokens / 2:  # Some servers count only what missed their cache.
        return 1.0
    return min(4.0, max(0.75, (measured.reported_tokens + _DAMPING) / (measured.sent_tokens + _DAMPING)))
