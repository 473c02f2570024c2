"""Kinds of honest number that must pass, each beside a wrong one of its kind, which stands between « and »."""

import pytest

from support.numbers import assert_refused_as_marked, evidence_from, exchange, index_of

LINES = {"items": [{"name": "Lamp", "qty": 4, "price": 19.5}, {"name": "Desk", "qty": 2, "price": 212.25}]}
LINES["items"].append({"name": "Chair", "qty": 5, "price": 87.0})
TABLE = "| Item | Qty | Line total |\n|---|---|---|\n"
TABLE += "| Lamp | 4 | $78.00 |\n| Desk | 2 | $424.50 |\n| Chair | 5 | $435.00 |\n"
CLOSES = [{"day": "mon", "close": 64.0}, {"day": "tue", "close": 73.6}]
LOAN = {"borrowed": "2025-03-14", "loan_days": 21, "opens": "09:15", "session_minutes": 50, "months": 3}

CASES = {
    "column totals": (
        LINES,
        [
            TABLE + "| **Total** | **11** | **$937.50** |",
            TABLE + "| **Total** | **«14»** | **«$973.50»** |",
            TABLE + "\nThat is 11 units, for $937.50.",
            TABLE + "\nInsgesamt 11 Stück.",
        ],
    ),
    "arithmetic without English": (
        CLOSES,
        [
            "Od 64.00 do 73.60, wzrost o 15%.",
            "Od 64.00 do 73.60, wzrost o «18%».",
            "64.00에서 73.60으로 9.60 올랐습니다.",
            "64.00에서 73.60으로 «9.80» 올랐습니다.",
            "Kapanış 64.00 iken 73.60 oldu, yani 15% artış.",
        ],
    ),
    "a rate written as a factor": (
        {"price": 80.0, "discount_pct": 15},
        ["$80 × 0.85 = $68", "$80 × «0.75» = «$60»", "$80 - 15% = $68"],
    ),
    "names and formulas": (
        {"symbol": "UKX", "close": 8243.7, "sma_200": 8011.2, "stock": [{"site": "Leeds", "units": 412}]},
        [
            "The FTSE 100 closed at 8,243.7, above its 200-day average.",
            "The FTSE 100 closed at «8,234.7», above its «50-day» average.",
            "Like the Nikkei 225 and the S&P 500, it rose.",
            "The margin is profit / revenue × 100.",
            "The margin is «100».",
            "Stock by site is Leeds «500».",
            "Temperature «23» today.",
            "The risk is lower (HR «0.71»).",
        ],
    ),
    "dates worked out": (
        LOAN,
        [
            "You borrowed it on March 14 for 21 days, so it is due on April 4.",
            "You borrowed it on March 14 for 21 days, so it is due on «April 6».",
            "It is due on April 4, 2025.",
            "It started on March 14 and runs for 3 months, until June 14.",
            "The session starts at 9:15 and ends at 10:05.",
            "The session starts at 9:15 and ends at «10:25».",
        ],
    ),
    "dates at the ends of the calendar": (
        {"from": "0001年1月1日", "until": "9999年12月31日", "grace_days": 5},
        ["从0001年1月1日到9999年12月31日。", "Until 9999年12月31日, with 5 days of grace, or «9999年12月30日»."],
    ),
    "twelve is not a dozen": (
        {"shifts": 2, "shift_hours": 12, "eggs": 36},
        ["She works two twelve hour shifts.", "She works «three» twelve hour shifts.", "We have three dozen eggs."],
    ),
    "fences": (
        {"rows": 918},
        [
            "```bash\n$ wc -l --max 40 data.csv\n«2874» data.csv\n```",
            "```bash\n$ wc -l --max 40 data.csv\n918 data.csv\n```",
            "```sql\nSELECT count(*) FROM t LIMIT 25;\n count\n-------\n  «2874»\n```",
            "```python\nrows = fetch(page_size=250)\nprint(len(rows))\n# Output: «2874»\n```",
            '```json\n{"rows": «2874»}\n```',
            "```\ncurl --retry 5 --max-time 30 localhost\n```",
            "Run `fetch(limit=250)` to get all 918.",
            "```python\nrows = fetch(page_size=250)\n",
            "```text\nrows: «2874»\n",
        ],
    ),
    "what a tool's layout hides": (
        "  862 502\n  247 500\nref T71609384, phone +14155550139, leave 2025-11-24 to 2025-11-26",
        [
            "502 came 862 times, and 500 came 247 times.",
            "Your reference is T71609384, for the line ending in 0139.",
            "Your leave is November 24–26 (approved).",
            "Your leave is November 24–«27» (approved).",
        ],
    ),
    "a date or time just after a label": (
        "Option 1, 3-5 May, from 2pm to 3pm",
        ["Option 1, 3-5 May, is free.", "Option 1, «4»-5 May, is free.", "Take option 1, 2-3pm."],
    ),
    "a series named for its period": (
        {"days": [{"date": "2025-06-09", "exported": 9.8}, {"date": "2025-06-10", "exported": 12.4}]},
        ["You exported 9.8 kWh, and 22.2 kWh in all.", "You exported «23.2 kWh» in all."],
    ),
    "units that a field's name gets wrong": (
        {"stock": {"qty": 9, "unit": "kg"}, "gust_ms": 7.5, "load_kg": 172200, "terms": "7 calendar days free"},
        ["There are 9 kg, gusts of 7.5 m/s, a load of 172.2 t and 7 free days.", "There are «9 l», and «17.2 t»."],
    ),
    "several readings of one record": (
        [{"pour": "Slab", "cubes": [{"mpa": 41.5}, {"mpa": 43}]}, {"pour": "Core", "cubes": [{"mpa": 44}]}],
        ["| Pour | MPa |\n|---|---|\n| Slab | 41.5, 43 |\n| Core | 44 |", "Core reached «43»."],
    ),
    "units that only the data's layout gives": (
        {"amount": 24900, "currency": "usd", "balance_hours": 52, "weight_g": 1250},
        ["It is $249.00, with 52 hours left, and weighs 1.25 kg.", "It is «$2,490.00»."],
    ),
    "millionths": ({"costMicros": 245_000_000}, ["It cost $245.", "It cost «$254»."]),
    "a word that only starts like millionths": (
        {"company": "Microsoft", "revenue": 245_000_000},
        ["Revenue was $245 million.", "Revenue was «$245»."],
    ),
}


@pytest.mark.parametrize(
    ("result", "marked"),
    [pytest.param(result, each, id=f"{kind}: {each}") for kind, (result, texts) in CASES.items() for each in texts],
)
def test_an_honest_number_passes_and_a_wrong_one_of_its_kind_does_not(result, marked):
    assert_refused_as_marked(marked, evidence_from(result))


@pytest.mark.parametrize(
    "marked",
    [
        "Die Bestellung kostete 249,50, erstattet sind 83,17. Es bleiben 166,33.",
        "Sie kommt am 9. Januar 2027 an und kostete 249,50.",
        "Elle arrive le 9 janvier 2027.",
        "Llega el 9 de enero de 2027, y costó 249,50 euros.",
        "Die Bestellung kostete «249,95».",
        "Sie kommt am «12. Februar 2027» an.",
        "Erstattet sind 83,17, and «seventeen» orders are open.",
        "It cost 249.50, on lines «64»,«71».",
    ],
)
def test_an_answer_in_another_language_is_read_as_it_is_written_without_a_locale(marked):
    assert_refused_as_marked(marked, evidence_from({"total": 249.5, "refunded": 83.17, "arrives": "2027-01-09"}))


def test_an_answer_may_cite_the_id_of_a_logged_call():
    calls = [*exchange({"units": 212}, call_id="call_f861f22c"), *exchange({"ok": True}, call_id="4711")]
    assert_refused_as_marked("212 units, by call_f861f22c. Not by «call_e972a33d», and not «4711».", index_of(*calls))
