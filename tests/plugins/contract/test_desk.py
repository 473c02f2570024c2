"""An approval request is answered from another process, and the paused run goes on with that answer."""

import asyncio

import pytest

from onrecord.plugins import Desk
from onrecord.plugins.testing import Call, Reply, assert_denied
from onrecord.record import Grant, InputError
from onrecord.record.events import ApprovalAnswered, GateDecided
from support import require_module
from support.hosts import logged, only
from support.spans import Caught, named
from support.team import LOOK_UP, PAY

RULE = {"tool": "pay", "effect": "ask", "when": {"amount": {"gt": 10}}, "reason": "Payments need a second look."}
PAID = [("pay", "north", 40)]


@pytest.fixture
def desk():
    return Desk.from_settings()


async def paused(host, model, office, *steps, also=lambda builder: builder, tools=None, **permissions):
    model.add(*(steps or [PAY]))
    model.then = "Noted."
    chat = host.chat(lambda b: also(b).use_permissions({"rules": [RULE], **permissions}), tools=tools or office.tools)
    chat.labels = {"tenant": "acme"}
    chat.paused_on = (await chat.say("Pay north.")).pending
    chat.restart()
    return chat


@pytest.mark.parametrize("said", [None, "Any news?"])
async def test_an_approval_from_elsewhere_runs_the_call_once_when_the_agent_is_next_run(
    host, model, office, desk, said
):
    caught = Caught()
    chat = await paused(host, model, office, also=lambda builder: builder.use_telemetry(caught.telemetry))
    [request] = await desk.pending(labels={"tenant": "acme"})
    assert (request.conversation, request.arguments, request.labels) == ("ticket-1", PAY.arguments, {"tenant": "acme"})
    assert request.reason.endswith(RULE["reason"])
    [shown] = chat.paused_on
    marks = getattr(shown, "additional_properties", None) or {"onrecord_id": shown.id, "onrecord_reason": shown.reason}
    assert (marks["onrecord_id"], marks["onrecord_reason"]) == (request.id, request.reason)
    assert await desk.pending(labels={"tenant": "other"}) == await desk.pending(labels={"tenant": None}) == []

    await desk.approve(request.id, by="support-lead")
    assert (office.ran, await desk.pending()) == ([], [])
    for text in (said, "Thanks."):
        assert (await chat.say(text)).text == "Noted."
        chat.restart()
    assert office.ran == PAID
    assert [message["content"] for message in model.requests[-1].messages].count("paid") == 1
    assert logged(ApprovalAnswered)[0].by == logged(GateDecided)[-1].by == "support-lead"
    span = named(caught.spans, "onrecord.gate")[-1]
    assert span.attributes["onrecord.gate.approver"] == "support-lead"
    assert logged(GateDecided)[-1].trace_id == span.trace_id


@only("af-chat", "sk")
@pytest.mark.parametrize("said", [None, "Any news?"])
async def test_a_request_stays_open_through_a_run_that_comes_too_early(host, model, office, desk, said):
    chat = await paused(host, model, office)
    assert ((await chat.say(said)).text, office.ran) == ("Noted.", [])
    await desk.approve((await desk.pending())[0], by="lead")
    await chat.say(None)
    assert office.ran == PAID


async def test_a_rejection_from_elsewhere_stands_whatever_comes_after_it(host, model, office, desk):
    chat = await paused(host, model, office)
    [request] = await desk.pending()
    await desk.reject(request, by="support-lead")
    with pytest.raises(InputError, match=f"No request '{request.id}' is open"):
        await desk.approve(request.id, by="someone else")
    twin = host.chat(lambda builder: builder.use_permissions({"rules": [RULE]}), tools=office.tools)
    twin.copy_history_from(chat)
    await desk.grant("ticket-1", Grant(tool="pay"))

    assert (await chat.say(None)).text == "Noted."
    assert any(word in model.requests[-1].last["content"] for word in ("rejected", "refused"))
    await twin.answer(chat.paused_on, True)
    assert office.ran == []


@pytest.mark.parametrize("elsewhere", [True, False])
async def test_the_run_that_goes_on_without_a_rejected_call_shows_that_once(host, model, office, desk, elsewhere):
    chat = await paused(host, model, office)
    if elsewhere:
        await desk.reject((await desk.pending())[0], by="lead")
    [decision] = (await (chat.say(None) if elsewhere else chat.answer(chat.paused_on, False))).decisions
    assert_denied([decision], "pay", amount=40)
    assert (decision.reason, decision.by) == ("Approval was refused.", "lead" if elsewhere else "")
    assert ((await chat.say("Thanks.")).decisions, len(logged(ApprovalAnswered)), office.ran) == ((), 1, [])


@only("af-chat", "af-harness-stream")
async def test_a_refusal_on_resuming_takes_back_an_approval_from_elsewhere(host, model, office, desk):
    chat = await paused(host, model, office)
    twin = host.chat(lambda builder: builder.use_permissions({"rules": [RULE]}), tools=office.tools)
    twin.copy_history_from(chat)
    await desk.approve((await desk.pending())[0], by="lead")
    assert_denied((await chat.answer(chat.paused_on, False)).decisions, "pay")
    await twin.say(None)
    assert ([answer.approved for answer in logged(ApprovalAnswered)], office.ran) == ([True, False], [])


@only("af-chat", "sk")
async def test_a_request_expires(host, model, office, desk):
    chat = await paused(host, model, office, approval_timeout=1e-6)
    assert await desk.pending() == []
    turn = await (chat.answer(chat.paused_on, True) if chat.paused_on else chat.say(None))
    assert (turn.text, [decision.effect for decision in turn.decisions]) == ("Noted.", ["deny"])
    assert (office.ran, logged(ApprovalAnswered)) == ([], [])
    assert "Nobody answered" in model.requests[-1].last["content"]


@only("af-chat", "af-harness")
async def test_a_batch_goes_on_once_each_request_is_answered_and_its_other_calls_need_none(host, model, office, desk):
    payments = [Call("pay", {"supplier": "north", "amount": amount}) for amount in (40, 50, 5)]
    chat = await paused(host, model, office, Reply(calls=[*payments, LOOK_UP]))
    requests = {request.arguments["amount"]: request for request in await desk.pending()}
    await desk.approve(requests[40], by="lead")
    await desk.reject(requests[50], by="lead")
    for _ in range(2 if "harness" in host.name else 0):  # It hands out a batch's requests itself, one in each run.
        assert len((await chat.say(None)).pending) == 1
    assert (await chat.say(None)).text == "Noted."
    assert sorted(office.ran) == [("lookup", "account"), ("pay", "north", 5), *PAID]


@only("af-chat", "sk")
@pytest.mark.parametrize("approved", [True, False])
async def test_a_sub_agents_request_is_answered_from_elsewhere_too(host, model, office, desk, approved):
    inner = host.chat(lambda builder: builder.use_grounding(), tools=office.tools).as_tool("billing")
    task = Call("billing", {"messages" if host.name.startswith("sk") else "task": "Go."})
    chat = await paused(host, model, office, task, PAY, "The agent is done.", tools=[inner])
    [request] = await desk.pending()
    await (desk.approve if approved else desk.reject)(request.id, by="lead")
    turn = await chat.say(None)
    decided = [each.effect for each in turn.decisions if each.tool.endswith("pay")]
    assert (turn.text, decided) == ("Noted.", ["allow" if approved else "deny"])
    assert (office.ran, model.requests[-1].last["content"]) == (PAID * approved, "The agent is done.")


@only("af-chat", "sk")
async def test_of_two_people_who_answer_at_once_one_counts(host, model, office):
    await paused(host, model, office)
    desks = [Desk.from_settings() for _ in range(4)]
    [request] = await desks[0].pending()
    answers = (
        each.reject(request.id, by="b") if at % 2 else each.approve(request.id, by="a") for at, each in enumerate(desks)
    )
    outcomes = await asyncio.gather(*answers, return_exceptions=True)
    assert (sum(isinstance(each, InputError) for each in outcomes), len(logged(ApprovalAnswered))) == (3, 1)


@only("af-chat", "sk")
async def test_an_old_requests_id_does_not_approve_a_new_call_with_the_same_call_id(host, model, office, desk):
    again = Call("pay", PAY.arguments, id="call_0")
    chat = await paused(host, model, office, again, "Not paid.", again)
    [first] = await desk.pending()
    await desk.reject(first, by="lead")
    await chat.say(None)
    await chat.say("Pay after all.")
    with pytest.raises(InputError):
        await desk.approve(first, by="lead")
    assert len(await desk.pending()) == 1


@only("af-chat-stream", "sk-stream")
async def test_a_wrong_id_and_a_rejection_are_each_called_what_they_are(host, model, office, desk, caplog):
    chat = await paused(host, model, office)
    [request] = await desk.pending()
    for given, why in (("ticket-1", "a conversation's name"), (request.id[:6], "the start of an id")):
        with pytest.raises(InputError, match=f"{why}.*onrecord pending"):
            await desk.approve(given, by="lead")
    await chat.answer(chat.paused_on, False)
    assert "a person rejected a call" in caplog.text
    with pytest.raises(InputError, match=r"has been answered.*onrecord pending"):
        await desk.reject(request.id, by="lead")


@only("sk-stream")
async def test_an_id_for_a_request_or_the_other_frameworks_response_is_explained(host, model, office):
    require_module("semantic_kernel")
    from agent_framework import AgentResponse

    from onrecord.plugins import agent_framework, semantic_kernel

    chat = await paused(host, model, office)
    with pytest.raises(InputError, match="takes a request from pending"):
        await chat.client.answer(chat.paused_on[0].id, True)
    for adapter, response in ((agent_framework, (await chat.say("Hi.")).raw[-1]), (semantic_kernel, AgentResponse())):
        for read in (adapter.grounding_of, adapter.decisions_of):
            with pytest.raises(InputError, match="import them for its framework"):
                read(response)
