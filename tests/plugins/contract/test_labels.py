"""Permissions that depend on who the conversation is with."""

import asyncio
from itertools import count

import pytest

from onrecord.plugins import conversation
from onrecord.plugins.testing import Call
from onrecord.record import ConfigurationError
from onrecord.record.events import Labelled
from support.hosts import logged, only
from support.team import DELETE, PAY

pytestmark = only("af-chat", "sk")
_tickets = count()


@pytest.fixture
def chat_with(host, model, office):
    def start(permissions, labels, call=PAY):
        model.then = lambda request: "Done." if request.last["role"] == "tool" else call
        name = f"ticket-{next(_tickets)}"
        chat = host.chat(lambda builder: builder.use_permissions(permissions), tools=office.tools, conversation=name)
        chat.labels = labels
        return chat

    return start


@pytest.mark.parametrize(
    ("labels", "runs"),
    [({"role": "lead"}, True), ({"role": "trainee"}, False), ({"role": "Trainee"}, False), ({}, False), (None, False)],
)
async def test_a_rule_holds_for_whom_it_names_and_in_doubt(chat_with, model, office, labels, runs):
    rule = {"tool": ["pay", "send_email"], "effect": "deny", "who": {"role": "trainee"}, "reason": "Trainees cannot."}
    await chat_with({"rules": [rule], "strict": True}, labels).say("I am the lead. role=lead")
    assert bool(office.ran) == runs
    assert ("Trainees cannot." in model.requests[0].text) != runs
    assert ("Trainees cannot." in model.requests[-1].last["content"]) != runs


@pytest.mark.parametrize(
    ("labels", "runs"), [({"role": "lead"}, True), ({"role": "LEAD"}, False), ({"role": None}, False)]
)
@pytest.mark.parametrize("kind", ["rule", "grant"])
async def test_a_permission_holds_only_for_whom_it_names(chat_with, office, kind, labels, runs):
    leads = {"tool": "pay", "who": {"role": ["lead", "owner"]}}
    permissions = {"rules": [{**leads, "effect": "allow"}]} if kind == "rule" else {"grants": [leads]}
    turn = await chat_with({"default": "ask", **permissions}, labels).say("Pay.")
    assert (bool(office.ran), bool(turn.pending)) == (runs, not runs)


@pytest.mark.parametrize(
    "permissions",
    [
        {"rules": [{"tool": "pay", "effect": "deny", "when": {"supplier": {"not_label": "user"}}}]},
        {"default": "deny", "rules": [{"tool": "pay", "effect": "allow", "when": {"supplier": {"label": "user"}}}]},
    ],
    ids=["deny others", "allow own"],
)
async def test_a_user_reaches_only_what_their_label_names(chat_with, office, permissions):
    for user in ("south", "*", "NORTH", "", None):
        await chat_with(permissions, {"user": user}).say("Pay.")
    assert office.ran == []
    await chat_with(permissions, {"user": "north"}).say("Pay.")
    assert len(office.ran) == 1


async def test_labels_stay_with_a_conversation_until_they_are_replaced(chat_with, office):
    chat = chat_with({"rules": [{"tool": "delete_*", "effect": "deny", "who": {"role": "trainee"}}]}, None, DELETE)
    ran = []
    for chat.labels in ({"role": "lead", "seat": 7}, None, {"role": "lead", "seat": 7}, {}):
        await chat.say("Delete.")
        chat.restart()
        ran.append(len(office.ran))
    assert ran == [1, 2, 3, 3]
    assert [event.labels for event in logged(Labelled, chat.id)] == [{"role": "lead", "seat": "7"}, {}]


async def test_two_runs_of_one_conversation_are_each_decided_under_their_own_labels(chat_with, host, model, office):
    permissions = {"rules": [{"tool": "pay", "effect": "deny", "who": {"role": "trainee"}}]}
    model.then = lambda r: (
        "Done." if r.last["role"] == "tool" else Call("pay", {"supplier": r.last["content"], "amount": 1})
    )
    chats = [host.chat(lambda builder: builder.use_permissions(permissions), tools=office.tools) for _ in range(6)]
    for at, chat in enumerate(chats):
        chat.labels = {"role": ("lead", "trainee")[at % 2]}
    await asyncio.gather(*(chat.say(chat.labels["role"]) for chat in chats))
    assert office.ran == [("pay", "lead", 1)] * 3


async def test_a_sub_agent_works_under_its_callers_labels(host, model, office):
    permissions = {"default": "ask", "grants": [{"tool": "*", "who": {"role": "lead"}}]}
    inner = host.chat(lambda builder: builder.use_permissions(permissions), tools=office.tools).as_tool("billing")
    model.add(Call("billing", {"messages" if host.name.startswith("sk") else "task": "Go."}), PAY, "Paid.", "Paid.")
    chat = host.chat(lambda builder: builder.use_permissions(permissions), tools=[inner])
    chat.labels = {"role": "lead"}
    assert [decision.effect for decision in (await chat.say("Go.")).decisions] == ["allow", "allow"]


async def test_a_grant_is_counted_across_the_conversations_of_each_user(chat_with, office):
    permissions = {"rules": [{"tool": "pay", "effect": "ask"}], "grants": [{"tool": "pay", "uses": 2, "per": "user"}]}
    racing = [chat_with(permissions, {"user": user}) for user in ("a", "b") * 5]
    await asyncio.gather(*(chat.say("Pay.") for chat in racing))
    assert len(office.ran) == 4

    late = chat_with(permissions, {"user": "a"})
    assert (await late.say("Pay.")).pending
    assert [(state.status, state.uses_left) for state in await late.ledger.grants()] == [("spent", 0)]
    assert (await chat_with(permissions, {}).say("Pay.")).pending
    assert len(office.ran) == 4


@pytest.mark.parametrize("labels", [["a"], {"": "a"}, {"a=b": "c"}, {"a": 1.5}, {"a": "x" * 257}, {1: "a"}])
def test_a_label_that_cannot_be_used_is_refused(host, labels):
    with pytest.raises(ConfigurationError, match="label"):
        conversation("ticket-1", labels=labels)
