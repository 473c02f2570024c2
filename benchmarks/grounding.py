"""Time and memory of the number checker. Exits with status 1 if a target is missed.

    python benchmarks/grounding.py [CASES.jsonl]

With a file of cases, the check of each case's last message is timed too. All times are CPU time.
"""

import json
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.record.messages import Message, ToolCall, ToolResult
from onrecord.record.transcripts import read_cases

MAX_GROWTH = 15
"""Ten times the input may cost this many times the time and memory. Quadratic growth would give 100."""
MAX_CHECK_GROWTH = 2.5

_KEPT: list[object] = []
"""Nothing is freed between measurements, so that the growth of peak memory is what the index holds."""

Turn = tuple[list[Message], str]


def turns() -> Iterator[Turn]:
    """Look-ups that return JSON, a table and a log in turn, each with an answer whose last number is invented."""
    rng = random.Random(0)
    for number in range(10**9):
        rows = [
            {
                "id": f"ORD-{rng.randrange(10**6):06}",
                "customer": rng.choice(["Acme", "Globex", "Initech", "Umbrella"]),
                "placed": f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                "price": rng.randrange(1000, 500_000) / 100,
                "note": "Delivered to the loading dock and signed for.",
            }
            for _ in range(8)
        ]
        text = (
            json.dumps({"orders": rows}),
            "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (rows[0], *(row.values() for row in rows))),
            "\n".join("{placed} {customer} paid ${price} for {id}. {note}".format(**row) for row in rows),
        )[number % 3]
        call = ToolCall(f"call_{number}", "list_orders", "{}")
        messages = [
            Message("user", "And the next page of orders?"),
            Message("assistant", calls=(call,)),
            Message("tool", results=(ToolResult(call.id, text),)),
        ]
        listed = "\n".join("- {id}, placed on {placed}: ${price:,.2f}".format(**row) for row in rows[:3])
        total = sum(float(str(row["price"])) for row in rows[:3])
        yield messages, f"{listed}\n\nThe total is ${total:,.2f}. Last year it was ${total * 7.31:,.2f}."


def conversation(megabytes: float) -> list[Turn]:
    taken, size = [], 0
    for turn in turns():
        taken.append(turn)
        size += len(turn[0][-1].results[0].text)
        if size >= megabytes * 1e6:
            break
    return taken


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return (time.process_time() - start) * 1000


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def p95(times: Sequence[float]) -> float:
    return sorted(times)[int(0.95 * (len(times) - 1))]


def measure(megabytes: int) -> tuple[float, float, list[float]]:
    """Seconds to index, megabytes held, and the time of the check in each of the last 100 turns."""
    taken = conversation(megabytes)
    evidence, adding, checks, before = EvidenceIndex(), 0.0, [], peak_megabytes()
    _KEPT.append((taken, evidence))
    for number, (messages, answer) in enumerate(taken):
        adding += sum(milliseconds(evidence.add, message) for message in messages)
        if number >= len(taken) - 100:
            checks.append(milliseconds(trace_numbers, answer, evidence))
    held = peak_megabytes() - before
    if len(failing(trace_numbers(taken[-1][1], evidence), ["tools"])) != 1:
        sys.exit("The check did not refuse exactly the invented number, so its time means nothing.")
    print(
        f"{megabytes:>2} MB in {3 * len(taken):,} messages: indexed in {adding / 1000:.1f} s "
        f"({adding / len(taken):.2f} ms a turn), {held:.0f} MB held, {evidence.estimated_bytes / 1e6:.0f} estimated; "
        f"check median {statistics.median(checks):.1f} ms, p95 {p95(checks):.1f} ms"
    )
    return adding / 1000, held, checks


def time_cases(path: Path) -> None:
    """Check each answer once, on a new index. That first check also fills the look-up tables that it needs."""
    times, indexing = [], 0.0
    for case in read_cases(path):
        evidence = EvidenceIndex(locale=case.locale)
        indexing += sum(milliseconds(evidence.add, message) for message in case.messages[:-1])
        times.append(milliseconds(trace_numbers, case.messages[-1].text, evidence))
    print(
        f"{len(times)} answers in {path.name}: indexed in {indexing / len(times):.1f} ms each; "
        f"check median {statistics.median(times):.1f} ms, "
        f"p95 {p95(times):.1f} ms, slowest {max(times):.0f} ms"
    )


def main() -> None:
    trace_numbers("Patterns are compiled on 1 May.", EvidenceIndex())
    small, large = measure(1), measure(10)
    _KEPT.clear()
    for name in sys.argv[1:]:
        time_cases(Path(name))
    results = [
        ("growth of indexing time", large[0] / small[0], MAX_GROWTH),
        ("growth of memory", large[1] / small[1], MAX_GROWTH),
        ("growth of a check's time", statistics.median(large[2]) / statistics.median(small[2]), MAX_CHECK_GROWTH),
    ]
    for name, value, limit in results:
        print(f"{'ok    ' if value <= limit else 'MISSED'} {name}: {value:.1f} (at most {limit})")
    sys.exit(any(value > limit for _, value, limit in results))


if __name__ == "__main__":
    main()
