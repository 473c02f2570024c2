"""A run belongs to the conversation in which it was made, and `ledger(session)` to the one that the agent will use."""

import pytest
from agent_framework import Agent, AgentSession, Message, WorkflowBuilder, agent_middleware
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.testing import Call
from onrecord.record import ConfigurationError, Rule
from support.team import PAY

NO_PAYING = Rule(tool="pay", effect="deny")


def plain(model):
    return OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())


@pytest.fixture
def client(model):
    model.then = lambda request: "Done." if request.last["role"] == "tool" else PAY
    return ClientBuilder(plain(model)).use_permissions({}).build()


@agent_middleware
async def passing_on(context, call_next):
    await call_next()


def workflow(agent):
    return WorkflowBuilder(start_executor=agent).build()


RUNS = {
    "agent": lambda agent, **how: agent.run("Go.", session=AgentSession(), **how),
    "middleware": lambda agent, **how: agent.run("Go.", middleware=[passing_on], **how),
    "workflow": lambda agent, **how: workflow(agent).run("Go.", **how),
    "workflow agent": lambda agent, **how: workflow(agent).as_agent().run("Go.", **how),
    "client": lambda agent, **how: agent.client.get_response(
        [Message("user", ["Go."])], options={"tools": agent.default_options["tools"]}, **how
    ),
}


async def finish(run):
    return await (run.get_final_response() if hasattr(run, "get_final_response") else run)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("start", RUNS.values(), ids=RUNS)
async def test_a_run_belongs_to_the_conversation_in_which_it_was_made(
    client, office, start, stream, assert_runs_stay_where_made
):
    await client.ledger("ticket-1").add_rule(NO_PAYING)
    agent = Agent(client, name="clerk", tools=office.tools)
    await assert_runs_stay_where_made(lambda: start(agent, stream=stream), finish)


async def test_a_stream_that_was_made_in_no_block_joins_the_one_that_it_is_read_in(client, office):
    await client.ledger("ticket-1").add_rule(NO_PAYING)
    stream = Agent(client, tools=office.tools).run("Go.", stream=True)
    with conversation("ticket-1"):
        await finish(stream)
    assert office.ran == []


async def test_the_reader_of_a_stream_does_not_join_its_conversation(client, office):
    session = AgentSession()
    with conversation("ticket-1"):
        stream = Agent(client).run("Go.", stream=True)
    async for _ in stream:
        await client.ledger(session).add_rule(NO_PAYING)
    assert await client.ledger("ticket-1").rules() == ()


@pytest.mark.parametrize("taken_inside", [True, False])
async def test_the_ledger_of_a_session_is_that_of_the_conversation_that_the_agent_will_use(
    client, office, taken_inside
):
    session = AgentSession()
    ledger = client.ledger(session)
    with conversation("ticket-1"):
        await (client.ledger(session) if taken_inside else ledger).add_rule(NO_PAYING)
        await Agent(client, tools=office.tools).run("Go.", session=session)
    assert office.ran == []


async def test_a_tool_that_changes_its_sessions_ledger_reaches_its_own_conversation(client, model, office):
    async def lock() -> str:
        """Stop all payments."""
        await client.ledger(session).add_rule(NO_PAYING)
        return "locked"

    session = AgentSession()
    model.add(Call("lock"), PAY)
    with conversation("ticket-1"):
        await Agent(client, tools=[lock, *office.tools]).run("Go.", session=session)
    assert office.ran == []


async def test_a_ledger_that_was_changed_outside_the_block_is_warned_of_or_refused(client, office, caplog):
    session, agent = AgentSession(), Agent(client, tools=office.tools)
    await client.ledger(session).add_rule(NO_PAYING)
    with conversation("ticket-1"):
        await agent.run("Go.", session=session)
        assert "changed outside a conversation block" in caplog.text
        client.set_permissions({"strict": True})
        with pytest.raises(ConfigurationError, match="Change the ledger inside the block"):
            await agent.run("Go.", session=session)


async def test_an_agent_without_the_pack_is_warned_of_inside_a_block(client, model, office, caplog):
    stray = Agent(plain(model), name="stray", tools=office.tools)
    await stray.run("Go.")
    with conversation("ticket-1"):
        await Agent(client, tools=office.tools).run("Go.")
        assert not caplog.records
        await stray.run("Go.")
    assert "stray is an agent without the pack" in caplog.text
