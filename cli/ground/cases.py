"""Traces the numbers in the last answer of each saved conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...audit.numbers import EvidenceIndex, failing, trace_numbers
from ...audit.numbers.check import SOURCES
from ...record.errors import ConfigurationError, InputError
from ...record.findings import TracedNumber
from ...record.permissions.ledger import LedgerState
from ...record.transcripts import Case, read_cases


@dataclass(frozen=True, slots=True)
class Options:
    locale: str | None
    sources: Sequence[str]
    untrusted_tools: Sequence[str]
    calculators: Sequence[str]
    ignore_fields: Sequence[str]


@dataclass(frozen=True, slots=True)
class GroundedCase:
    id: str | int | float
    answer: str
    numbers: tuple[TracedNumber, ...]
    failed: frozenset[TracedNumber]


def parse_sources(given: Sequence[str]) -> list[str]:
    sources = [name.strip() for names in given for name in names.split(",")]
    if unknown := [name for name in sources if name not in SOURCES]:
        raise ConfigurationError(f"Unknown source {unknown[0]!r}. The sources are {', '.join(SOURCES)}.")
    if "tools" not in sources:
        raise ConfigurationError(f"Without tools, no tool result would count. Use --sources tools,{sources[0]}.")
    return sources


def ground_file(path: Path, options: Options) -> list[GroundedCase]:
    """Check every case before any is printed, so that bad input never leaves half a report."""
    EvidenceIndex(locale=options.locale)  # a mistyped flag is an error even if every case has its own locale
    results = []
    for case in read_cases(path):
        try:
            results.append(_ground_case(case, options))
        except (ConfigurationError, InputError) as error:
            raise InputError(f"{path}, case {case.id}: {error}") from None
    return results


def _ground_case(case: Case, options: Options) -> GroundedCase:
    replies = [index for index, message in enumerate(case.messages) if message.role == "assistant"]
    if not replies:
        raise InputError("there is no assistant message to check. Save the conversation after the agent has answered.")
    # A conversation may end on a bare tool call, and passing that would say nothing about its last words.
    last = next((index for index in reversed(replies) if case.messages[index].text.strip()), replies[-1])
    evidence = EvidenceIndex(
        untrusted_tools=options.untrusted_tools, calculators=options.calculators, locale=case.locale or options.locale
    )
    evidence.add_permissions(LedgerState(case.permissions).in_words() if case.permissions else ())
    # The answer's own message goes in too, as it may hold a hosted tool's result. Its text is never evidence.
    for message in case.messages[: last + 1]:
        evidence.add(message)
    answer = case.messages[last].text
    numbers = trace_numbers(answer, evidence, ignore_fields=options.ignore_fields)
    return GroundedCase(case.id, answer, numbers, frozenset(failing(numbers, options.sources)))
