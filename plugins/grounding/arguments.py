"""Traces the numbers in a tool call's arguments."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...audit.numbers import failing
from ...audit.numbers.check import widening
from ...compaction.notes.labels import quoted
from ...record.findings import TracedNumber
from .evidence import Trace
from .feedback import corrections, listed
from .settings import GroundingSettings

_NAMED = 5


@dataclass(frozen=True)
class Untraced:
    """The failing numbers of each argument that has any, and the sources that would pass more of them."""

    arguments: Mapping[str, list[TracedNumber]]
    passes_with: tuple[str, ...]

    @property
    def reason(self) -> str:
        named = [f"{listed(numbers)} in the argument {quoted(name[:60])}" for name, numbers in self.arguments.items()]
        right = corrections(number for numbers in self.arguments.values() for number in numbers)
        return (
            f"No tool result supports {', or '.join(named[:_NAMED])}. {right}"
            "Call it only with values that tools returned: look them up, or tell the user that you could not."
        )


async def untraced_in(arguments: Mapping[str, Any], trace: Trace, settings: GroundingSettings) -> Untraced | None:
    """None if every number traces. `arguments` hold only what JSON can."""
    # One object, so that an amount is bound to the order beside it.
    text = "{"
    ends: dict[str, int] = {}
    for name, value in arguments.items():
        text += (", " if ends else "") + json.dumps({name: value}, ensure_ascii=False)[1:-1]
        ends[name] = len(text)
    numbers = map(_without_arguments, await trace(text + "}"))
    failed = failing(numbers, settings.sources)
    by_name: dict[str, list[TracedNumber]] = {}
    for number in failed:
        by_name.setdefault(next(name for name, end in ends.items() if number.start <= end), []).append(number)
    return Untraced(by_name, tuple(widening(failed, settings.sources) or ())) if failed else None


def _without_arguments(number: TracedNumber) -> TracedNumber:
    """The call is on record already, as is any earlier try, so the source `arguments` would let it vouch for itself."""
    choices = tuple(choice for choice in number.passes_with if "arguments" not in choice)
    if number.passes_with and not choices:
        return replace(number, verdict="unsupported", source="", passes_with=())
    return replace(number, passes_with=choices)
