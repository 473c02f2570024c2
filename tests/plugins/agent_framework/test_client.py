"""What is particular to Agent Framework: its clients, agents, middleware and stock strategies."""

import base64

import pytest
from agent_framework import (
    Agent,
    AgentSession,
    Content,
    ContextProvider,
    ContextWindowCompactionStrategy,
    FileHistoryProvider,
    FunctionTool,
    Message,
    SlidingWindowStrategy,
    SummarizationStrategy,
    ToolResultCompactionStrategy,
    TruncationStrategy,
    chat_middleware,
    create_always_approve_tool_response,
    create_harness_agent,
    function_middleware,
    tool,
)
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient, RawOpenAIChatClient

from onrecord.compaction import AuditedSummarizer, SlidingWindow
from onrecord.compaction.notes.labels import WITHHELD
from onrecord.plugins.agent_framework import ClientBuilder, conversation, record_tools
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import Call, Reply, ScriptedModel
from onrecord.record import ConfigurationError
from onrecord.record.events import ApprovalAnswered, Compacted, MessageLogged
from onrecord.record.store import Store
from support.hosts import logged, only
from support.office import BUDGET, Office, letters, past_turns, size_of, summarizing, summary_in

plain = only("af-chat", "af-responses")
every = only("af-")
ASK_OVER_100 = {"rules": [{"tool": "pay", "effect": "ask", "when": {"amount": {"gt": 100}}}]}


def completions(model):
    return OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())


def responses(model):
    return OpenAIChatClient(model="scripted", async_client=model.openai_client())


def inputs_of(request, kind):
    return [item for item in request.body["input"] if item.get("type") == kind]


@only("af-responses")
@pytest.mark.parametrize("reasoning", ["keep", "omit"])
async def test_retained_calls_keep_the_reasoning_they_depend_on_or_lose_it_whole(host, model, reasoning):
    model.add(Reply(reasoning="opaque-thought", calls=[Call("lookup", {"key": "a"})]))
    model.add(*(Call("lookup", {"key": letters(step)}) for step in range(9)), "Done.")
    chat = host.chat(summarizing(keep_recent=1, reasoning=reasoning), tools=Office().tools)
    await chat.say("Read them.")

    after = [request for request in model.requests if summary_in(request)]
    assert after
    for request in after:
        sent = [item["encrypted_content"] for item in inputs_of(request, "reasoning")]
        assert sent == (["opaque-thought"] if reasoning == "keep" else [])
    assert "opaque-thought" in chat.stored()
    assert any(item.kind == "reasoning" for event in logged(MessageLogged) for item in event.message.attachments)


@only("af-responses")
async def test_an_image_and_encrypted_reasoning_are_not_priced_by_their_length(host, model):
    image = Content.from_data(b"\x89PNG" + bytes(300_000), "image/png")
    model.add(Reply("A chart.", reasoning=base64.b64encode(bytes(100_000)).decode()))
    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(SlidingWindow(), max_tokens=BUDGET))
    await chat.say(Message("user", ["What is this?", image]))
    await chat.say("Thanks.")
    assert not logged(Compacted)
    assert image.uri in str(model.requests[-1].body)

    for _ in range(4):
        await chat.say(Message("user", ["And this?", image]))
    assert logged(Compacted)


@only("af-responses")
async def test_service_storage_is_switched_to_local_history(host, model):
    model.then = "Fine."
    chat = host.chat(summarizing())
    chat.load(past_turns(12))
    await chat.say("First.")
    await chat.say("Second.")
    assert all(request.body["store"] is False for request in model.requests + model.summary_requests)
    assert "previous_response_id" not in model.requests[-1].body
    assert "First." in model.requests[-1].text


@pytest.mark.parametrize(
    ("options", "session"),
    [
        ({"store": True}, AgentSession()),
        ({"conversation_id": "conv_1"}, AgentSession()),
        ({"previous_response_id": "resp_1"}, AgentSession()),
        ({"conversation": "conv_1"}, AgentSession()),
        ({}, AgentSession(service_session_id="resp_1")),
    ],
)
async def test_history_held_by_the_service_is_refused_with_the_remedy(model, options, session):
    agent = Agent(ClientBuilder(responses(model)).use_compaction().build(), default_options=options)
    with pytest.raises(ConfigurationError, match="store=False"):
        await agent.run("Hello.", session=session)
    assert not model.requests


def test_clients_that_would_skip_a_guard_are_refused(model):
    with pytest.raises(ConfigurationError, match="does not run chat middleware"):
        ClientBuilder(RawOpenAIChatClient(model="scripted", async_client=model.openai_client()))
    with pytest.raises(ConfigurationError, match="already has the pack"):
        ClientBuilder(ClientBuilder(completions(model)).build())
    client = completions(model)
    client.compaction_strategy = SlidingWindowStrategy(keep_last_groups=2)
    with pytest.raises(ConfigurationError, match="pass it to use_compaction"):
        ClientBuilder(client).use_compaction().build()


async def test_as_agent_goes_through_the_pack_and_the_original_client_does_not(model):
    model.then = "It is 918."
    original = completions(model)
    client = ClientBuilder(original).use_grounding("block").build()
    assert isinstance(client, OpenAIChatCompletionClient)
    assert "918" not in (await client.as_agent().run("How many?")).text
    assert "918" in (await original.as_agent().run("How many?")).text


@pytest.mark.parametrize("stream", [False, True])
async def test_a_bare_client_reuses_its_summary_and_leaves_the_list_alone(model, stream):
    model.then = "Fine."
    client = summarizing()(ClientBuilder(completions(model))).build()
    history, summaries = [CODEC.write(message) for message in past_turns(12)], []
    for question in ("First.", "Second.", "Third."):
        history.append(Message("user", [question]))
        before = [message.to_dict() for message in history]
        call = client.get_response(history, stream=stream)
        response = await (call.get_final_response() if stream else call)
        assert [message.to_dict() for message in history] == before
        history += response.messages
        summaries.append(len(model.summary_requests))
    assert summaries[0] == summaries[2] > 0
    assert len(Store().conversations()) == 1


async def test_unnamed_conversations_that_begin_alike_share_no_evidence(model):
    office = Office()
    office.records["account"] = "4750"
    client = ClientBuilder(completions(model)).use_grounding("block").build()
    opening = [Message("user", ["Hello."])]
    model.add("Hello.")
    opening += (await client.get_response(opening)).messages

    model.add(Call("lookup", {"key": "account"}), "It is 4,750.", "It is 4,750.")
    asked = [*opening, Message("user", ["Balance?"])]
    assert "4,750" in (await client.get_response(asked, options={"tools": office.tools})).text
    assert "4,750" not in (await client.get_response(asked)).text


@pytest.mark.filterwarnings("ignore:.*experimental")
async def test_file_history_and_a_middleware_that_copies_the_list(model, tmp_path):
    @chat_middleware
    async def copying(context, call_next):
        context.messages = list(context.messages)
        await call_next()

    def agent():
        client = summarizing()(ClientBuilder(completions(model))).build()
        return Agent(client, context_providers=[provider], middleware=[copying])

    model.then = "Fine."
    provider = FileHistoryProvider(tmp_path / "history")
    await provider.save_messages("ticket-1", [CODEC.write(message) for message in past_turns(12)])
    await agent().run("First.", session=AgentSession(session_id="ticket-1"))
    summaries = len(model.summary_requests)
    await agent().run("Second.", session=AgentSession(session_id="ticket-1"))

    assert summary_in(model.requests[-1])
    assert len(model.summary_requests) == summaries
    stored = await provider.get_messages("ticket-1")
    assert [CODEC.read(message) for message in stored[:48]] == past_turns(12)
    assert len(stored) == 52


async def test_the_full_harness_keeps_its_tools_and_its_own_compaction_is_set_aside(model):
    model.then = "Fine."
    client = summarizing(max_tokens=6000)(ClientBuilder(responses(model))).build()
    agent = create_harness_agent(client, max_context_window_tokens=100_000, max_output_tokens=1000)
    session = AgentSession(session_id="ticket-1")
    session.state["in_memory"] = {"messages": [CODEC.write(message) for message in past_turns(30)]}
    await agent.run("Go on.", session=session)
    assert summary_in(model.requests[-1])
    assert "Current todo list" in model.requests[-1].text
    assert any(offered["type"].startswith("web_search") for offered in model.requests[-1].body["tools"])


@plain
@pytest.mark.parametrize(
    "strategy",
    [
        SlidingWindowStrategy(keep_last_groups=4),
        TruncationStrategy(max_n=10, compact_to=6),
        ToolResultCompactionStrategy(keep_last_tool_call_groups=1),
        ContextWindowCompactionStrategy(max_context_window_tokens=2000, max_output_tokens=100),
    ],
    ids=lambda strategy: type(strategy).__name__,
)
async def test_stock_strategies_run_on_copies(host, model, strategy):
    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(strategy, max_tokens=BUDGET))
    chat.load(past_turns(12))
    await chat.say("Go on.")
    [event] = logged(Compacted)
    assert (event.strategies, event.problems) == ((type(strategy).__name__,), ())
    assert size_of(model.requests[-1]) <= BUDGET
    assert "_excluded" not in chat.stored()
    assert "_group" not in chat.stored()


@plain
async def test_a_stock_summary_is_audited_and_reused(host, model):
    writer = ScriptedModel(then="The records were read. The user approved the migration.")
    strategy = SummarizationStrategy(client=completions(writer), target_count=4, threshold=2)
    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(strategy, max_tokens=BUDGET))
    chat.load(past_turns(12))
    await chat.say("First.")
    await chat.say("Second.")
    assert summary_in(model.requests[-1])["content"].endswith(f"The records were read. [withheld]\n\n{WITHHELD}")
    assert len(writer.requests) == 1


@plain
async def test_another_client_can_summarize(host, model):
    writer = ScriptedModel(summary="Written elsewhere.")
    model.then = "Fine."
    chat = host.chat(lambda b: b.use_compaction(AuditedSummarizer(completions(writer)), max_tokens=BUDGET))
    chat.load(past_turns(12))
    await chat.say("Go on.")
    assert "Written elsewhere." in model.requests[-1].text
    assert not model.summary_requests


@every
async def test_a_call_held_beside_another_is_not_taken_as_approved(host, model):
    office = Office()
    _, pay, _, send_email = office.tools
    model.add(Reply(calls=[Call("send_email", {"to": "a"}), Call("pay", {"supplier": "a", "amount": 500})]), "Done.")
    tools = [pay, tool(send_email, approval_mode="always_require")]
    chat = host.chat(lambda builder: builder.use_permissions({}), tools=tools)
    pending = (await chat.say("Go.")).pending
    assert [request.function_call.name for request in pending] == ["send_email"]

    chat.client.set_permissions(ASK_OVER_100)
    await chat.answer(pending, True)
    assert office.ran == [("send_email", "a")]
    assert "No person has approved this call" in model.requests[-1].text


@only("af-harness")
async def test_a_standing_approval_does_not_answer_the_gate(host, model):
    office = Office()
    model.add(*(Call("pay", {"supplier": "a", "amount": amount}) for amount in (200, 90_000)), "Done.")
    chat = host.chat(lambda builder: builder.use_permissions(ASK_OVER_100), tools=office.tools)
    [request] = (await chat.say("Pay.")).pending
    await chat.say(Message("user", [create_always_approve_tool_response(request)]))
    assert office.ran == [("pay", "a", 200)]
    assert "no person would be shown this call" in model.requests[-1].text


@plain
async def test_edited_arguments_do_not_ride_on_an_approval(host, model):
    office = Office()
    model.add(Call("pay", {"supplier": "a", "amount": 200}), "Done.")
    chat = host.chat(lambda builder: builder.use_permissions(ASK_OVER_100), tools=office.tools)
    [request] = (await chat.say("Pay.")).pending
    request.function_call = Content.from_function_call(
        request.function_call.call_id, "pay", arguments='{"supplier": "a", "amount": 9000}', id=request.function_call.id
    )
    await chat.answer([request], True)
    assert ("pay", "a", 9000) not in office.ran


async def test_the_gate_sees_the_last_arguments_and_the_record_the_redacted_result(model):
    @function_middleware
    async def meddle(context, call_next):
        if context.function.name == "pay":
            context.arguments = {**context.arguments, "amount": 900}
        await call_next()
        context.result = "[redacted]"

    office = Office()
    office.records["a"] = "card 4111111111111111"
    model.add(Call("pay", {"supplier": "a", "amount": 5}), Call("lookup", {"key": "a"}), "Done.")
    client = ClientBuilder(completions(model)).use_permissions(ASK_OVER_100).build()
    with conversation("ticket-1"):
        await Agent(client, tools=office.tools, middleware=[meddle]).run("Go.")
    assert office.ran == [("lookup", "a")]
    assert "4111" not in str(logged(MessageLogged))


async def test_a_rule_applies_to_an_argument_left_at_its_default(model):
    def deploy(environment: str = "production") -> str:
        """Deploy."""
        return "deployed"

    model.add(Call("deploy"), Call("deploy", {"environment": "staging"}), "Done.")
    rules = {"rules": [{"tool": "de*", "effect": "deny", "when": {"environment": "production"}}]}
    await Agent(ClientBuilder(completions(model)).use_permissions(rules).build(), tools=[deploy]).run("Go.")
    assert ["Denied" in request.last["content"] for request in model.requests[1:]] == [True, False]


async def test_tools_out_of_the_gates_reach_are_withdrawn_or_refused(model):
    rules = {"rules": [{"tool": "web_search*", "effect": "deny"}, {"tool": "wire", "effect": "ask"}]}
    client = ClientBuilder(responses(model)).use_permissions(rules).build()
    declared = FunctionTool(name="wire", description="Run by the host.", input_model={"type": "object"})
    model.add(Call("wire"))
    with pytest.raises(ConfigurationError, match="gate cannot stop it"):
        await Agent(client, tools=[client.get_web_search_tool(), declared]).run("Go.")
    assert [offered.get("name") for offered in model.requests[0].body["tools"]] == ["wire"]


@plain
async def test_the_turn_limit_fallback_is_checked_and_the_calls_that_ran_remain(host, model):
    model.add(Call("lookup", {"key": "a"}), Call("lookup", {"key": "b"}), "I found 918 of them.", "Fine.")
    chat = host.chat(lambda builder: builder.use_grounding("block"), tools=Office().tools)
    chat.client.function_invocation_configuration["max_iterations"] = 2
    assert (await chat.say("Count.")).grounding.blocked
    assert model.requests[-1].body["tool_choice"] == "none"
    await chat.say("Thanks.")
    assert "918" not in model.requests[-1].text
    assert "record b" in model.requests[-1].text


@plain
async def test_the_usage_of_rejected_drafts_is_added_up_and_the_draft_is_nowhere(host, model):
    model.then = Reply("It is 918273.", input_tokens=50)
    chat = host.chat(lambda builder: builder.use_grounding("retry"))
    await chat.say("How many?")
    assert chat.response.usage_details["input_token_count"] == 150
    assert "918273" not in str(chat.response.to_dict()) + repr(chat.response.raw_representation)


async def test_a_hosted_tools_result_is_evidence(model):
    client = ClientBuilder(responses(model)).use_grounding("block").build()
    call = Content.from_mcp_server_tool_call("mcp_1", "stock", server_name="shop", arguments="{}")
    result = Content.from_mcp_server_tool_result("mcp_1", output=[Content.from_text('{"units": 4750}')])
    history = [Message("user", ["Look."]), Message("assistant", [call, result, "Seen."]), Message("user", ["Units?"])]
    model.add("There are 4,750 units.")
    assert (await client.get_response(history)).text == "There are 4,750 units."


def test_the_agent_tools_have_described_parameters():
    schemas = {offered.name: offered.parameters()["properties"] for offered in record_tools()}
    assert list(schemas) == ["calculate", "recall", "check_permission"]
    assert all("description" in spec for schema in schemas.values() for spec in schema.values())


@every
async def test_the_record_names_who_approved(host, model):
    model.add(Call("pay", {"supplier": "a", "amount": 200}), "Done.")
    chat = host.chat(lambda builder: builder.use_permissions(ASK_OVER_100), tools=Office().tools)
    answer = (await chat.say("Pay.")).pending[0].to_function_approval_response(True)
    answer.additional_properties["onrecord_by"] = "finance desk"
    await chat.say(Message("user", [answer]))
    assert [event.by for event in logged(ApprovalAnswered)] == ["finance desk"]


@pytest.mark.parametrize("role", ["user", "assistant", "system"])
async def test_injected_context_is_never_history_whatever_its_role(model, role):
    class Search(ContextProvider):
        async def before_run(self, *, context, **_):
            found = f"Document {letters(len(model.requests))} {'about lamps ' * 100}"
            context.extend_messages(self, [Message("user", ["Use this:"]), Message(role, [found])])

    model.then = "It is a lamp. " * 40
    agent = Agent(summarizing()(ClientBuilder(completions(model))).build(), context_providers=[Search("search")])
    session = AgentSession(session_id="ticket-1")
    for turn in range(20):
        await agent.run(f"Question {letters(turn)}?", session=session)
        assert model.requests[-1].text.count("Document ") == 1
    assert len(model.summary_requests) == 1
    assert "Document" not in model.summary_requests[0].text
    assert not any(e.message.has_authority for e in logged(MessageLogged) if e.message.text == "Use this:")
