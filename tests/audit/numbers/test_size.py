"""Large and oddly shaped results: the index stays small, its work linear, and the event loop is not kept waiting."""

import gc
import json
import sys
import tracemalloc
from random import Random

import pytest

from onrecord.audit.numbers import trace_numbers
from onrecord.audit.numbers.evidence import prompts
from onrecord.record import pacing
from onrecord.record.messages import Message
from support.numbers import evidence_from, exchange, index_of

ANSWER = "Order ORD-100007 of 2025-01-08 comes to $51.75. All 9 orders total $98,765.43 in Leeds."


def orders(count):
    draw = Random(0)
    return [
        {
            "order_id": f"ORD-{100_000 + n}",
            "created_at": f"2025-01-{n % 28 + 1:02}T{draw.randrange(24):02}:10:00Z",
            "quantity": draw.randint(1, 40),
            "total": n * 7.25 + 1,
        }
        for n in range(count)
    ]


def as_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows)))


def checked(result):
    evidence = evidence_from(result)
    trace_numbers(ANSWER, evidence)
    return evidence


def calls_made(work, *arguments):
    """How many functions were called, and the most that were between two chances for the event loop."""
    total = since = longest = 0

    def count(frame, event, _):
        nonlocal total, since, longest
        total, since = total + 1, 0 if frame.f_code is pacing.give_way.__code__ else since + 1
        longest = max(longest, since)

    sys.setprofile(count)
    try:
        work(*arguments)
    finally:
        sys.setprofile(None)
    return total // 2, longest // 2


SHAPES = {
    "long key": lambda n: {"total price " * n: [f"is {at} now" for at in range(n)]},
    "long header": lambda n: [["Name " * n, "Total " * n], *([f"{at}", at] for at in range(n))],
    "one header for many grids": lambda n: {"columns": ["c"] * n, **{f"g{at}": [[at]] for at in range(n)}},
    "wide object": lambda n: {f"total_{at}x": at for at in range(n)},
    "many twins": lambda n: {f"Leeds{at}": {"total": 51.75, "name": "Leeds"} for at in range(n)},
    "one line": lambda n: " ".join(f"Leeds total {at}," for at in range(n)),
    "flat list": lambda n: [at + 0.75 for at in range(5 * n)],
    "records": orders,
    "table": lambda n: as_csv(orders(n)),
    "repr": lambda n: repr(orders(n)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_work_is_linear_and_gives_way(shape):
    checked(SHAPES[shape](3))
    (small, _), (large, longest) = (calls_made(checked, SHAPES[shape](n)) for n in (150, 900))
    assert large < 9 * small
    assert longest < 20_000


def test_a_long_key_keeps_its_ends():
    [number] = trace_numbers("It took 1.8 s.", evidence_from({"k" * 20_000 + "_ms": [1840]}))
    assert number.source == f"call_1: {'k' * 154}_ms[0] (1840 ms, converted, rounded)"


@pytest.mark.parametrize("render", [json.dumps, as_csv])
def test_memory_is_small_and_estimated(render):
    text = render(orders(2500))
    checked(text)
    gc.collect()
    objects = len(gc.get_objects())
    tracemalloc.start()
    try:
        evidence = checked(text)
        gc.collect()
        kept, estimate = len(gc.get_objects()) - objects, evidence.estimated_bytes
        before = tracemalloc.get_traced_memory()[0]
        del evidence
        gc.collect()
        held = before - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 700 * 2500
    assert kept < 4 * 2500
    assert held / 1.5 < estimate < held * 1.5


def test_a_second_check_of_a_large_result_says_the_same():
    evidence = evidence_from(orders(1000))
    assert trace_numbers(ANSWER, evidence) == trace_numbers(ANSWER, evidence)


def test_prompts_are_read_only_when_a_check_needs_them(monkeypatch):
    read, document = [], prompts.Document
    monkeypatch.setattr(prompts, "Document", lambda *given: read.append(given[1]) or document(*given))
    evidence = index_of(Message("user", "My budget is $700."), *exchange({"price": 455}))
    assert (trace_numbers("It costs $455.", evidence)[0].verdict, read) == ("tool", [])
    assert trace_numbers("You have $700.", evidence)[0].verdict == "prompt"
    assert read[0] == "My budget is $700."


def test_numbers_that_share_a_float_are_told_apart():
    evidence = evidence_from({"a": 12345678901234567891, "b": 12345678901234567000})
    numbers = trace_numbers("12345678901234567891 or 12345678901234567000 or 12345678901234567892", evidence)
    assert [number.source for number in numbers] == ["call_1: a", "call_1: b", ""]
