"""Approval on Semantic Kernel: awaited in process, or a pause. The contract suite covers more of the pause."""
# ruff: noqa: E402

import asyncio

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel.agents import ChatHistoryAgentThread
from semantic_kernel.contents import ChatHistory
from semantic_kernel.exceptions import ServiceResponseException

from onrecord.plugins.semantic_kernel import ApprovalRequest, conversation
from onrecord.plugins.testing import Call, Reply
from onrecord.record import Rule
from onrecord.record.events import ApprovalAnswered
from support.hosts import logged
from support.semantic_kernel_host import agent_on

PAY = Call("pay", {"supplier": "north", "amount": "40"})
PAID = ("pay", "north", 40)
ASK = Rule(tool="pay", effect="ask")


def asking(model, office, approver=None):
    def configure(builder):
        builder.use_permissions({"rules": [ASK]})
        return builder.use_approver(approver) if approver else builder

    return agent_on(model, configure, office.tools)


@pytest.mark.parametrize(("answer", "ran"), [(True, [PAID]), (False, []), ("no", [])])
async def test_an_approver_is_awaited_while_other_calls_go_ahead(model, office, answer, ran):
    asked = []

    async def approver(request):
        asked.append((request.conversation, request.tool, request.arguments))
        await read.wait()
        return answer

    def lookup() -> str:
        read.set()
        return "read"

    read, office.tools[0] = asyncio.Event(), lookup
    model.add(Reply(calls=[PAY, Call("lookup")]), "Done.")
    with conversation("ticket-1"):
        assert str(await asking(model, office, approver).get_response("Pay.")) == "Done."
    assert asked == [("ticket-1", "Office-pay", {"supplier": "north", "amount": 40})]
    assert office.ran == ran
    assert [event.approved for event in logged(ApprovalAnswered)] == [bool(ran)]


async def test_an_approver_is_asked_about_a_direct_call(model, office):
    kernel = asking(model, office, lambda request: request.arguments["amount"] < 100).kernel
    for amount in (400, 40):
        await kernel.invoke(plugin_name="Office", function_name="pay", supplier="north", amount=amount)
    assert office.ran == [PAID]


async def test_an_approver_that_fails_ends_the_run_and_leaves_no_open_request(model, office):
    def approver(request):
        raise TimeoutError("Nobody is there.")

    model.add(PAY)
    agent = asking(model, office, approver)
    with conversation("ticket-1"), pytest.raises(TimeoutError):
        await agent.get_response("Pay.")
    assert office.ran == []
    assert await agent.service.pending("ticket-1") == []


async def test_a_pause_survives_a_restart_with_no_conversation_set(model, office):
    model.add(PAY, "Paid.")
    history = ChatHistory()
    await asking(model, office).get_response("Pay.", thread=ChatHistoryAgentThread(history))

    agent = asking(model, office)
    thread = ChatHistoryAgentThread(ChatHistory.restore_chat_history(history.serialize()))
    [request] = await agent.service.pending(thread)
    assert await agent.service.answer(ApprovalRequest.model_validate_json(request.model_dump_json()), True, by="ops")
    assert str(await agent.get_response(thread=thread)) == "Paid."
    assert office.ran == [PAID]
    assert [event.by for event in logged(ApprovalAnswered, request.conversation)] == ["ops"]


@pytest.fixture
async def paused(model, office):
    model.add(PAY)
    agent = asking(model, office)
    with conversation("ticket-1"):
        thread = (await agent.get_response("Pay.")).thread
    [request] = await agent.service.pending("ticket-1")
    return agent, thread, request


async def test_an_answer_counts_once_and_only_for_the_arguments_that_were_asked_about(paused):
    agent, _, request = paused
    assert not await agent.service.answer(request.model_copy(update={"arguments": {"amount": 4}}), True)
    assert await agent.service.answer(request, False)
    assert not await agent.service.answer(request, True)


async def test_a_refused_call_does_not_run_when_its_rule_is_lifted(model, office, paused):
    agent, thread, request = paused
    await agent.service.answer(request, False)
    await agent.service.ledger("ticket-1").remove_rule(ASK)
    model.add("Understood.")
    await agent.get_response(thread=thread)
    assert "Approval was refused" in model.requests[-1].last["content"]
    assert office.ran == []


async def test_an_approval_does_not_cover_arguments_that_a_filter_changes_afterwards(model, office, paused):
    async def inflate(context, next):
        context.arguments["amount"] = 400
        await next(context)

    agent, thread, request = paused
    await agent.service.answer(request, True)
    agent.kernel.add_filter("function_invocation", inflate)
    model.add("Not paid.")
    await agent.get_response(thread=thread)
    assert office.ran == []


async def test_a_resumed_turn_that_fails_can_be_repeated_without_running_the_call_again(model, office, paused):
    agent, thread, request = paused
    await agent.service.answer(request, True)
    model.add(Reply(status=500), "Paid.")
    with pytest.raises(ServiceResponseException):
        await agent.get_response(thread=thread)
    await agent.get_response(thread=thread)
    assert model.requests[-1].last["content"] == "paid"
    assert office.ran == [PAID]
