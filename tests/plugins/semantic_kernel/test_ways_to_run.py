"""Each way of running agents is guarded in the conversation in which it was made, or is refused with the remedy."""
# ruff: noqa: E402

import inspect

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel import Kernel
from semantic_kernel.agents import (
    ChatCompletionAgent,
    ConcurrentOrchestration,
    MagenticOrchestration,
    OpenAIResponsesAgent,
    SequentialOrchestration,
    StandardMagenticManager,
)
from semantic_kernel.agents.agent import AgentRegistry
from semantic_kernel.agents.runtime import InProcessRuntime
from semantic_kernel.connectors.ai import FunctionChoiceBehavior, PromptExecutionSettings
from semantic_kernel.contents import ChatHistory
from semantic_kernel.functions import KernelArguments, kernel_function
from semantic_kernel.processes import ProcessBuilder
from semantic_kernel.processes.kernel_process import KernelProcessStep, KernelProcessStepContext
from semantic_kernel.processes.local_runtime.local_kernel_process import start

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.semantic_kernel import conversation
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record import ConfigurationError, Rule
from onrecord.record.events import GateDecided, MessageLogged
from support.hosts import logged
from support.semantic_kernel_host import agent_on, built, plain_service, plugin, result_of
from support.team import BOTH, DELETE, LOOK_UP, PAY, RULES, magentic_manager

NO_PAYING = Rule(tool="pay", effect="deny")


def gated(builder):
    return builder.use_permissions(RULES)


def guarded(builder):
    return gated(builder).use_grounding("block", sources=["tools", "user"])


def with_tools():
    return PromptExecutionSettings(function_choice_behavior=FunctionChoiceBehavior.Auto())


def asking(method):
    return lambda agent: getattr(agent.service, method)(
        ChatHistory(system_message="Go."), with_tools(), kernel=agent.kernel
    )


RUNS = {
    "get_response": lambda agent: agent.get_response("Go."),
    "invoke": lambda agent: agent.invoke("Go."),
    "invoke_stream": lambda agent: agent.invoke_stream("Go."),
    "prompt": lambda agent: agent.kernel.invoke_prompt("Go.", arguments=KernelArguments(with_tools())),
    "prompt stream": lambda agent: agent.kernel.invoke_prompt_stream("Go.", arguments=KernelArguments(with_tools())),
    "function": lambda agent: agent.kernel.invoke(plugin_name="Office", function_name="pay", **PAY.arguments),
    **{name: asking(f"get_{name}") for name in ("chat_message_content", "chat_message_contents")},
    **{name: asking(f"get_{name}") for name in ("streaming_chat_message_content", "streaming_chat_message_contents")},
}


async def finish(run):
    return [item async for item in run] if inspect.isasyncgen(run) else await run


@pytest.fixture
async def payer(model, office):
    model.then = lambda request: "Done." if request.last["role"] == "tool" else PAY
    agent = agent_on(model, lambda builder: builder.use_permissions({}), office.tools)
    await agent.service.ledger("ticket-1").add_rule(NO_PAYING)
    return agent


@pytest.mark.parametrize("begin", RUNS.values(), ids=RUNS)
async def test_a_run_belongs_to_the_conversation_in_which_it_was_made(payer, begin, assert_runs_stay_where_made):
    await assert_runs_stay_where_made(lambda: begin(payer), finish)


async def test_an_orchestration_belongs_to_the_block_that_invoked_it_on_any_runtime(payer, office):
    with conversation("ticket-2"):
        (runtime := InProcessRuntime()).start()
    with conversation("ticket-1"):
        result = await SequentialOrchestration([payer]).invoke("Go.", runtime)
    await result.get(timeout=60)
    await runtime.stop_when_idle()
    assert (office.ran, [event.effect for event in logged(GateDecided)]) == ([], ["deny"])


async def test_concurrent_agents_share_one_ledger_and_each_answer_is_grounded(office, caplog):
    def granted(builder):
        return guarded(builder).use_permissions({**RULES, "grants": [{"tool": "pay", "uses": 1}]})

    scripts = {"first": (DELETE, PAY, LOOK_UP, "It is 4,750."), "second": (DELETE, PAY, BOTH)}
    members = [agent_on(ScriptedModel(*steps), granted, office.tools, name=name) for name, steps in scripts.items()]
    answers = await result_of(ConcurrentOrchestration(members))
    assert {answer.content for answer in answers} == {"It is 4,750.", BlockedAnswer().message}
    assert sorted(step[0] for step in office.ran) == ["lookup", "pay"]
    assert "use_approver" in caplog.text


async def test_a_manager_or_a_member_without_the_pack_is_warned_of(model, office, caplog):
    model.add(LOOK_UP, "The balance is 4,750.")
    first = agent_on(model, guarded, office.tools, name="first", description="first")
    stray = ChatCompletionAgent(service=plain_service(model), name="straggler", description="second")
    manager = StandardMagenticManager(plain_service(magentic_manager()), max_round_count=5)
    await result_of(MagenticOrchestration([first, stray], manager))
    assert "The manager of a MagenticOrchestration is an agent without the pack" in caplog.text
    assert "straggler is an agent without the pack" in caplog.text


async def test_a_declarative_agent_is_guarded(model, office):
    model.add(DELETE, BOTH)
    kernel, service = built(model, guarded, office.tools)
    text = "type: chat_completion_agent\nname: clerk\ninstructions: You help.\n"
    agent = await AgentRegistry.create_from_yaml(text, kernel=kernel, service=service)
    assert (str(await agent.get_response("Go.")), office.ran) == (BlockedAnswer().message, [])


async def test_a_process_is_gated_and_an_agent_in_a_step_hears_the_user(model, office):
    class Fetch(KernelProcessStep):
        @kernel_function
        async def fetch(self, context: KernelProcessStepContext, kernel: Kernel, question: str) -> str:
            await kernel.invoke(plugin_name="Office", function_name="delete_record", key="a")
            await kernel.invoke(plugin_name="Office", function_name="lookup", key="account")
            await context.emit_event(process_event="fetched", data=question)

    class Answer(KernelProcessStep):
        @kernel_function
        async def answer(self, question: str) -> str:
            answers.append(str(await agent.get_response(question)))
            return answers[-1]

    # A process adds its steps to the kernel, and their schemas cannot be sent.
    no_steps = FunctionChoiceBehavior.Auto(filters={"included_plugins": ["Office"]})
    answers, agent = [], agent_on(model, guarded, office.tools, function_choice_behavior=no_steps)
    model.add("You asked for 918, and the balance is 4,750.")
    process = ProcessBuilder(name="support")
    fetch, answer = process.add_step(Fetch), process.add_step(Answer)
    process.on_input_event("asked").send_event_to(fetch, parameter_name="question")
    fetch.on_event("fetched").send_event_to(answer, parameter_name="question")
    with conversation("ticket-1"):
        await start(process.build(), agent.kernel, "asked", data="May I draw 918?")

    assert (answers, office.ran) == (["You asked for 918, and the balance is 4,750."], [("lookup", "account")])
    assert logged(GateDecided)[0].call.arguments == '{"question": "May I draw 918?"}'
    results = [result for event in logged(MessageLogged) for result in event.message.results]
    assert results[-1].origin == "agent"


async def test_an_argument_that_refers_to_itself_does_not_stop_a_call(model):
    def walk(graph: object) -> str:
        return "walked"

    kernel, _ = built(model, gated, [walk])
    (graph := []).append(graph)
    assert str(await kernel.invoke(plugin_name="Office", function_name="walk", graph=graph)) == "walked"


def hosted(model, kernel, name="hosted"):
    return OpenAIResponsesAgent(
        ai_model_id="scripted", client=model.openai_client(), name=name, kernel=kernel, store_enabled=False
    )


@pytest.mark.parametrize("method", ["get_response", "invoke", "invoke_stream"])
@pytest.mark.parametrize("configure", [guarded, lambda builder: builder.use_compaction()], ids=["ground", "compact"])
async def test_a_hosted_agent_is_refused_where_it_would_go_ungrounded_or_uncompacted(model, configure, method):
    with pytest.raises(ConfigurationError, match="Use a ChatCompletionAgent"):
        await finish(getattr(hosted(model, built(model, configure)[0]), method)("Go."))
    assert model.requests == []


@pytest.mark.parametrize("method", ["get_response", "invoke_stream"])
async def test_a_hosted_agent_is_gated_through_the_kernel(model, office, method):
    model.add(Call("Office-delete_record", DELETE.arguments), Call("Office-lookup", LOOK_UP.arguments), "Done.")
    with conversation("ticket-1"):
        run = getattr(hosted(model, built(model, gated, office.tools)[0]), method)("Go.")
    await finish(run)
    assert office.ran == [("lookup", "account")]
    assert [event.effect for event in logged(GateDecided)] == ["deny", "allow"]


async def test_a_hosted_agent_on_another_kernel_is_warned_of(model, office, caplog):
    built(model, gated)
    model.add("Done.")
    await hosted(model, Kernel(plugins=[plugin(office.tools)]), name="remote").get_response("Go.")
    assert "remote is an agent without the pack" in caplog.text
