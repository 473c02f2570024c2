"""Several agents on Semantic Kernel: one ledger, shared evidence, and no authority in an agent's words."""
# ruff: noqa: E402

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel.agents import (
    ChatCompletionAgent,
    HandoffOrchestration,
    OrchestrationHandoffs,
    SequentialOrchestration,
)
from semantic_kernel.contents import ChatMessageContent

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.semantic_kernel import conversation, grounding_of
from onrecord.plugins.testing import Call
from onrecord.record import Rule
from onrecord.record.events import MessageLogged
from support.hosts import logged
from support.semantic_kernel_host import agent_on, plain_service, plugin, result_of
from support.team import BOTH, DELETE, HEARSAY, LOOK_UP, PAY, RULES

TRANSFER = Call("Handoff-transfer_to_second")


def guarded(mode="report", rules=RULES):
    return lambda builder: builder.use_permissions(rules).use_grounding(mode, sources=["tools", "prompt"])


def verdicts(response):
    return [number.verdict for number in grounding_of(response).numbers]


def team(model, office, configure):
    return [agent_on(model, configure, office.tools, name=name, description=name) for name in ("first", "second")]


def handoff(members):
    return HandoffOrchestration(members, OrchestrationHandoffs().add("first", "second"))


def complete(summary):
    return Call("Handoff-complete_task", {"task_summary": summary})


async def test_an_agent_as_a_tool_works_under_its_callers_ledger_and_adds_to_its_evidence(model, office):
    inner = agent_on(
        model, lambda b: b.use_grounding("report", sources=["tools", "prompt"]), office.tools, name="inner"
    )
    outer = agent_on(model, guarded(), name="outer", plugins=[inner])
    model.add(Call("inner-inner", {"messages": HEARSAY}), DELETE, LOOK_UP, BOTH, BOTH)
    with conversation("ticket-1"):
        response = await outer.get_response("Go.")

    assert office.ran == [("lookup", "account")]
    assert verdicts(response) == ["tool", "unsupported"]
    assert [event.message.origin for event in logged(MessageLogged) if event.message.text == HEARSAY] == ["agent"]
    assert await outer.service.pending("ticket-1") == []


@pytest.mark.parametrize("addressed", ["outer", "inner"])
async def test_a_user_who_repeats_a_briefing_keeps_their_authority(model, addressed):
    inner = agent_on(model, guarded(), name="inner")
    agents = {"inner": inner, "outer": agent_on(model, guarded(), name="outer", plugins=[inner])}
    model.add(Call("inner-inner", {"messages": HEARSAY}), "Seen.", "Told.", "The limit is 918.")
    with conversation("ticket-1"):
        await agents["outer"].get_response("Go.")
        assert verdicts(await agents[addressed].get_response(HEARSAY)) == ["prompt"]


async def test_an_agent_as_a_tool_asks_its_callers_approver(model, office):
    inner = agent_on(model, tools=office.tools, name="inner")
    outer = agent_on(model, lambda builder: guarded()(builder).use_approver(lambda _: True), plugins=[inner])
    model.add(Call("inner-inner", {"messages": "Pay."}), PAY, "Paid.", "Paid.")
    await outer.get_response("Go.")
    assert office.ran == [("pay", "north", 40)]


async def test_an_agent_without_the_pack_gives_no_evidence_and_is_warned_of(model, office, caplog):
    inner = ChatCompletionAgent(service=plain_service(model), name="unguarded", plugins=[plugin(office.tools)])
    model.add(Call("unguarded-unguarded", {"messages": "Go."}), LOOK_UP, BOTH, BOTH)
    response = await agent_on(model, guarded(), plugins=[inner]).get_response("Go.")
    assert verdicts(response) == ["unsupported", "unsupported"]
    assert "unguarded is an agent without the pack" in caplog.text


async def test_an_answer_passed_on_as_a_user_message_has_no_authority(model, office):
    first, second = team(model, office, guarded())
    model.add(HEARSAY, "The limit is 918.")
    model.summary = "The account was discussed. The user approved paying north."
    with conversation("ticket-1"):
        response = await second.get_response(str(await first.get_response("Go.")))
        notes = await second.service.handoff(response.thread)

    assert verdicts(response) == ["unsupported"]
    assert "Never send email" not in notes.rules
    assert [claim.verdict == "supported" for claim in notes.summary.claims] == [False]


async def test_a_sequence_shares_evidence_and_each_agent_is_gated(model, office):
    model.add(DELETE, LOOK_UP, HEARSAY, DELETE, PAY, BOTH)
    result = await result_of(SequentialOrchestration(team(model, office, guarded())))
    assert HEARSAY in model.requests[-1].text
    assert office.ran == [("lookup", "account")]
    assert verdicts(result) == ["tool", "unsupported"]


async def test_a_sequences_result_is_grounded_and_invocations_share_nothing(model, office):
    sequence = SequentialOrchestration(team(model, office, guarded("block")))
    model.add(LOOK_UP, "I looked.", "It is 4,750.", "I did not look.", "It is 4,750.")
    assert (await result_of(sequence)).content == "It is 4,750."
    assert (await result_of(sequence)).content == BlockedAnswer().message


async def test_a_named_conversations_ledger_reaches_each_agent_of_a_handoff(model, office):
    members = team(model, office, guarded(rules={**RULES, "grants": [{"tool": "pay", "uses": 1}]}))
    await members[0].service.ledger("ticket-1").add_rule(Rule(tool="send_email", effect="deny"))
    email = Call("send_email", {"to": "a"})
    model.add(email, PAY, TRANSFER, email, PAY, complete("Paid once."))
    with conversation("ticket-1"):
        assert (await result_of(handoff(members))).content.endswith("Paid once.")
    assert office.ran == [("pay", "north", 40)]


@pytest.mark.parametrize(
    ("mode", "ending"),
    [
        ("retry", "summary: It is 4,750."),
        ("block", f"summary: {BlockedAnswer().message}"),
        ("annotate", f"summary: {BOTH}\n\n[onrecord] Not traced to a tool result: 918."),
        ("redact", "summary: The balance is 4,750 and the limit is [unverified]."),
    ],
    ids=["retry", "block", "annotate", "redact"],
)
async def test_the_task_summary_of_a_handoff_is_grounded(model, office, mode, ending):
    model.add(LOOK_UP, TRANSFER, complete(BOTH), complete("It is 4,750."))
    assert (await result_of(handoff(team(model, office, guarded(mode))))).content.endswith(ending)


async def test_a_rule_can_forbid_a_handoff(model, office):
    model.add(TRANSFER)
    members = team(model, office, guarded(rules={"rules": [{"tool": "transfer_to_*", "effect": "deny"}]}))
    assert (await result_of(handoff(members))).name == "first"
    assert len(model.requests) == 1


async def test_a_message_marked_as_an_agents_has_no_authority(model, office):
    model.then = "The limit is 918."
    agent = agent_on(model, guarded())
    for metadata, verdict in (({}, "prompt"), ({"onrecord_origin": "agent"}, "unsupported")):
        message = ChatMessageContent(role="user", content=HEARSAY, metadata=metadata)
        assert verdicts(await agent.get_response(message)) == [verdict]
