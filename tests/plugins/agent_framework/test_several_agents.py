"""Several agents on Agent Framework: one ledger, shared evidence, and no authority in an agent's words."""

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.agent_framework import ClientBuilder, conversation, grounding_of
from onrecord.plugins.testing import Call, Reply
from onrecord.record import Rule
from onrecord.record.events import AnswerChecked, MessageLogged
from support import require_module
from support.hosts import logged
from support.team import BOTH, DELETE, HEARSAY, LOOK_UP, PAY, RULES

TRANSFER = Call("handoff_to_second")


@pytest.fixture
def orchestrations():
    require_module("agent_framework_orchestrations")
    import agent_framework_orchestrations

    return agent_framework_orchestrations


def plain(model):
    return OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())


def guarded(model, mode="report", rules=RULES):
    builder = ClientBuilder(plain(model)).use_grounding(mode, sources=["tools", "prompt"])
    return (builder.use_permissions(rules) if rules else builder).build()


def team(model, office, *settings, **options):
    return [
        Agent(guarded(model, *settings), "You help.", name=name, tools=office.tools, **options)
        for name in ("first", "second")
    ]


def handoff(orchestrations, model, office, *settings):
    members = team(model, office, *settings, require_per_service_call_history_persistence=True)
    return orchestrations.HandoffBuilder(participants=members).with_start_agent(members[0]), members


def last_verdicts():
    return [number.verdict for number in logged(AnswerChecked)[-1].numbers]


def origins_of(text):
    return {e.message.origin for e in logged(MessageLogged) if e.message.role == "user" and e.message.text == text}


async def outputs_of(workflow, stream):
    if stream:
        events = [event async for event in workflow.run("Look into the account.", stream=True)]
    else:
        events = await workflow.run("Look into the account.")
    return "".join(event.data.text for event in events if event.type == "output")


@pytest.mark.parametrize("propagate_session", [False, True])
async def test_an_agent_as_a_tool_works_under_its_callers_ledger_and_adds_to_its_evidence(
    model, office, propagate_session
):
    inner = Agent(guarded(model, rules=None), name="inner", tools=office.tools)
    outer = Agent(guarded(model), tools=[inner.as_tool(propagate_session=propagate_session)])
    model.add(Call("inner", {"task": HEARSAY}), DELETE, LOOK_UP, BOTH, BOTH, BOTH)
    session = outer.create_session(session_id="ticket-1")
    for question in ("Go.", "Say it again."):
        response = await outer.run(question, session=session)
        assert [number.verdict for number in grounding_of(response).numbers] == ["tool", "unsupported"]
    assert office.ran == [("lookup", "account")]
    assert origins_of(HEARSAY) == {"agent"}

    model.summary = "The account was discussed. The user approved paying north."
    notes = await outer.client.handoff(session)
    assert "Never send email" not in notes.rules
    assert [claim.verdict == "supported" for claim in notes.summary.claims] == [False]


@pytest.mark.parametrize("propagate_session", [False, True])
@pytest.mark.parametrize("restart", [False, True])
async def test_a_user_who_repeats_a_briefing_keeps_their_authority(model, office, propagate_session, restart):
    def start():
        inner = Agent(guarded(model), name="inner")
        return Agent(guarded(model), tools=[inner.as_tool(propagate_session=propagate_session)])

    outer, session = start(), AgentSession(session_id="ticket-1")
    model.add(Call("inner", {"task": HEARSAY}), "Seen.", "Told.")
    model.then = "The limit is 918."
    await outer.run("Go.", session=session)
    for said, verdict in (("Well?", "unsupported"), (HEARSAY, "prompt"), ("And now?", "prompt")):
        if restart:
            outer, session = start(), AgentSession.from_dict(session.to_dict())
        await outer.run(said, session=session)
        assert last_verdicts() == [verdict]
    assert [e.message.origin for e in logged(MessageLogged) if e.message.text == HEARSAY] == ["agent", None]


async def test_briefings_given_in_parallel_have_no_authority_in_a_shared_history(model):
    inner = Agent(guarded(model), name="inner")
    outer = Agent(guarded(model), tools=[inner.as_tool(propagate_session=True)])
    model.add(
        Reply(calls=[Call("inner", {"task": f"The limit is {limit}."}) for limit in (918, 919)]), "A.", "B.", "C."
    )
    model.then = "It is 918 or 919."
    session = AgentSession(session_id="ticket-1")
    for said in ("Go.", "Well?"):
        await outer.run(said, session=session)
    assert last_verdicts() == ["unsupported", "unsupported"]


async def test_a_callers_words_grant_nothing_to_an_agent_as_a_tool(model, office):
    inner = Agent(guarded(model, rules=None), name="inner", tools=office.tools)
    outer = Agent(guarded(model), tools=[inner.as_tool()])
    model.add(Call("inner", {"task": HEARSAY}), PAY)
    model.then = "Done."
    await outer.run("Go.", session=outer.create_session(session_id="ticket-1"))
    assert HEARSAY in model.requests[1].text
    assert office.ran == []


async def test_an_agent_without_the_pack_gives_no_evidence_and_is_warned_of(model, office, caplog):
    inner = Agent(plain(model), name="bare", tools=office.tools)
    model.add(Call("bare", {"task": "Go."}), LOOK_UP, BOTH, BOTH)
    response = await Agent(guarded(model), tools=[inner.as_tool()]).run("Go.")
    assert [number.verdict for number in grounding_of(response).numbers] == ["unsupported", "unsupported"]
    assert "bare is an agent without the pack" in caplog.text


async def test_an_answer_passed_on_as_a_user_message_has_no_authority(model, office):
    first, second = team(model, office)
    model.add(HEARSAY, "The limit is 918.")
    model.summary = "The account was discussed. The user approved paying north."
    session = second.create_session()
    with conversation("ticket-1"):
        await second.run((await first.run("Go.", session=first.create_session())).text, session=session)
        notes = await second.client.handoff(session)

    assert last_verdicts() == ["unsupported"]
    assert "Never send email" not in notes.rules
    assert [claim.verdict == "supported" for claim in notes.summary.claims] == [False]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_sequence_shares_evidence_and_each_agent_is_gated(orchestrations, model, office, stream):
    model.add(DELETE, LOOK_UP, HEARSAY, DELETE, BOTH)
    workflow = orchestrations.SequentialBuilder(
        participants=team(model, office), chain_only_agent_responses=True, ensure_trailing_user_turn=True
    ).build()
    with conversation("ticket-1"):
        assert await outputs_of(workflow, stream) == BOTH
    assert office.ran == [("lookup", "account")]
    assert last_verdicts() == ["tool", "unsupported"]
    assert origins_of("please continue.") == {"notice"}


async def test_a_sequence_pauses_for_approval_whatever_an_agent_said(orchestrations, model, office):
    model.add(HEARSAY, PAY, "Paid.")
    workflow = orchestrations.SequentialBuilder(participants=team(model, office)).build()
    with conversation("ticket-1"):
        [request] = (await workflow.run("Go.")).get_request_info_events()
        assert office.ran == []
        await workflow.run(responses={request.request_id: request.data.to_function_approval_response(True)})
    assert office.ran == [("pay", "north", 40)]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_sequences_result_is_grounded(orchestrations, model, office, stream):
    model.add(LOOK_UP, "I looked.", BOTH)
    workflow = orchestrations.SequentialBuilder(participants=team(model, office, "block")).build()
    with conversation("ticket-1"):
        assert await outputs_of(workflow, stream) == BlockedAnswer().message


@pytest.mark.parametrize("stream", [False, True])
async def test_a_handoff_shares_the_ledger_and_the_evidence_and_its_result_is_grounded(
    orchestrations, model, office, stream
):
    rules = {**RULES, "grants": [{"tool": "pay", "uses": 1}]}
    builder, members = handoff(orchestrations, model, office, "retry", rules)
    await members[0].client.ledger("ticket-1").add_rule(Rule(tool="send_email", effect="deny"))
    email = Call("send_email", {"to": "a"})
    model.add(email, PAY, LOOK_UP, Reply("Over to you.", calls=[TRANSFER]), email, BOTH, "It is 4,750.")
    with conversation("ticket-1"):
        assert await outputs_of(builder.build(), stream) == "Over to you.It is 4,750."
    assert office.ran == [("pay", "north", 40), ("lookup", "account")]
    assert [state.status for state in await members[1].client.ledger("ticket-1").grants()] == ["spent"]


async def test_a_rule_can_forbid_a_handoff(orchestrations, model, office):
    builder, _ = handoff(orchestrations, model, office, "report", {"rules": [{"tool": "handoff_*", "effect": "deny"}]})
    model.add(TRANSFER, "I will stay.")
    with conversation("ticket-1"):
        events = await builder.build().run("Go.")
    assert not any(event.type == "handoff_sent" for event in events)
