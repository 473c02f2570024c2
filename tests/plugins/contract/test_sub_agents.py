"""A sub-agent's approval request reaches the caller, and the sub-agent goes on with the answer."""

import pytest

from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import ApprovalAnswered
from support.hosts import logged
from support.team import LOOK_UP, PAY

EMAIL = Call("send_email", {"to": "a"})
RULES = {"rules": [{"tool": "pay", "effect": "ask"}, {"tool": "send_email", "effect": "ask"}], "strict": True}


def chain(host, office, *names):
    """A chat whose agent has the first of these agents as a tool, and so on. The last has the office's tools."""
    tools = office.tools
    for name in reversed(names):
        tools = [host.chat(lambda builder: builder.use_grounding("report"), tools=tools).as_tool(name)]
    return host.chat(lambda builder: builder.use_permissions(RULES), tools=[office.tools[0], *tools])


def task(host, name):
    return Call(name, {"messages" if host.name.startswith("sk") else "task": "Settle up."})


def shown(request):
    if call := getattr(request, "function_call", None):
        return call.name, call.parse_arguments()
    return request.tool.removeprefix("Office-"), request.arguments


def results_in(request):
    return [message["content"] for message in request.messages if message["role"] == "tool"]


@pytest.mark.parametrize("names", [["billing"], ["desk", "billing"]], ids=["child", "grandchild"])
async def test_a_sub_agents_request_reaches_the_caller_and_survives_a_restart(host, model, office, names):
    beside = Call("lookup", {"key": "beside"})
    model.add(Reply(calls=[task(host, names[0]), beside]), *(task(host, name) for name in names[1:]), LOOK_UP, PAY)
    chat = chain(host, office, *names)
    turn = await chat.say("Pay north.")
    assert [*map(shown, turn.pending)] == [("pay", PAY.arguments)]
    asked = len(model.requests)

    chat.restart()
    model.add(*(f"The {name} agent is done." for name in reversed(names)), "All done.")
    turn = await chat.answer(turn.pending, True)
    assert (turn.text, turn.pending) == ("All done.", [])
    assert sorted(office.ran) == [("lookup", "account"), ("lookup", "beside"), ("pay", "north", 40)]
    assert {'{"balance": 4750}', "paid"} <= set(results_in(model.requests[asked]))
    assert model.requests[-1].last["content"] == f"The {names[0]} agent is done."
    assert any(result.startswith("record beside") for result in results_in(model.requests[-1]))

    model.add("You are welcome.")
    assert (await chat.say("Thanks.")).text == "You are welcome."


async def test_a_sub_agent_hears_of_a_refusal_and_may_ask_for_something_else(host, model, office):
    model.add(task(host, "billing"), PAY, EMAIL, "I wrote to them instead.", "They were written to.")
    chat = chain(host, office, "billing")
    turn = await chat.answer((await chat.say("Pay north.")).pending, False)
    assert [*map(shown, turn.pending)] == [("send_email", EMAIL.arguments)]
    assert (await chat.answer(turn.pending, True)).text == "They were written to."
    assert office.ran == [("send_email", "a")]
    assert [(e.call.name.removeprefix("Office-"), e.approved) for e in logged(ApprovalAnswered)] == [
        ("pay", False),
        ("send_email", True),
    ]


async def test_each_call_of_a_sub_agents_batch_gets_its_own_answer(host, model, office):
    model.add(task(host, "billing"), Reply(calls=[PAY, EMAIL]), "Half done.", "Done.")
    chat = chain(host, office, "billing")
    turn, seen = await chat.say("Pay north."), []
    while turn.pending:
        *others, last = turn.pending  # Agent Framework shows them one at a time, and Semantic Kernel all at once.
        for request in others:
            await chat.client.answer(request, shown(request)[0] == "pay")
        seen += [shown(request)[0] for request in turn.pending]
        turn = await chat.answer([last], shown(last)[0] == "pay")
    assert (sorted(seen), office.ran, turn.text) == (["pay", "send_email"], [("pay", "north", 40)], "Done.")


async def test_a_retry_does_not_run_a_sub_agents_approved_call_again(host, model, office):
    model.add(task(host, "billing"), PAY, "Paid.", Reply("overloaded", status=503), "Paid.", "Done.")
    chat = chain(host, office, "billing")
    pending = (await chat.say("Pay north.")).pending
    twin = chain(host, office, "billing")
    twin.copy_history_from(chat)
    with pytest.raises(Exception, match="overloaded"):
        await chat.answer(pending, True)
    assert (await twin.answer(pending, True)).text == "Done."
    assert (office.ran, model.requests[-2].last["content"]) == ([("pay", "north", 40)], "paid")
