"""Tells the operator, once each, of settings that are probably not what was meant. It logs no conversation text."""

import json
import logging
from collections.abc import Sequence

logger = logging.getLogger("onrecord")


class Warnings:
    def __init__(self) -> None:
        self._given: set[str] = set()

    def of_sources(self, passes_with: Sequence[str]) -> None:
        if passes_with:
            self._once(
                "A number failed only because its source is switched off. "
                f"To accept such numbers, set sources = {json.dumps(list(passes_with))} in [grounding]."
            )

    def of_unmatched_glob(self, glob: str) -> None:
        self._once(f"check_arguments names '{glob}', which matches none of this agent's tools. Check its spelling.")

    def of_hosted_tool(self, name: str) -> None:
        self._once(f"check_arguments names {name}, which the service runs out of the check's reach. It is not offered.")

    def _once(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            logger.warning("%s", message)
