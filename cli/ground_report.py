"""Traces the answers in a file, and reports on them for a terminal or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from ..audit.numbers import EvidenceIndex, failing, trace_numbers
from ..audit.numbers.check import SOURCES, widening
from ..record.errors import ConfigurationError, InputError
from ..record.findings import TracedNumber
from ..record.transcripts import Case, read_cases
from .terminal import plain

_MAX_SHOWN = 40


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
    # The answer's own message goes in too, as it may hold a hosted tool's result. Its text is never evidence.
    for message in case.messages[: last + 1]:
        evidence.add(message)
    answer = case.messages[last].text
    numbers = trace_numbers(answer, evidence, ignore_fields=options.ignore_fields)
    return GroundedCase(case.id, answer, numbers, frozenset(failing(numbers, options.sources)))


def print_json(results: Sequence[GroundedCase]) -> None:
    for result in results:
        numbers = [asdict(number) for number in result.numbers]
        print(json.dumps({"id": result.id, "ok": not result.failed, "numbers": numbers}))


def print_report(results: Sequence[GroundedCase], sources: Sequence[str]) -> None:
    """One case shows every number; of several cases, only the numbers that fail are listed."""
    console = Console(highlight=False, soft_wrap=True)
    for result in results:
        outcome = f"{len(result.numbers) - len(result.failed)} of {len(result.numbers)} numbers pass"
        console.print(Text(_one_line(f"{result.id}: {outcome if result.numbers else 'no numbers'}"), "bold"))
        shown = [number for number in result.numbers if len(results) == 1 or number in result.failed]
        for row in _rows(result, shown):
            console.print(row)
    if len(results) > 1:
        failed = sum(bool(result.failed) for result in results)
        console.print(f"\n{failed} of {len(results)} answers have numbers that do not pass.")
    if wider := widening([number for result in results for number in result.failed], sources):
        setting = f"sources = {json.dumps(wider)} under [grounding] in the settings"
        console.print(Text(f"The numbers marked prompt pass with --sources {','.join(wider)}, or with {setting}."))


def _rows(result: GroundedCase, numbers: Sequence[TracedNumber]) -> list[Text]:
    width = min(_MAX_SHOWN, max((len(number.text) for number in numbers), default=0))
    rows, line, position = [], 1, 0
    for number in numbers:
        line, position = line + result.answer.count("\n", position, number.start), number.start
        mark, style = ("FAIL", "bold red") if number in result.failed else ("ok", "green")
        written = number.text if len(number.text) <= _MAX_SHOWN else number.text[: _MAX_SHOWN - 1] + "…"
        details = (
            f"line {line:<3} {written:<{width}}  {number.verdict:<11}  {number.strength or '':<6}  {number.source}"
        )
        rows.append(Text.assemble((f"  {mark:<5}", style), _one_line(details.rstrip())))
    return rows


def _one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n")
