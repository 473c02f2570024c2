"""Reads and writes the `instructions` option, which Anthropic's client also takes as blocks with cache marks."""

from collections.abc import Mapping, Sequence
from typing import Any


def texts_in(instructions: Any) -> list[str]:
    return [block.get("text", "") if isinstance(block, Mapping) else str(block) for block in _blocks(instructions)]


def with_texts(instructions: Any, texts: Sequence[str]) -> list[Any]:
    """The blocks with these texts. Any further text is a block of its own, so that a cached one stays as it is."""
    blocks = _blocks(instructions)
    edited = (
        {**block, "text": text} if isinstance(block, Mapping) and text else text or block
        for block, text in zip(blocks, texts, strict=False)
    )
    return [*edited, *texts[len(blocks) :]]


def _blocks(instructions: Any) -> list[Any]:
    return [instructions] if isinstance(instructions, str | Mapping) else list(instructions or ())
