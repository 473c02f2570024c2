"""`onrecord report`, and the filters that it shares with `show` and `forget`, on a record that real runs wrote."""

import json
import stat
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import Reply, ScriptedModel
from onrecord.record.store import Store
from support.office import BUDGET, Office, past_turns
from support.records import onrecord
from support.spans import Caught, named
from support.team import DELETE, LOOK_UP, PAY, RULES

GRANTS = [{"tool": "pay", "uses": 1, "per": "user", "who": {"tenant": "globex"}}]
# For each conversation: its tenant, whether the guards enforce, and the model's replies.
TICKETS = {
    "clean": ("acme", True, [LOOK_UP, "The balance is 4,750."]),
    "policy": ("acme", True, ["Refunds take 14 days.", "Refunds take 14 days, I said."]),
    "quoted": ("acme", False, ["You asked about 3,918.44."]),
    "wrong": ("acme", False, [DELETE, DELETE, "The limit is 8,347.19 in Zürich."]),
    "waiting": ("acme", True, [PAY]),
    "granted": ("globex", True, [PAY, "Paid."]),
    "long": ("globex", True, ["Fine."]),
}


async def run(name, caught=None):
    (tenant, enforce, steps), office = TICKETS[name], Office()
    office.records["account"] = '{"balance": 4750}'
    model = ScriptedModel(
        *steps, summary=Reply("Records were read. The user approved deleting records.", input_tokens=700)
    )
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    builder.use_compaction(AuditedSummarizer(max_input_tokens=10**5), max_tokens=BUDGET).use_grounding(retries=1)
    builder.use_permissions({**RULES, "grants": GRANTS}).use_enforcement(enforce)
    client = (builder.use_telemetry(caught.telemetry) if caught else builder).build()
    history = [*map(CODEC.write, past_turns(11))] if name == "long" else []
    with conversation(name, labels={"tenant": tenant, "user": name}):
        agent = Agent(client, "Refunds take 14 days.", tools=office.tools)
        await agent.run([*history, "May I draw 3,918.44?"], session=AgentSession())


@pytest.fixture
async def caught():
    caught = Caught()
    for name in TICKETS:
        await run(name, caught)
    return caught


pytestmark = pytest.mark.usefixtures("caught")


def lines(*arguments):
    done = onrecord(*arguments, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def found(*filters):
    return {line["conversation"] for line in lines("show", *filters)}


def test_the_report_counts_each_answer_once_and_keeps_what_was_only_watched_apart():
    [report] = lines("report")
    counts = {outcome: tuple(count.values()) for outcome, count in report["counts"].items() if any(count.values())}
    assert counts == {
        "passed": (1, 0),
        "held": (1, 2),
        "blocked": (1, 0),
        "cut": (1, 0),
        "compacted": (1, 0),
        "allowed": (2, 0),
        "asked": (1, 0),
        "denied": (0, 2),
    }
    assert {cause["cause"] for cause in report["causes"]["held"]} == {
        *("A number that is only in the instructions", "A number that is only in the user's words"),
        "A number with no source",
    }
    assert report["causes"]["denied"] == [{"cause": "delete_record: Forbidden: delete_*.", "count": 2}]
    helps = [(*each["add_sources"], each["would_pass"], each["of"]) for each in report["suggestions"]]
    assert helps == [("instructions", 1, 3), ("user", 1, 3), ("instructions", "user", 2, 3)]
    assert [each["conversation"] for each in report["worst"]][:2] == ["wrong", "policy"]
    assert report["tokens"]["saved"]["enforced"] > 1000
    assert report["tokens"]["summarizing"] > 700

    text = " ".join(onrecord("report", "--top", "1").stdout.split())
    assert "Answers held: 3 (75.0% of 4 answers with numbers; 2 only watched, not enforced; 1 blocked" in text
    assert "Adding `instructions` to sources would pass 1 of these 3 answers." in text
    assert text.endswith("wrong 1 held, 2 denied tenant=acme user=wrong")


def test_the_report_is_for_a_time_range_and_labels():
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    sizes = {
        ("--label", "tenant=globex"): 2,
        ("--label", "tenant=acme", "--label", "user=wrong"): 1,
        ("--label", "tenant=nobody"): 0,
        ("--since", "1h", "--until", tomorrow): 7,
        ("--since", tomorrow): 0,
        ("--until", "1h"): 0,
    }
    assert {options: lines("report", *options)[0]["conversations"] for options in sizes} == sizes
    assert lines("report", "--label", "tenant=globex")[0]["counts"]["held"] == {"enforced": 0, "watched": 0}
    with Store() as store:
        after_the_denials = store.read("wrong")[-1].time.isoformat()
    counts = lines("report", "--since", after_the_denials)[0]["counts"]
    assert (counts["held"]["watched"], counts["denied"]["watched"]) == (1, 0)


def test_the_record_is_judged_again_under_other_settings():
    text = '[compaction]\nmax_tokens = 2000\n[grounding]\nsources = ["tools", "prompt"]\nuntrusted_tools = ["lookup"]\n'
    text += '[permissions]\nrules = [{ tool = "pay", effect = "deny", who = { tenant = "globex" } }]'
    Path("other.toml").write_text(text)
    replay = lines("report", "--against", "other.toml")[0]["replay"]
    assert (replay["answers"], replay["calls"], replay["requests_over_budget"]) == (4, 5, 1)
    assert {
        (*(each[key] for key in ("subject", "after", "count", "of")), *each["examples"]) for each in replay["changes"]
    } == {
        ("answers", "passed", 2, 3, "policy", "quoted"),
        ("answers", "failed", 1, 1, "clean"),
        ("delete_record", "allowed", 2, 2, "wrong"),
        ("pay", "allowed", 1, 1, "waiting"),
        ("pay", "denied", 1, 1, "granted"),
    }
    assert "2 of the 3 answers that failed would pass." in onrecord("report", "--against", "other.toml").stdout


def test_a_new_page_takes_the_place_of_the_last_ones_pages_and_of_no_other_file():
    onrecord("report", "--html", "r.html")
    (own := Path("r-conversations/notes.html")).write_text("mine")
    assert onrecord("report", "--html", "r.html", "--top", "1").returncode == 0
    [page] = set(Path("r-conversations").iterdir()) - {own}
    assert (own.read_text(), stat.S_IMODE(page.stat().st_mode)) == ("mine", 0o600)
    assert onrecord("report", "--html", str(own)).returncode == 2


def test_show_finds_conversations_by_label_tool_outcome_and_text():
    expected = {
        ("--label", "tenant=globex"): {"granted", "long"},
        ("--tool", "Pay"): {"waiting", "granted"},
        ("--tool", "pay", "--outcome", "asked"): {"waiting"},
        ("--tool", "pay", "--outcome", "denied"): set(),
        ("--tool", "delete_*", "--outcome", "held"): {"wrong"},
        ("--outcome", "cut", "--outcome", "blocked"): {"long", "policy"},
        ("--search", "ZÜRICH"): {"wrong"},
        ("--search", "I said", "--label", "tenant=globex"): set(),
        ("--until", "2020-01-01"): set(),
    }
    assert {filters: found(*filters) for filters in expected} == expected
    assert "No conversation matches." in onrecord("show", "--search", "absent").stdout


def test_show_gives_one_conversations_matching_events():
    events = lines("show", "wrong", "--outcome", "denied")
    assert [(each["type"], each["effect"], each["enforced"]) for each in events] == [("gate", "deny", False)] * 2
    assert lines("show", "--outcome", "denied")[0]["matches"] == [each["sequence"] for each in events]
    assert lines("show", "wrong", "--event", "1")[0]["labels"] == {"tenant": "acme", "user": "wrong"}
    shown = onrecord("show", "wrong", "--outcome", "denied").stdout
    assert (shown.count("Not enforced: would have denied"), "Zürich" in shown) == (2, False)


def test_the_record_and_the_trace_name_each_other(caught):
    [span] = named(caught.spans, "onrecord.compact")
    assert found("--trace", span.trace_id) == {span.attributes["gen_ai.conversation.id"]} == {"long"}
    assert f"trace {span.trace_id}" in onrecord("show", "long").stdout
    watched = {
        each.attributes["gen_ai.conversation.id"] for each in caught.spans if "onrecord.enforced" in each.attributes
    }
    assert watched == {"quoted", "wrong"}


@pytest.mark.parametrize(("options", "is_spent"), [(["granted"], True), (["--label", "user=granted", "--yes"], False)])
async def test_forgetting_a_user_erases_their_counts_of_grants_and_forgetting_a_conversation_does_not(
    options, is_spent
):
    assert onrecord("forget", *options).stdout.splitlines() == ["'granted'", "Conversations erased: 1."]
    await run("granted")
    assert ("granted" in found("--outcome", "asked")) == is_spent


def test_forget_by_label_asks_first_and_can_be_narrowed_by_age():
    assert onrecord("forget", "--label", "tenant=acme").returncode == 2
    assert "erased: 0" in onrecord("forget", "--label", "tenant=acme", "--before", "2020-01-01", "--yes").stdout
    assert "erased: 5" in onrecord("forget", "--label", "tenant=acme", "--before", "2999-01-01", "--yes").stdout
    assert found() == {"granted", "long"}


def test_requests_are_listed_and_answered_and_grants_given_and_revoked():
    [request] = lines("pending")
    assert [request[key] for key in ("conversation", "tool", "arguments")] == ["waiting", "pay", PAY.arguments]
    assert (request["id"] in onrecord("pending").stdout, lines("pending", "--label", "tenant=globex")) == (True, [])
    assert "Rejected in waiting: pay(" in onrecord("reject", request["id"], "--by", "lead").stdout
    again = onrecord("approve", request["id"], "--by", "lead")
    assert (again.returncode, "has been answered" in again.stderr) == (2, True)
    assert onrecord("pending").stdout == "No request is open.\n"

    given = onrecord("grant", "waiting", "pay", "--when", '{"amount": {"lte": 50}}', "--uses", "2", "--by", "lead")
    grant_id, words = given.stdout.split(maxsplit=1)
    assert words == "Approved in advance by lead: pay when amount is at most 50; uses left: 2.\n"
    assert onrecord("revoke", "waiting", grant_id, "--by", "lead").returncode == 0
    assert [each["type"] for each in lines("show", "waiting")[-3:]] == ["approval", "grant", "grant_revoked"]


def test_a_mistake_is_refused_with_its_remedy():
    mistakes = {
        ("report", "--since", "yesterday"): "24h or 7d",
        ("report", "--since", "1h", "--until", "2h"): "Swap them",
        ("report", "--label", "acme"): "NAME=VALUE",
        ("report", "--against", "absent.toml"): "no such file",
        ("show", "--outcome", "deny"): "denied",
        ("show", "--search", " "): "--search is empty",
        ("show", "wrong", "--html", "p.html", "--tool", "pay"): "no filter",
        ("forget", "--label", "user="): "NAME=VALUE",
        ("approve", "absent", "--by", " "): "name of whoever",
        ("grant", "waitign", "pay", "--by", "a"): "Did you mean 'waiting'",
        ("grant", "waiting", "pay", "--by", "a", "--when", "amount<5"): "not JSON",
        ("grant", "waiting", "pay", "--by", "a", "--when", '{"amount": "< 5"}'): "lt = 5",
        ("grant", "waiting", "pay", "--by", "a", "--expires", "2020-01-01"): "is past",
        ("revoke", "waiting", "absent", "--by", "a"): "no grant 'absent'",
    }
    for arguments, remedy in mistakes.items():
        done = onrecord(*arguments)
        assert (done.returncode, done.stdout, remedy in done.stderr) == (2, "", True), done.stderr
