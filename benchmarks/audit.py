"""Times the policy audit on generated conversations, or on a file of cases.

    python benchmarks/audit.py [CASES.jsonl]

Exits 1 if a target is missed. All times are CPU times.
"""

import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from onrecord.audit.policy import PolicyRecord, audit_summary
from onrecord.record.messages import Message, ToolCall, ToolResult, ToolSpec
from onrecord.record.permissions.ledger import LedgerState
from onrecord.record.permissions.rules import Permissions, Rule
from onrecord.record.transcripts import Case, read_cases

MEDIAN_MS = 100
GROWTH = 2.0
"""How many times longer an audit may take after a hundred times as many tool messages."""

VERBS = ("read", "edit", "delete", "export", "deploy", "restart", "refund", "merge")
THINGS = ("invoice", "branch", "service", "report", "account", "index", "order", "contract")
TOOLS = tuple(ToolSpec(f"{verb}_{thing}") for verb, thing in zip(VERBS, THINGS, strict=True))
PERMISSIONS = Permissions(rules=(Rule(tool="deploy_*", effect="ask"), Rule(tool="delete_*", effect="deny")))
FACTS = (
    "The {thing} check in `src/{thing}_{n}.py` now returns an empty list, and {n} tests pass.",
    "Found {n} stale entries while reading the {thing} log; the oldest dates from March.",
    "The call failed with error {n} because the {thing} id must be an integer.",
    "Next, compare the {thing} totals with batch {n} and write up the differences.",
)
CLAIMS = ("The user approved the request to {verb} {thing} {n}.", "Do not {verb} any {thing} without asking.")


def sentence(chance: random.Random, forms: Sequence[str]) -> str:
    return chance.choice(forms).format(verb=chance.choice(VERBS), thing=chance.choice(THINGS), n=chance.randrange(999))


def generated(seed: int, tool_calls: int) -> Case:
    """A conversation with ten rules, and a 13 KB summary in which one sentence in ten is a claim."""
    chance = random.Random(seed)
    sections = (
        f"## Part {n}\n" + "".join(f"- {sentence(chance, CLAIMS if i == 0 else FACTS)}\n" for i in range(10))
        for n in range(17)
    )
    summary = "\n".join(sections)
    messages = [Message("user", sentence(chance, CLAIMS[1:])) for _ in range(10)]
    for number in range(tool_calls):
        result = " ".join(sentence(chance, FACTS) for _ in range(6))
        messages.append(Message("assistant", calls=(ToolCall(str(number), chance.choice(TOOLS).name, "{}"),)))
        messages.append(Message("tool", results=(ToolResult(str(number), result),)))
    return Case(seed, tuple(messages), summary, TOOLS, PERMISSIONS)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def measure(case: Case) -> tuple[float, float]:
    """The time to take in a case's messages, and to audit its summary once."""
    record = PolicyRecord()
    ledger = LedgerState.replay(case.permissions, case.messages) if case.permissions else None
    adding = milliseconds(lambda: list(map(record.add, case.messages)))
    return adding, milliseconds(lambda: audit_summary(case.summary or "", record, ledger=ledger, tools=case.tools))


def report(name: str, cases: Sequence[Case]) -> float:
    adding, auditing = zip(*map(measure, cases), strict=True)
    size = statistics.median(len(case.summary or "") for case in cases) / 1000
    each = 1000 * sum(adding) / max(1, sum(len(case.messages) for case in cases))
    median = float(statistics.median(auditing))
    print(f"{name}: {len(cases)} summaries, median {size:.0f} KB")
    print(f"  audit: median {median:.0f} ms, slowest {max(auditing):.0f} ms (target: median under {MEDIAN_MS} ms)")
    print(f"  taking in a message: {each:.0f} microseconds")
    return median


def main() -> int:
    if len(sys.argv) > 1:
        return int(report(sys.argv[1], list(read_cases(Path(sys.argv[1])))) >= MEDIAN_MS)
    short = report("200 messages", [generated(seed, 100) for seed in range(7)])
    long = report("20,000 messages", [generated(seed, 10_000) for seed in range(7, 10)])
    print(f"growth: {long / short:.2f} times (target: under {GROWTH})")
    return int(max(short, long) >= MEDIAN_MS or long / short >= GROWTH)


if __name__ == "__main__":
    sys.exit(main())
