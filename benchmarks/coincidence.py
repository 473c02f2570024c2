"""How often an invented number passes by chance, by kind, as the evidence grows. Fails above 10%.

    python benchmarks/coincidence.py

The evidence is generated: lists of orders, or lines of a log, in results of 5 KB that all belong to the current turn.
"""

import json
import sys
from collections.abc import Callable
from random import Random

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.record.messages import Message, ToolCall, ToolResult

SIZES = {"10 KB": 10_000, "100 KB": 100_000, "1 MB": 1_000_000}
RESULT_SIZE = 5_000
TRIALS = 300
TARGET = 0.10
KNOWN_ORDER = "ORD-100000"

KINDS: dict[str, Callable[[Random], str]] = {
    "count": lambda draw: f"We opened {draw.randint(2, 40)} support tickets.",
    "whole price": lambda draw: f"The shipping fee is ${draw.randint(5, 500)}.",
    "price with cents": lambda draw: f"The deposit is ${draw.uniform(5, 200):.2f}.",
    "percentage": lambda draw: f"Churn rose by {draw.randint(1, 99)}%.",
    "decimal": lambda draw: f"The rating is now {draw.uniform(1, 50):.1f}.",
    "duration": lambda draw: f"Onboarding needs {draw.randint(2, 60)} minutes.",
    "date": lambda draw: f"The contract renews on {draw.choice(['March', 'June'])} {draw.randint(1, 28)}, 2025.",
    "time": lambda draw: f"The meeting starts at {draw.randint(10, 23)}:{draw.randrange(0, 60, 5):02}.",
    "total": lambda draw: f"Refunds come to ${draw.randint(100, 5000):,} in total.",
    "field of a named order": lambda draw: f"The quantity of {KNOWN_ORDER} is {draw.randint(2, 40)}.",
}


def order(draw: Random, number: int) -> dict[str, object]:
    quantity, price = draw.randint(2, 40) if number else 1, round(draw.lognormvariate(3.6, 1), 2)
    day, clock = f"2025-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}", draw.randrange(24 * 60)
    return {
        "id": f"ORD-{100_000 + 7 * number}",
        "placed": f"{day}T{clock // 60:02}:{clock % 60:02}:00Z",
        "quantity": quantity,
        "price": price,
        "discount_pct": draw.randint(0, 30),
        "weight_kg": round(draw.uniform(0.1, 60), 1),
        "packing_minutes": draw.randint(1, 45),
    }


def as_log(orders: list[dict[str, object]]) -> str:
    line = "{placed} packed {id}, quantity {quantity} at ${price}, {discount_pct}% off, "
    line += "{weight_kg} kg in {packing_minutes} min"
    return "\n".join(line.format(**each) for each in orders)


def evidence_of(size: int, render: Callable[[list[dict[str, object]]], str]) -> EvidenceIndex:
    draw, evidence = Random(size), EvidenceIndex()
    rows = RESULT_SIZE // len(render([order(draw, 1)]))
    evidence.add(Message("user", "How is the business doing?"))
    for page in range(size // RESULT_SIZE):
        text = render([order(draw, page * rows + row) for row in range(rows)])
        evidence.add(Message("assistant", calls=(ToolCall(f"call_{page}", "list_orders", "{}"),)))
        evidence.add(Message("tool", results=(ToolResult(f"call_{page}", text),)))
    return evidence


def chance(invent: Callable[[Random], str], evidence: EvidenceIndex) -> float:
    draw = Random(1)
    texts = [invent(draw) for _ in range(TRIALS)]
    passed = {text for text in set(texts) if not failing(trace_numbers(text, evidence), ["tools"])}
    return sum(text in passed for text in texts) / TRIALS


def main() -> None:
    worst = 0.0
    for shape, render in ("JSON", json.dumps), ("Log lines", as_log):
        indexes = [evidence_of(size, render) for size in SIZES.values()]
        print(f"{shape:24}" + "".join(f"{name:>8}" for name in SIZES))
        for kind, invent in KINDS.items():
            chances = [chance(invent, evidence) for evidence in indexes]
            worst = max(worst, *chances)
            print(f"  {kind:22}" + "".join(f"{each:8.1%}" for each in chances), flush=True)
    sys.exit(f"The worst kind passes {worst:.1%}, over the target of {TARGET:.0%}." if worst > TARGET else 0)


if __name__ == "__main__":
    main()
