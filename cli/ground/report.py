"""Reports on traced answers, for a terminal or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.text import Text

from ...audit.numbers.check import widening
from ...record.findings import TracedNumber
from ..phrases import shortened
from ..terminal import plain
from .cases import GroundedCase

_MAX_SHOWN = 40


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
        written = shortened(number.text, _MAX_SHOWN)
        details = (
            f"line {line:<3} {written:<{width}}  {number.verdict:<11}  {number.strength or '':<6}  {number.source}"
        )
        rows.append(Text.assemble((f"  {mark:<5}", style), _one_line(details.rstrip())))
    return rows


def _one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n")
