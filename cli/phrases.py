"""Small phrases that the terminal and the pages share."""

from ..record.messages import ToolCall
from ..record.permissions.labels import Labels


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def call_in_words(call: ToolCall) -> str:
    return f"{call.name}({call.arguments})"


def labels_in_words(labels: Labels) -> str:
    return " ".join(f"{name}={value}" for name, value in labels.items())


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
