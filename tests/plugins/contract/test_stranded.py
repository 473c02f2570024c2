"""A run that cannot resume an approved call says so, and no other run does."""

import pytest

from onrecord.plugins import Desk, conversation
from onrecord.plugins.testing import Call, Reply
from support.hosts import only
from support.team import PAY, RULES

PAID = [("pay", "north", 40)]


def gated(host, tools, **options):
    chat = host.chat(lambda builder: builder.use_permissions(RULES), tools=tools, **options)
    chat.labels = {}  # So that it runs in a `conversation` block.
    return chat


async def approved(model, chat, *steps):
    """Pause the chat, and approve its first request."""
    model.add(*steps)
    model.then = "Noted."
    await chat.say("Pay north.")
    desk = Desk.from_settings()
    await desk.approve((await desk.pending())[0], by="lead")
    chat.restart()
    return chat


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "onrecord"]


def delegating(host, office):
    task = Call("billing", {"messages" if host.name.startswith("sk") else "task": "Go."})
    return [gated(host, office.tools).as_tool("billing"), *office.tools], task


@only("af-chat", "af-harness-stream", "sk")
async def test_a_new_history_is_warned_of_once_and_the_saved_one_still_resumes(host, model, office, caplog):
    chat = await approved(model, gated(host, office.tools), PAY)
    fresh = gated(host, office.tools)
    for _ in range(2):
        await fresh.say("Go on.")
    [warning] = warnings(caplog)
    assert all(words in warning for words in ("'ticket-1'", "pay' has not run", "from_dict", "restore_chat_history"))
    assert office.ran == []

    await chat.say(None)
    await gated(host, office.tools).say("Hello.")
    assert (office.ran, warnings(caplog)) == (PAID, [warning])


@only("af-chat-stream", "sk-stream")
async def test_another_agent_and_a_successor_are_not_warned(host, model, office, caplog):
    chat = await approved(model, gated(host, office.tools), PAY)
    await gated(host, office.tools, instructions="You audit.").say("Hello.")
    await chat.handoff()
    await gated(host, office.tools).say("Take over.")
    assert warnings(caplog) == []


@only("af-chat-stream", "sk-stream")
async def test_a_batch_that_still_waits_is_not_warned_of(host, model, office, caplog):
    batch = Reply(calls=[PAY, Call("pay", {"supplier": "south", "amount": 50})])
    await (await approved(model, gated(host, office.tools), batch)).say("Any news?")
    assert warnings(caplog) == []


@only("af-chat-stream", "sk-stream")
async def test_a_sub_agents_call_is_warned_of_only_if_its_callers_history_is_lost(host, model, office, caplog):
    tools, task = delegating(host, office)
    chat = await approved(model, gated(host, tools), task, PAY)
    await gated(host, office.tools).say("Hello.")
    assert warnings(caplog) == []
    await gated(host, tools).say("Go on.")
    await chat.say(None)
    assert (office.ran, len(warnings(caplog))) == (PAID, 1)


@only("af-chat-stream", "sk-stream")
async def test_resuming_in_another_conversation_is_warned_of(host, model, office, caplog):
    chat = await approved(model, gated(host, office.tools), PAY)
    chat.id = "ticket-2"
    await chat.say(None)
    [warning] = warnings(caplog)
    assert "paused in conversation 'ticket-1' went on in 'ticket-2'" in warning
    assert office.ran == []


@only("af-chat", "af-harness-stream")
@pytest.mark.parametrize("at_the_desk", [True, False])
async def test_a_session_that_is_resumed_outside_its_block_goes_on_in_it(host, model, office, caplog, at_the_desk):
    model.add(PAY, "Paid.", "Hello.")
    chat, desk = gated(host, office.tools), Desk.from_settings()
    chat.labels = None
    with conversation("ticket-2"):
        pending = (await chat.say("Pay north.")).pending
    chat.restart()
    if at_the_desk:
        await desk.approve((await desk.pending("ticket-2"))[0], by="lead")
    await (chat.say(None) if at_the_desk else chat.answer(pending, True))
    await chat.say("Hello.")
    assert (office.ran, warnings(caplog), await desk.pending()) == (PAID, [], [])
    assert "ticket-2" not in chat.saved()
