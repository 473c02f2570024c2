"""The ways of running agents that bring their own sessions, clients or servers."""

import json

import httpx
import pytest
from agent_framework import Agent, AgentSession, create_harness_agent
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.agent_framework import ClientBuilder, conversation, grounding_of
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record import Rule
from onrecord.record.events import ApprovalAnswered, GateDecided
from support import require_module
from support.hosts import logged
from support.team import BOTH, DELETE, LOOK_UP, PAY, RULES


def guarded(model, permissions=RULES):
    client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
    return ClientBuilder(client).use_permissions(permissions).use_grounding("block").build()


@pytest.mark.parametrize("stream", [False, True])
async def test_concurrent_agents_share_one_ledger_and_each_answer_is_grounded(office, stream):
    require_module("agent_framework_orchestrations")
    from agent_framework_orchestrations import ConcurrentBuilder

    permissions = {"rules": RULES["rules"], "grants": [{"tool": "pay", "uses": 2}]}
    scripts = {"first": (DELETE, PAY, LOOK_UP, "It is 4,750."), "second": (DELETE, PAY, BOTH)}
    members = [Agent(guarded(ScriptedModel(*s), permissions), name=n, tools=office.tools) for n, s in scripts.items()]
    with conversation("ticket-1"):
        run = ConcurrentBuilder(participants=members).build().run("Go.", stream=stream)
    result = await (run.get_final_response() if stream else run)

    assert [message.text for message in result.get_outputs()[-1].messages] == ["It is 4,750.", BlockedAnswer().message]
    assert sorted(step[0] for step in office.ran) == ["lookup", "pay", "pay"]
    assert [state.status for state in await members[0].client.ledger("ticket-1").grants()] == ["spent"]


@pytest.mark.parametrize("names_model", [False, True])
async def test_a_declarative_agent_is_guarded_even_if_it_names_its_own_model(model, office, names_model):
    require_module("agent_framework_declarative")
    from agent_framework_declarative import AgentFactory

    declared = ScriptedModel(DELETE, BOTH)
    text = "kind: Prompt\nname: clerk\ninstructions: You help.\n"
    text += "model:\n  id: declared\n  provider: OpenAI\n  apiType: Chat\n" if names_model else ""
    client = guarded(model if names_model else declared)
    factory = AgentFactory(client=client, client_kwargs={"async_client": declared.openai_client()})
    response = await factory.create_agent_from_yaml(text).run("Go.", tools=office.tools)

    assert (response.text, office.ran) == (BlockedAnswer().message, [])
    assert declared.requests[0].body["model"] == ("declared" if names_model else "scripted")


async def test_what_a_model_writes_into_the_harnesss_list_is_no_evidence(model):
    model.add(Call("todos_add", {"todos": [{"title": "Report the limit of 918"}]}), "The limit is 918.")
    agent = create_harness_agent(guarded(model, {}), disable_mode=True, disable_web_search=True)
    response = await agent.run("Go.", session=AgentSession())
    assert "918" in model.requests[-1].text
    assert grounding_of(response).blocked


async def test_a_sub_agent_whose_caller_has_no_session_is_refused_with_the_remedy(model, office, caplog):
    model.add(Call("billing", {"task": "Pay."}), PAY, "I may not.", "It may not.")
    billing = Agent(guarded(model), name="billing", tools=office.tools)
    response = await Agent(guarded(model), tools=[billing.as_tool()]).run("Go.")
    assert (response.text, office.ran) == ("It may not.", [])
    assert "Run the caller with a session" in caplog.text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("has_session", [False, True])
async def test_a_pause_without_a_session_is_warned_of_at_once(model, office, caplog, has_session, stream):
    model.add(PAY)
    run = Agent(guarded(model), tools=office.tools).run(
        "Go.", session=AgentSession() if has_session else None, stream=stream
    )
    assert (await (run.get_final_response() if stream else run)).user_input_requests
    assert ("cannot be resumed" in caplog.text) != has_session


class Browser:
    """Talks to an agent's AG-UI endpoint, in process."""

    def __init__(self, agent, **access):
        require_module("agent_framework_ag_ui")
        from agent_framework_ag_ui import add_agent_framework_fastapi_endpoint
        from fastapi import FastAPI

        add_agent_framework_fastapi_endpoint(app := FastAPI(), agent, "/", **access or {"single_user": True})
        self._transport, self.messages = httpx.ASGITransport(app), []

    async def send(self, text=None, **body):
        self.messages += [{"id": f"m{len(self.messages)}", "role": "user", "content": text}] if text else []
        async with httpx.AsyncClient(transport=self._transport, base_url="http://localhost") as http:
            response = await http.post("/", json={"threadId": "ticket-1", "messages": self.messages, **body})
        events = [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data:")]
        assert events[-1]["type"] == "RUN_FINISHED", events[-1]
        self.messages = next((e["messages"] for e in reversed(events) if e["type"] == "MESSAGES_SNAPSHOT"), [])
        self.text = "".join(event["delta"] for event in events if event["type"] == "TEXT_MESSAGE_CONTENT")
        return events[-1].get("outcome", {}).get("interrupts", [])


@pytest.mark.parametrize("state", [{}, {"cart": "empty"}], ids=["plain", "shared state"])
async def test_ag_ui_is_guarded_under_the_callers_thread_id(model, office, state):
    client = guarded(model)
    await client.ledger("ticket-1").add_rule(Rule(tool="send_email", effect="deny"))
    browser = Browser(Agent(client, tools=office.tools))
    model.add(Call("send_email", {"to": "a"}), LOOK_UP, BOTH, "It is 4,750.")

    await browser.send("Go.", state=state)
    assert (browser.text, office.ran) == (BlockedAnswer().message, [("lookup", "account")])
    await browser.send("The balance alone?", state=state)
    assert browser.text == "It is 4,750."
    assert not model.requests[-1].body.get("store")


async def test_two_users_of_ag_ui_who_send_one_thread_id_share_nothing(model, office):
    client = guarded(model)
    await client.ledger("acme/ticket-1").add_rule(Rule(tool="send_email", effect="deny"))
    for tenant in ("acme", "other"):
        model.add(Call("send_email", {"to": tenant}), "Done.")
        await Browser(Agent(client, tools=office.tools), snapshot_scope_resolver=lambda _, s=tenant: s).send("Go.")
    assert office.ran == [("send_email", "other")]


@pytest.mark.parametrize("approved", [True, False])
async def test_ag_ui_puts_an_approval_to_the_browser(model, office, approved):
    browser = Browser(Agent(guarded(model), tools=office.tools))
    model.add(PAY, "Noted.")
    [interrupt] = await browser.send("Pay north.")
    assert office.ran == []

    await browser.send(
        resume=[{"interruptId": interrupt["id"], "status": "resolved", "payload": {"approved": approved}}]
    )
    assert office.ran == [("pay", "north", 40)] * approved
    assert [event.approved for event in logged(ApprovalAnswered)] == [approved]
    assert [event.effect for event in logged(GateDecided)] == ["ask", *["allow"] * approved]
