"""A number must be the value of the record and field that it is said of. Those between « and » must be refused."""

from random import Random

import pytest

from onrecord.audit.numbers import trace_numbers
from onrecord.record.messages import Message
from support.numbers import assert_refused_as_marked, evidence_from, exchange, index_of

DEPOTS = [
    {"depot": "Leeds", "code": "WH-101", "revenue": 9210, "cost": 3175, "audited": "2025-03-04"},
    {"depot": "Cardiff", "code": "WH-102", "revenue": 7460, "cost": 2830, "audited": "2025-04-17"},
    {"depot": "Kraków", "code": "WH-103", "revenue": 5380, "cost": 1940, "audited": "2025-05-22"},
]
SHAPES = {
    "list": DEPOTS,
    "map": {row["depot"]: {key: row[key] for key in ("code", "revenue", "cost", "audited")} for row in DEPOTS},
    "nested": [{"site": {"name": row["depot"], "code": row["code"]}, "books": row | {"depot": None}} for row in DEPOTS],
    "csv": "\n".join(",".join(map(str, row)) for row in (DEPOTS[0], *(row.values() for row in DEPOTS))),
    "blocks": "\n\n".join("\n".join(f"{key}: {value}" for key, value in row.items()) for row in DEPOTS),
}
ANSWERS = [
    "Leeds has revenue of 9,210.",
    "Leeds has revenue of «7,460».",
    "WH-102 has revenue of «9,210».",
    "Leeds has revenue of «3,175».",
    "Leeds made 9,210, and Cardiff 7,460.",
    "Leeds made «7,460», and Cardiff «9,210».",
    "Leeds and Cardiff made 9,210 and 7,460.",
    "Unlike Cardiff, Leeds made 9,210.",
    "Besides Cardiff, there is revenue of 9,210.",
    "I moved the whole 9,210 to Cardiff.",
    "Leeds beat Cardiff with revenue of 9,210.",
    "Leeds made 9,210, against 7,460 for Cardiff.",
    "Leeds made 9,210. Another depot made 7,460.",
    "Cardiff did well. Its revenue was «9,210».",
    "Przychód w Krakowie wyniósł «9210».",
    "Przychód w Krakowie wyniósł 5380.",
    "Leedsの売上は«7,460»です。",
    "## Leeds\n- Revenue: 9,210\n- Cost: 3,175\n\n## Cardiff\n- Revenue: «5,380»\n- Cost: 2,830",
    "1. **Leeds**\n   - Books:\n     - Revenue: «7,460»\n2. **Cardiff**\n   - Books:\n     - Revenue: 7,460",
    "- Code: WH-101\n- Books:\n  - Revenue: «7,460»",
    "| Depot | Revenue | Cost |\n|---|---|---|\n| Leeds | 9,210 | «2,830» |\n| Cardiff | «2,830» | «7,460» |",
    "| | Leeds | Cardiff |\n|---|---|---|\n| Revenue | 9,210 | «5,380» |",
    '[{"depot": "Leeds", "revenue": 9210}, {"depot": "Cardiff", "revenue": «9210»}]',
    '[{"revenue": 9210, "depot": "Leeds"}, {"revenue": «9210», "depot": "Cardiff"}]',
    '{"amount": «7460», "code": "WH-101"}',
    '{"amount": 9210, "code": "WH-101", "send_to": "Cardiff"}',
    "Cardiff was audited on «4 March 2025».",
    "Cardiff was audited on 17 April 2025.",
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("marked", ANSWERS)
def test_a_value_passes_only_for_its_own_record_and_field(marked, shape):
    assert_refused_as_marked(marked, evidence_from(SHAPES[shape]))


@pytest.mark.parametrize(
    ("answer", "source", "expected"),
    [
        ("Leeds made 7,460.", "call_1: [1].revenue (belongs to Cardiff, not to Leeds, which has 9210)", "9210"),
        ("Leeds has revenue of 3,175.", "call_1: [0].cost (is cost, not revenue, which is 9210)", "9210"),
        ("Cardiff has revenue of 7,640.", "call_1: [1].revenue is 7460", "7460"),
    ],
)
def test_a_refusal_says_whose_value_it_is_and_gives_the_right_one(answer, source, expected):
    [number] = trace_numbers(answer, evidence_from(DEPOTS))
    assert (number.verdict, number.source, number.expected) == ("unsupported", source, expected)


@pytest.mark.parametrize("marked", ["Ashby owes $305.10.", "Ashby owes «$9,120.44»."])
def test_a_result_is_named_by_what_was_asked_for(marked):
    first = exchange({"balance": 9120.44}, arguments={"customer": "Moorgate"})
    second = exchange({"balance": 305.1}, arguments={"customer": "Ashby"}, call_id="call_2")
    assert_refused_as_marked(marked, index_of(*first, *second))


@pytest.mark.parametrize(
    ("question", "marked"),
    [
        ("What does Tarn Valley owe?", "Tarn Valley owes «$6,140»."),
        ("What does Tarn Valley owe?", "Tarn Valley has no account, but Ridge Haulage owes $6,140."),
        ("What does Ridge Haulage Limited owe?", "Ridge Haulage Limited owes $6,140."),
    ],
)
def test_a_value_is_not_lent_to_a_name_that_no_result_has(question, marked):
    evidence = index_of(Message("user", question), *exchange({"company": "Ridge Haulage", "owed": 6140}))
    assert_refused_as_marked(marked, evidence)


def test_a_name_that_the_tool_spells_as_a_code_is_no_stranger():
    evidence = index_of(Message("user", "How is General Motors doing?"), *exchange({"symbol": "GM", "close": 48.27}))
    assert_refused_as_marked("General Motors closed at 48.27.", evidence)


@pytest.mark.parametrize("marked", ["ORD-1000 has a quantity of 3.", "ORD-1001 has a quantity of «3»."])
def test_the_named_record_is_found_behind_many_with_the_same_value(marked):
    orders = [{"id": f"ORD-{1000 + n}", "quantity": 8 if n == 1 else 3} for n in range(400)]
    assert_refused_as_marked(marked, evidence_from(orders[:200], orders[200:]))


def test_a_value_of_another_record_is_not_rebuilt_out_of_itself():
    assert_refused_as_marked("Leeds made 9,210, which is 1,750 more. Kraków made «7,460».", evidence_from(DEPOTS))


@pytest.mark.parametrize("row", ["- {id}: {qty} at ${price}", "| {id} | {qty} | ${price} |", "{id} cost ${price},"])
def test_a_long_faithful_listing_passes_whole(row):
    draw = Random(1)
    rows = [{"id": f"ORD-{10000 + n}", "qty": draw.randint(1, 9), "price": draw.randint(5, 300)} for n in range(120)]
    assert_refused_as_marked("\n".join(row.format(**each) for each in rows), evidence_from(rows))


def test_no_right_value_is_offered_from_a_field_that_the_text_does_not_name():
    [number] = trace_numbers("Leeds is at 7,640.", evidence_from([{"depot": "Leeds", "ts": 7}, {"depot": "York"}]))
    assert (number.verdict, number.expected) == ("unsupported", "")


def test_the_lines_of_a_numbered_listing_are_not_records():
    listing = "\n".join(f"{n}→{text}" for n, text in enumerate(("func Save() {", "\treturn nil", "}"), 161))
    assert_refused_as_marked("Save returns on line 162.", evidence_from(listing))


@pytest.mark.parametrize("marked", ["The quantity of ORD-100 is 4.", "The quantity of ORD-100 is «17»."])
def test_the_lines_of_a_log_are_records(marked):
    assert_refused_as_marked(
        marked, evidence_from("packed ORD-100, quantity 4 today\npacked ORD-107, quantity 17 today")
    )
