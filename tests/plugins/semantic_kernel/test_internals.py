"""Each thing that the adapter assumes of Semantic Kernel's internals, on the kernel without the pack."""
# ruff: noqa: E402

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, SequentialOrchestration
from semantic_kernel.agents.runtime import InProcessRuntime

from onrecord.plugins.semantic_kernel import internals
from onrecord.plugins.testing import Call
from onrecord.record import ConfigurationError
from support.methods import defines
from support.semantic_kernel_host import plain_service, plugin


@pytest.mark.parametrize(("stream", "attempts"), [(False, [None, None]), (True, [0, 1])])
async def test_every_model_call_of_the_tool_loop_passes_the_wrapper_with_its_tools(model, office, stream, attempts):
    class Counting(internals.ServiceWrapper):
        def get_prompt_execution_settings_class(self):
            return self._inner.get_prompt_execution_settings_class()

        def _around(self, call, history, settings, attempt):
            seen.append(attempt)
            assert internals.agent_name(history) == "clerk"
            return call(history)

    seen, inner = [], plain_service(model)
    agent = ChatCompletionAgent(
        service=Counting(inner), name="clerk", instructions="You help.", plugins=[plugin(office.tools)]
    )
    model.add(Call("lookup", {"key": "a"}), "Done.")
    assert [item async for item in (agent.invoke_stream if stream else agent.invoke)("Go.")]
    assert (seen, len(model.requests[0].body["tools"])) == (attempts, 4)
    assert internals.unwrapped(agent.service) is inner


async def test_a_filter_can_be_put_outermost_and_a_step_innermost(office):
    def noting(name):
        async def note(context, next):
            order.append((name, internals.received_arguments(context)["amount"]))
            await (internals.with_innermost(next, noting("last")) if name == "ours" else next)(context)

        return note

    order, kernel = [], Kernel(plugins=[plugin(office.tools)])
    for name in ("earlier", "ours"):
        kernel.add_filter("function_invocation", noting(name))
    internals.make_outermost(kernel.function_invocation_filters)
    kernel.add_filter("function_invocation", noting("later"))
    await kernel.invoke(plugin_name="Office", function_name="pay", supplier="north", amount="40")
    assert order == [(name, 40.0) for name in ("ours", "earlier", "later", "last")]


def test_a_stack_of_another_shape_is_refused():
    with pytest.raises(ConfigurationError, match="construct_call_stack"):
        internals.with_innermost(lambda context: None, lambda context, next: None)


async def test_an_agent_in_a_plugin_and_a_running_orchestration_are_recognised(model):
    def where() -> str:
        seen.append(internals.orchestration_id())
        return "here"

    seen, runtime = [], InProcessRuntime()
    agent = ChatCompletionAgent(service=plain_service(model), name="clerk", plugins=[plugin([where])])
    assert internals.is_agent(Kernel().add_plugin(agent)["clerk"])
    assert not internals.is_agent(agent.kernel.plugins["Office"]["where"])
    runtime.start()
    for _ in range(2):
        model.add(Call("where"), "Done.")
        await (await SequentialOrchestration([agent]).invoke("Go.", runtime)).get(timeout=60)
    await runtime.stop_when_idle()
    assert len(set(filter(None, seen))) == 2
    assert internals.orchestration_id() is None


@pytest.mark.parametrize(
    "target",
    [
        *internals.HOSTED_AGENT_RUNS,
        *internals.CHAT_AGENT_RUNS,
        *internals.KERNEL_RUNS,
        internals.ORCHESTRATE,
        internals.REGISTER_ACTOR,
    ],
)
def test_each_method_that_is_wrapped_exists(target):
    assert defines(*target.split(":"))
