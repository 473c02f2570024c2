"""Realistic results, each with true sentences beside false ones. The numbers between « and » must be refused."""

import pytest

from support.numbers import assert_refused_as_marked, evidence_from

INVOICES = {
    "customer": "Acme",
    "page": 3,
    "today": "2025-03-14",
    "invoices": [
        {
            "id": "INV-1041",
            "amount": 4750.0,
            "currency": "USD",
            "status": "overdue",
            "due": "2025-02-28",
            "reminders": 3,
        },
        {
            "id": "INV-1042",
            "amount": 62.38,
            "currency": "USD",
            "status": "overdue",
            "due": "2025-03-04",
            "reminders": 1,
        },
        {"id": "INV-1057", "amount": 1200.0, "currency": "USD", "status": "paid", "due": "2025-01-15", "reminders": 0},
        {"id": "INV-1060", "amount": 310.5, "currency": "USD", "status": "draft", "due": "2025-04-01", "reminders": 0},
    ],
}
QUARTERS = """Results (USD in millions)

| Quarter | Revenue | Costs | Margin |
|---|---|---|---|
| Q1 | 1,204.5 | 980.0 | 18.6% |
| Q2 | 1,388.2 | 1,010.4 | 27.2% |
| Q3 | 1,251.9 | 1,302.6 | (4.0%) |
"""
SERVICE = {
    "host": "web-01.prod",
    "ip": "10.0.12.7",
    "version": "2.14.3",
    "latency_ms": 1840,
    "error_rate": 0.0234,
    "memory_bytes": 3221225472,
    "uptime_seconds": 93784,
    "requests": 1284930,
    "change_pct": -12.5,
    "started_at": "2025-06-03T14:05:00Z",
    "recovered_at": "2025-06-03T15:47:00Z",
}
PYTEST = """collected 148 items
FAILED tests/test_api.py::test_login - assert 401 == 200
FAILED tests/test_db.py::test_pool - TimeoutError at db/pool.py:87
======= 2 failed, 143 passed, 3 skipped in 12.48s =======
commit 9fceb02d0ae598e95dc970b74767f19372d61af8 coverage 87.3%"""
PODS = """NAME          READY   STATUS             RESTARTS   AGE
api-7d9f8b    1/1     Running            0          12d
api-5c6b7a    1/1     Running            4          12d
worker-8f2c   0/1     CrashLoopBackOff   27         5h"""
CART = (
    "Cart(items=[Item(name='Desk', price=Decimal('249.99'), quantity=2), Item(name='Lamp', price=Decimal('39.50'), "
    "quantity=3)], tax_rate=0.08, ships=datetime.date(2025, 7, 9), card='visa_4417123456789113', state=<State.OPEN: 7>)"
)
SALES = "region,units,revenue\nNorth,120,15400.50\nSouth,95,11875.25\nEast,143,18220.00\nWest,88,9950.75"
WEATHER = {"city": "Oslo", "temp_c": -4.2, "wind_kph": 18.0, "humidity": 81, "sunrise": "08:41", "distance_km": 42.2}

CASES = {
    "invoices": (
        [INVOICES],
        [
            "INV-1041 is for $4,750.00 and INV-1042 for about 62.",
            "INV-1041 is for «475».",
            "INV-1041 is for «€4,750».",
            "You have 2 overdue invoices.",
            "You have two overdue invoices, totaling $4,812.38.",
            "You have «3» overdue invoices.",
            "You have «three» overdue invoices.",
            "You have «4» overdue invoices.",
            "You have «one» overdue invoice.",
            "Overdue invoices: «3»",
            "There are 4 invoices, and 2 of them are overdue.",
            "2 of the 4 invoices are overdue, which is 50%.",
            "There are «1042» invoices.",
            "We sent 3 reminders.",
            "The overdue invoices come to «$4,821.38».",
            "All invoices total $6,322.88, an average of $1,580.72.",
            "All invoices total «$6,322.98».",
            "Invoice 1041 was due on February 28, 2025, and is 14 days overdue.",
            "Invoice 1041 is «15 days» overdue.",
            "Invoice «1043» was due on «February 27».",
            "«INV-1043» was due on 28 Feb 2025, or 2/28/2025, or 28.02.2025.",
            "It is worth $4.75k, roughly $4,800, or just under $5,000.",
            "It is worth «$4,800».",
            "It is worth «$4,750 million».",
            "The late fee is «62.38%».",
            "Amounts: 4750,62.38",
        ],
    ),
    "quarters": (
        [QUARTERS],
        [
            "Q2 revenue was $1,388.2 million, or $1.39 billion, or $1.4B.",
            "Q2 revenue was «$1,388.2 billion».",
            "Revenue rose 15.3% from Q1 to Q2.",
            "Revenue rose «16.3%» from Q1 to Q2.",
            "Revenue fell 9.8% in Q3, by $136.3 million.",
            "Revenue rose «9.8%» in Q3.",
            "Total revenue was $3,844.6 million, an average of $1,281.5 million a quarter.",
            "Total revenue was «$3,944.6 million».",
            "The margin widened by 8.6 percentage points, from 18.6% to 27.2%.",
            "The margin was -4.0% in Q3.",
            "Q2 profit was 1,388.2 - 1,010.4 = 377.8 million.",
            "Q2 profit was 1,388.2 - 1,010.4 = «387.8 million».",
            "Growth: (1,388.2 − 1,204.5) ÷ 1,204.5 × 100 ≈ 15.25%",
            "With a bonus it is 1,388.2 + «100» = «1,488.2».",
            "| Quarter | Revenue ($m) |\n|---|---|\n| Q1 | 1,204.5 |\n| Q2 | «1,383.2» |",
        ],
    ),
    "service": (
        [SERVICE],
        [
            "web-01 (10.0.12.7) runs v2.14.3, of the 2.14 series.",
            "«web-02» («10.0.12.8») runs «v2.14.4».",
            "Latency is 1,840 ms, or 1.8 seconds.",
            "Latency is «1,840 seconds».",
            "The error rate is 2.34%, about 2.3 percent, or 234 bps.",
            "The error rate is «23.4%».",
            "It uses 3 GiB, that is 3.2 GB.",
            "It uses «4 GB».",
            "It has been up for 26 hours: 1 day, 2 hours and 3 minutes, or 26h3m.",
            "It has been up for «26 hours 30 minutes».",
            "It served 1.28M requests, over 1.2 million.",
            "It served «1.38M» requests.",
            "Traffic is down 12.5%, a change of -12.5%.",
            "Traffic is up «12.5%».",
            "Traffic changed by «+12.5%».",
            "The outage began on June 3 at 2:05 PM and lasted 1 hour 42 minutes.",
            "The outage lasted 102 minutes.",
            "The outage began at «2:05 AM» and lasted «95 minutes».",
            "It began at 2025-06-03T14:05:00Z, not «2025-06-03T14:06:00Z».",
            "The p95 is fine on EC2 and S3, with UTF-8, SHA-256 and 24/7 support.",
        ],
    ),
    "tests": (
        [PYTEST],
        [
            "Of 148 tests, 143 passed, 2 failed and 3 were skipped, in 12.5 seconds.",
            "«144» tests passed and «5» failed.",
            "The login returned 401 instead of 200; see db/pool.py:87.",
            "The login returned «403»; see db/pool.py:«78».",
            "That is a pass rate of 96.6%.",
            "Commit 9fceb02 has 87% coverage.",
            "Commit «9fceb03» has «91%» coverage.",
            "Try this:\n```python\npool = Pool(size=25, timeout=30)\n```",
            "The output was:\n```\n«150» passed\n```",
        ],
    ),
    "pods": (
        [PODS],
        [
            "There are 3 pods: 2 are running, and worker-8f2c has restarted 27 times in 5 hours.",
            "There are «5» pods.",
            "There were 31 restarts in total.",
            "There were «33» restarts in total.",
        ],
    ),
    "cart": (
        [CART],
        [
            "2 desks at $249.99 each cost $499.98.",
            "2 × $249.99 + 3 × $39.50 = $618.48",
            "The total is $618.48, plus 8% tax of $49.48.",
            "The total is «$628.48».",
            "It ships on July 9th to the card ending in 9113.",
            "It ships on «July 10th» to the card ending in «9131».",
            "There are «7» items.",
        ],
    ),
    "sales": (
        [SALES],
        [
            "Across 4 regions we sold 446 units for a total of $55,446.50.",
            "Across «5» regions we sold «456» units in total.",
            "East has 32.9% of revenue, about a third of it.",
            "East has «36.9%» of revenue.",
            "North and South together made $27,275.75.",
            "East sold 55 more units than West.",
            "East sold «65» more units than West.",
            "North made $128.34 per unit.",
            "| # | Region | Units |\n|---|---|---|\n| 1 | East | 143 |\n| 2 | North | «102» |",
            '{"units": [120,143], "revenue": 15400.5, "note": "West:\\n88 units, \\u20ac«9,590.75»"}'.replace(
                "\\u20ac«", "«\\u20ac"
            ),
        ],
    ),
    "weather": (
        [WEATHER],
        [
            "It is -4.2°C, about 24°F, with 81% humidity and wind of 18 km/h (11 mph).",
            "It is 4.2 degrees below zero.",
            "It is «4.2°C».",
            "The sun rises at 8:41 am, and the route is 26.2 miles.",
            "The sun rises at «8:41 pm», and the route is «42.2 miles».",
        ],
    ),
    "two results": (
        [{"account": "checking", "balance": 1520.75}, {"account": "savings", "balance": 8300}],
        [
            "You have $9,820.75 in total.",
            "You have «$9,280.75» in total.",
            "Checking has $1,520.75 and savings $8,300, so savings holds $6,779.25 more.",
            "Your balance is $9,820.75.",
            "Your 2 accounts hold $9,820.75.",
            "Your «3» accounts hold $9,820.75.",
        ],
    ),
    "ids are not counts": (
        [[{"id": 3, "title": "Fix login"}, {"id": 17, "title": "Add export"}]],
        [
            "There are 2 open tickets: #3 and #17.",
            "There are «3» open tickets.",
            "Ticket 17 is open, as is ticket «18».",
        ],
    ),
    "scales and ratios": (
        [{"held_percent": 0.6412, "logo": {"width": 180}}, "Fees were $4.2 million and rent was $2.7 million."],
        ["Funds hold 64.1%.", "4.2 + 2.7 = 6.9 million", "The logo is 180 px wide and costs «$180»."],
    ),
    "nothing found": ([{"orders": []}], ["You have 0 orders.", "You have «2» orders."]),
    "no tool ran": (
        [],
        [
            "| Step | Time |\n|---|---|\n| build | «41.2 s» |\n| test | «118 s» |\n| total | «159.2 s» |",
            "«2» + «2» = «4»",
            "«100» * «100» = «10000»",
            "Here are three tips:\n1. Rest.\n2. Eat.\n3. Walk.\n\nOption 2 is the one I like, as in step 1 [1].",
            "You can (1) wait or (2) cancel. One of them is a one-way door; use two-factor login.",
            "Your ticket is «A-17», seat «14C».",
            "Revenue was «1e999999999».",
        ],
    ),
}
LOCAL_CASES = {
    "de": [
        "Der Betrag ist 4.750,00 €, fällig am 28. Februar 2025.",
        "Der Betrag ist «4,75 €», fällig am «27.02.2025».",
        "Der Umsatz liegt bei 1,2 Mio. €, die Quote bei 12,5 %.",
        "Der Umsatz liegt bei «1,2 Mrd. €».",
        "Es sind dreiundzwanzig Kunden, nicht «vierundzwanzig».",
        '{"betrag": 4750.000, "quote": 0.125}',
    ],
    "fr": [
        "Le montant est de 4\u202f750,00 €, dû le 28 février.",
        "Soit 1,2 million d'euros et «vingt-quatre» clients.",
    ],
    "es": ["Son 4.750 € y 1,2 millones, el 28 de febrero de 2025.", "Hay veintitrés clientes, no «treinta y dos»."],
    "en-GB": ["It is due on 28/02/2025, not «02/03/2025»."],
    "zh": [
        "金额为4750欧元，收入约120万，2025年2月28日到期。",
        "共有二十三位客户，占百分之十二点五。",
        "收入约«130万»。",
    ],
    "ja": ["売上は１２０万４５００ユーロ、顧客は２３人です。", "顧客は«２４»人です。"],
    "ar": ["المبلغ ٤٬٧٥٠ والنسبة ١٢٫٥٪", "المبلغ «٤٬٥٧٠»"],
    None: ["The amount is 4.750,00.", "The amount is 4'750 or 4 750.", "The amount is «4.750»."],
}
ACCOUNT = {"amount": 4750.0, "revenue": 1204500, "ratio": 0.125, "customers": 23, "due": "2025-02-28"}


@pytest.mark.parametrize(
    ("results", "answer"),
    [
        pytest.param(results, answer, id=f"{name}: {answer}")
        for name, (results, answers) in CASES.items()
        for answer in answers
    ],
)
def test_true_numbers_pass_and_false_ones_do_not(results, answer):
    assert_refused_as_marked(answer, evidence_from(*results))


@pytest.mark.parametrize(("locale", "answer"), [(key, each) for key, all_ in LOCAL_CASES.items() for each in all_])
def test_numbers_are_read_by_locale(locale, answer):
    assert_refused_as_marked(answer, evidence_from(ACCOUNT, locale=locale))


@pytest.mark.parametrize(
    "marked", ["42 of 45 tests passed (93%).", "42 out of 47 passed.", "42 of «46» tests passed.", "42 of «51» passed."]
)
def test_a_whole_is_its_cited_part_plus_other_counts_of_the_record(marked):
    assert_refused_as_marked(marked, evidence_from({"passed": 42, "failed": 3, "skipped": 5, "duration_s": 125.4}))


@pytest.mark.parametrize("marked", ["That leaves 22% free.", "That leaves «23%» free.", "Usage grew by «22%»."])
def test_the_rest_of_a_percentage_follows_from_it(marked):
    assert_refused_as_marked(marked, evidence_from("disk: 78% used"))
