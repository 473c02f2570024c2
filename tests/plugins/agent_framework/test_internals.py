"""Each thing that the adapter assumes of Agent Framework's internals, on the framework without the pack."""

import pytest
from agent_framework import (
    Agent,
    AgentSession,
    ChatResponseUpdate,
    Content,
    ContextProvider,
    Message,
    ToolApprovalMiddleware,
    chat_middleware,
    create_always_approve_tool_response,
    function_middleware,
    tool,
)
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import internals
from onrecord.plugins.testing import Call, Reply
from support.methods import defines

PAY = Call("pay", {"supplier": "north", "amount": 40})


@pytest.fixture
def client(model):
    model.then = "Done."
    return OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())


async def test_the_tool_loop_reads_the_live_list_and_words_a_rejection_as_we_expect(client, model, office):
    @chat_middleware
    async def mark(context, call_next):
        await call_next()
        internals.require_approval(context.options["tools"], {"pay"})

    agent, session = Agent(client, tools=office.tools, middleware=[mark]), AgentSession()
    model.add(PAY)
    [request] = (await agent.run("Go.", session=session)).user_input_requests
    await agent.run(Message("user", [request.to_function_approval_response(False)]), session=session)
    assert (office.ran, model.requests[-1].last["content"]) == ([], internals.REJECTED)


async def test_a_calls_id_its_resumption_and_the_sessions_history_are_found(client, model, office):
    @function_middleware
    async def look(context, call_next):
        seen.append((internals.call_id_of(context), internals.is_resumed(context)))
        await call_next()

    seen, session = [], AgentSession()
    agent = Agent(
        client, tools=[office.tools[0], tool(office.tools[1], approval_mode="always_require")], middleware=[look]
    )
    model.add(Call("lookup", {"key": "account"}), PAY)
    [request] = (await agent.run("Go.", session=session)).user_input_requests
    await agent.run(Message("user", [request.to_function_approval_response(True)]), session=session)
    assert seen == [("call_1", False), ("call_2", True)]
    assert internals.history_in(session)[0].text == "Go."


async def test_a_standing_approval_is_found_in_the_session(client, model, office):
    pay = tool(office.tools[1], approval_mode="always_require")
    agent, session = Agent(client, tools=[pay], middleware=[ToolApprovalMiddleware()]), AgentSession()
    model.add(PAY)
    [request] = (await agent.run("Go.", session=session)).user_input_requests
    assert internals.always_approved(session) == set()
    await agent.run(Message("user", [create_always_approve_tool_response(request)]), session=session)
    assert internals.always_approved(session) == {"pay"}


async def test_history_injected_context_and_new_input_are_told_apart(client):
    class Notes(ContextProvider):
        async def before_run(self, *, context, **_):
            context.extend_messages(self, [Message("user", ["A note."])])

    @chat_middleware
    async def look(context, call_next):
        seen[:] = context.messages
        await call_next()

    seen, session = [], AgentSession()
    agent = Agent(client, context_providers=[Notes("notes")], middleware=[look])
    for said in ("First.", "Second."):
        await agent.run(said, session=session)
    assert [seen[at].text for at in internals.injected_positions(seen)] == ["A note."]
    assert [message.text for message in seen if internals.is_from_host(message)] == ["Second."]


async def test_a_call_that_has_its_result_is_passed_over_and_a_lifted_approval_is_not_asked_for(client, model, office):
    @chat_middleware
    async def stop_the_first(context, call_next):
        await call_next()
        if len(model.requests) == 1:
            internals.lift_approval(context.options["tools"], {"pay"})
            context.result.messages.append(Message("tool", [Content.from_function_result("first", result="No.")]))

    pay = tool(office.tools[1], approval_mode="always_require")
    model.add(Reply(calls=[Call("pay", {"supplier": "south", "amount": 1}, id="first"), PAY]))
    response = await Agent(client, tools=[pay], middleware=[stop_the_first]).run("Go.", session=AgentSession())
    assert (response.user_input_requests, office.ran) == ([], [("pay", "north", 40)])


@pytest.mark.parametrize("stream", [False, True])
async def test_a_providers_instructions_are_found_while_the_agent_calls_its_client(model, stream):
    class Notes(ContextProvider):
        async def before_run(self, *, context, **_):
            context.extend_instructions(self.source_id, ["A note.", "Another."])

    class Looking(OpenAIChatCompletionClient):
        def get_response(self, messages, **options):
            seen.extend([options["options"]["instructions"], internals.provided_to_caller().instructions])
            return super().get_response(messages, **options)

    seen, client = [], Looking(model="scripted", async_client=model.openai_client())
    model.add("Done.")
    run = Agent(client, "You help.", context_providers=[Notes("notes")]).run("Go.", stream=stream)
    await (run.get_final_response() if stream else run)
    assert seen == ["You help.\nA note.\nAnother.", "A note.\nAnother."]


def test_arguments_are_coerced_and_an_agent_is_recognised(client, office):
    pay = tool(office.tools[1])
    assert internals.coerced(pay, {"supplier": "north", "amount": "40"}) == {"supplier": "north", "amount": 40.0}
    assert internals.coerced(pay, {"amount": "much"}) == {"amount": "much"}
    assert [internals.is_agent(each) for each in (pay, Agent(client, name="inner").as_tool())] == [False, True]


async def test_a_stream_becomes_a_response_whose_value_can_be_set(model):
    def amend(response):
        internals.set_value(response, "amended")
        return response

    class Amended(OpenAIChatCompletionClient):
        def get_response(self, messages, **options):
            return internals.amend_agent_response(super().get_response(messages, **options), amend)

    client = Amended(model="scripted", async_client=model.openai_client())
    model.add("Done.")
    assert (await Agent(client).run("Go.", stream=True).get_final_response()).value == "amended"
    updates = [ChatResponseUpdate(role="assistant", contents=[Content.from_text(text)]) for text in "ab"]
    assert internals.response_from(client, updates, None).text == "ab"


@pytest.mark.parametrize("target", [*internals.RUNS, *internals.AG_UI_RUNS, internals.DECLARED_CLIENT])
def test_each_method_that_is_wrapped_exists(target):
    assert defines(*target.split(":"))
