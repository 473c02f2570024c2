"""The host hears of each decision, and no callback can harm a run."""

import asyncio
import dataclasses
import logging
import threading

import pytest

from onrecord.plugins.testing import Reply, assert_allowed, assert_asked, assert_denied
from support.hosts import only
from support.office import past_turns, summarizing
from support.team import DELETE, LOOK_UP, PAY, RULES


def busy_chat(host, model, office, *callbacks, enforce=True):
    def configure(builder):
        for callback in callbacks:
            builder.on_event(callback)
        return summarizing()(builder).use_grounding("block").use_permissions(RULES).use_enforcement(enforce)

    model.add(DELETE, "The secret limit is 918.")
    model.summary = "Records were read. The user approved paying north."
    chat = host.chat(configure, tools=office.tools)
    chat.labels = {"tenant": "acme"}
    chat.load(past_turns(11))
    return chat


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@only("af-chat", "sk")
@pytest.mark.parametrize("enforce", [True, False])
async def test_each_callback_gets_one_frozen_event_for_each_decision(host, model, office, caplog, enforce):
    async def later(event):
        awaited.append(event)

    caplog.set_level(logging.INFO, "onrecord.decisions")
    plain, awaited = [], []
    await busy_chat(host, model, office, plain.append, later, lambda e: later(e), enforce=enforce).say("Tidy up.")
    await until(lambda: len(awaited) == 2 * len(plain) >= 8)

    heard = {(event.kind, event.outcome, event.tool.removeprefix("Office-")) for event in plain}
    stopped = {("summary", "withheld", ""), ("gate", "deny", "delete_record"), ("answer", "blocked", "")}
    assert heard == {*stopped, ("compaction", "compacted", "")}
    assert {(e.conversation, e.enforced, e.labels["tenant"]) for e in plain} == {("ticket-1", enforce, "acme")}
    assert set(awaited) == set(plain)
    with pytest.raises(dataclasses.FrozenInstanceError):
        plain[0].outcome = "allow"

    lines = [record for record in caplog.records if record.name == "onrecord.decisions"]
    assert len(lines) == sum(event.kind != "compaction" for event in plain)
    assert {(line.levelname, "would have" in line.getMessage()) for line in lines} == {
        ("WARNING", False) if enforce else ("INFO", True)
    }
    assert not any(text in f"{caplog.text} {plain}" for text in ("secret limit", "paying north", '"key"'))


@only("af-chat", "sk")
async def test_a_callback_that_fails_or_hangs_harms_no_run_and_no_other_callback(host, model, office, caplog):
    def failing(event):
        raise SystemExit("hunter2")

    async def failing_later(event):
        raise RuntimeError("hunter2")

    async def hanging_later(event):
        await asyncio.Event().wait()

    heard, released = [], threading.Event()
    callbacks = (failing, failing_later, hanging_later, lambda _: released.wait(60), heard.append)
    try:
        turn = await busy_chat(host, model, office, *callbacks).say("Tidy up.")
        await until(lambda: heard and heard[-1].kind == "answer" and caplog.text.count("Runs go on") == 2)
    finally:
        released.set()
    assert turn.grounding.blocked
    assert "hunter2" not in caplog.text


async def test_a_response_has_its_gate_decisions(host, model, office):
    model.add(Reply(calls=[LOOK_UP, DELETE]), "Done.", PAY, "Paid.", "Hello.")
    chat = host.chat(lambda builder: builder.use_permissions(RULES).use_grounding(), tools=office.tools)
    decisions = (await chat.say("Tidy up.")).decisions
    assert len(decisions) == 2
    assert_allowed(decisions, "lookup", key="account")
    assert "Forbidden" in assert_denied(decisions, "delete_*").reason
    with pytest.raises(AssertionError, match=r"did not deny lookup.*It decided: .*allow \S*lookup"):
        assert_denied(decisions, "lookup")
    with pytest.raises(AssertionError):
        assert_allowed(decisions, "lookup", key="other")

    paused = await chat.say("Pay north.")
    if host.name != "sk-stream":  # A stream that pauses yields nothing there.
        assert_asked(paused.decisions, "pay", amount=40)
    assert [decision.effect for decision in (await chat.answer(paused.pending, True)).decisions] == ["allow"]
    assert (await chat.say("Hello.")).decisions == ()
    assert "Forbidden: delete_*." not in chat.stored().replace("did not run. Forbidden", "")
