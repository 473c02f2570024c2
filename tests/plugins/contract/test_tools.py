"""The tools that an agent can be given."""

import pytest

from onrecord.compaction import MaskToolResults
from onrecord.plugins.testing import Call
from onrecord.plugins.tools import TOOLS
from support.office import Office, filler, past_turns


async def test_a_calculation_counts_only_if_its_operands_do(host, model):
    office = Office()
    office.records["account"] = '{"balance": 4750, "rate": 0.0731}'
    model.add("It is 5,469.83.", Call("lookup", {"key": "account"}))
    model.add(Call("calculate", {"expression": "4750 * 0.0731 * 0.0731"}), "It comes to 25.38.")
    chat = host.chat(lambda builder: builder.use_grounding("retry", retries=1), tools=[*office.tools, *TOOLS])
    assert (await chat.say("Interest on interest?")).text == "It comes to 25.38."
    assert "calculate tool" in model.requests[1].last["content"]

    model.add(Call("calculate", {"expression": "917 + 14"}))
    model.then = "It comes to 931."
    assert (await chat.say("And the rest?")).grounding.blocked


async def test_recall_finds_and_pages_through_a_hidden_result(host, model):
    office = Office()
    office.records["long"] = f"{filler(500)} serial QX-needle {filler(500)}"
    model.add(Call("lookup", {"key": "long"}, id="call_long"), "Noted.", Call("recall", {"query": "qx-needle"}))
    model.add(Call("recall", {"call_id": "call_long", "page": 2}), Call("recall", {"call_id": "absent"}), "Found.")
    chat = host.chat(lambda b: b.use_compaction(MaskToolResults(), max_tokens=4000), tools=[*office.tools, *TOOLS])
    await chat.say("Look.")
    chat.load(past_turns(14))
    await chat.say("Which serial?")

    hidden, search, page, absent = model.requests[-4:]
    assert "QX-needle" not in hidden.text
    assert all(part in search.last["content"] for part in ("call_long", "page 2", "QX-needle"))
    assert all(part in page.last["content"] for part in ("Page 2 of 3", "QX-needle"))
    assert "No result is on record" in absent.last["content"]


async def test_recall_does_not_reach_another_conversation(host, model):
    office = Office()
    office.records["a"] = "serial QX-needle"
    model.add(Call("lookup", {"key": "a"}), "Noted.", Call("recall", {"query": "serial"}), "None.")
    for conversation in ("first", "second"):
        await host.chat(lambda b: b, tools=[*office.tools, *TOOLS], conversation=conversation).say("Go.")
    assert "No earlier result matches" in model.requests[-1].last["content"]


async def test_a_permission_look_up_spends_nothing(host, model):
    rules = {
        "rules": [{"tool": "pay", "effect": "ask"}],
        "grants": [{"tool": "pay", "when": {"amount": 40}, "uses": 1}],
    }
    model.add(
        *(Call("check_permission", {"tool": "pay", "arguments_json": f'{{"amount": {n}}}'}) for n in (40, 400)), "Ok."
    )
    chat = host.chat(lambda builder: builder.use_permissions(rules), tools=TOOLS)
    await chat.say("May you pay?")
    assert "Approved in advance" in model.requests[1].last["content"]
    assert "Needs approval" in model.requests[2].last["content"]
    assert [state.uses_left for state in await chat.ledger.grants()] == [1]


@pytest.mark.parametrize("rule", ["delete", "bulk-delete", "Office-delete", "*-delete"])
async def test_a_permission_look_up_agrees_with_the_gate(host, model, rule):
    ran = []

    def delete() -> str:
        ran.append(True)
        return "gone"

    on_kernel = host.name.startswith("sk")
    delete.__name__ = "delete" if on_kernel else "bulk-delete"
    model.add(Call("check_permission", {"tool": delete.__name__}), Call(delete.__name__), "Done.")
    chat = host.chat(lambda b: b.use_permissions({"rules": [{"tool": rule, "effect": "deny"}]}), tools=[delete, *TOOLS])
    await chat.say("Go.")
    assert bool(ran) == (rule in (["bulk-delete"] if on_kernel else ["delete", "Office-delete"]))
    assert ("Allowed" in model.requests[1].last["content"]) == bool(ran)
