"""Tells the operator, once each, of settings that are probably not what was meant. It logs no conversation text."""

import json
import logging
from collections.abc import Sequence
from functools import lru_cache

from ...record.errors import ConfigurationError

logger = logging.getLogger("onrecord")


class Warnings:
    def __init__(self) -> None:
        self._given: set[str] = set()

    def once(self, *messages: str, strict: bool = False) -> None:
        """Log each message, or with `strict` raise `ConfigurationError`, however often that has been done."""
        if strict and messages:
            raise ConfigurationError("\n".join([*messages, "This is an error because [permissions] is strict."]))
        for message in messages:
            if message not in self._given:
                self._given.add(message)
                logger.warning("%s", message)

    def of_sources(self, passes_with: Sequence[str]) -> None:
        if passes_with:
            self.once(
                "A number failed only because its source is switched off. "
                f"To accept such numbers, set sources = {json.dumps(list(passes_with))} in [grounding]."
            )


@lru_cache(maxsize=64)
def warn_of_agent_without_pack(name: str, remedy: str = "Build its client or service with onrecord.") -> None:
    logger.warning(
        "%s is an agent without the pack, so its tools are not gated, nor its answers checked. %s", name, remedy
    )
