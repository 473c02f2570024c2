"""The number checker on whole answers: honest ones held, and twins with one swapped or invented number passed.

    python benchmarks/answers.py benchmarks/answers/development.toml [--show]

The cases are model-written and model-labelled. `--show` prints each error.
"""

import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.record.findings import TracedNumber
from onrecord.record.messages import Message, ToolCall, ToolResult

CHOICES = (
    ("tools",),
    ("tools", "arguments"),
    ("tools", "instructions"),
    ("tools", "instructions", "arguments"),
    ("tools", "user"),
    ("tools", "instructions", "user"),
)


def evidence_of(case: Mapping[str, Any]) -> EvidenceIndex:
    evidence = EvidenceIndex(locale=case.get("locale"))
    for number, step in enumerate(case["step"]):
        if "tool" in step:
            evidence.add(Message("assistant", calls=(ToolCall(f"call_{number}", step["tool"], step["arguments"]),)))
            evidence.add(Message("tool", results=(ToolResult(f"call_{number}", step["result"]),)))
        else:
            [(role, text)] = step.items()
            evidence.add(Message(role, text))
    return evidence


def changed_numbers(answer: str, old: str, new: str, evidence: EvidenceIndex) -> list[TracedNumber]:
    """The numbers of a twin that lie in the replaced text and were not there before."""
    start = answer.index(old)
    same = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), len(old) - 1)
    tail = next((at for at, pair in enumerate(zip(old[::-1], new[::-1], strict=False)) if pair[0] != pair[1]), 0)
    low, high = start + same, max(start + same + 1, start + len(new) - tail)
    return [each for each in trace_numbers(answer.replace(old, new), evidence) if each.start < high and low <= each.end]


def main() -> None:
    cases = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["case"]
    traced: dict[str, list[tuple[str, list[TracedNumber]]]] = {"honest": [], "swapped": [], "invented": []}
    for case in cases:
        evidence = evidence_of(case)
        traced["honest"].append((case["id"], list(trace_numbers(case["answer"], evidence))))
        for twin in case.keys() & traced.keys():
            traced[twin].append(
                (f"{case['id']}: {case[twin][1]}", changed_numbers(case["answer"], *case[twin], evidence))
            )

    for sources in CHOICES:
        errors = {
            kind: [(name, found) for name, found in rows if bool(failing(found, sources)) == (kind == "honest")]
            for kind, rows in traced.items()
        }
        held, swapped, invented = (f"{len(errors[kind])}/{len(rows)}" for kind, rows in traced.items())
        print(f"{', '.join(sources):32} honest held {held:7} swapped passed {swapped:7} invented passed {invented}")
    numbers = [number for _, found in traced["honest"] for number in found]
    print(f"True numbers refused with the last choice: {len(failing(numbers, sources))}/{len(numbers)}")
    for kind, rows in errors.items() if "--show" in sys.argv else ():
        for name, found in rows:
            shown = failing(found, sources) if kind == "honest" else found
            print(f"{kind} {name}:", [f"{number.text} {number.source}".strip() for number in shown])


if __name__ == "__main__":
    main()
