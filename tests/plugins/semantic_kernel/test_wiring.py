"""Wiring that would switch a guard off is refused with the remedy."""
# ruff: noqa: E402

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.open_ai import OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import ChatHistory

from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, grounding_of
from onrecord.plugins.testing import Call
from onrecord.record import ConfigurationError
from support.office import Office
from support.semantic_kernel_host import built, plain_service, plugin

NO_DELETES = {"rules": [{"tool": "delete_*", "effect": "deny"}]}


async def test_the_documented_call_works_from_a_settings_file(model, tmp_path):
    settings = '[grounding]\n[permissions]\nrules = [{ tool = "delete_*", effect = "deny" }]'
    (tmp_path / "onrecord.toml").write_text(settings)
    office, kernel = Office(), Kernel()
    model.add(Call("Office-delete_record", {"key": "a"}), "I may not.")

    service = ServiceBuilder.from_settings(plain_service(model), "onrecord.toml").build(kernel)
    with conversation("ticket-42"):
        agent = ChatCompletionAgent(kernel=kernel, service=service, plugins=[plugin(office.tools)])
        assert grounding_of(await agent.get_response("Delete it.")).ok
    assert office.ran == []


def test_an_unwrapped_service_in_the_kernel_is_refused_at_build_time(model):
    kernel = Kernel(services=[plain_service(model, service_id="raw")])
    with pytest.raises(ConfigurationError, match=r"remove_service\('raw'\)"):
        ServiceBuilder(plain_service(model)).build(kernel)
    assert not kernel.function_invocation_filters


def test_the_built_service_takes_the_place_of_the_one_that_it_wraps(model):
    raw = plain_service(model)
    kernel = Kernel(services=[raw])
    service = ServiceBuilder(raw).build(kernel)
    assert list(kernel.services.values()) == [service]


async def test_an_unwrapped_service_added_later_is_refused_when_a_prompt_or_a_tool_runs(model):
    office = Office()
    kernel, _ = built(model, tools=office.tools)
    agent = ChatCompletionAgent(kernel=kernel, service=plain_service(model))
    model.add(Call("lookup", {"key": "a"}))
    with pytest.raises(ConfigurationError, match="without the pack"):
        await agent.get_response("Go.")
    with pytest.raises(Exception, match="invoking function") as raised:
        await kernel.invoke_prompt("Go.")
    assert isinstance(raised.value.__cause__, ConfigurationError)
    assert office.ran == []


@pytest.mark.parametrize("kernel", [None, Kernel()], ids=["none", "another"])
async def test_an_agent_whose_kernel_lacks_the_filters_is_refused(model, kernel):
    agent = ChatCompletionAgent(kernel=kernel, service=built(model)[1])
    with pytest.raises(ConfigurationError, match="kernel=kernel"):
        await agent.get_response("Go.")
    with pytest.raises(ConfigurationError, match="kernel=kernel"):
        await anext(agent.invoke_stream("Go."))
    assert not model.requests


async def test_of_two_services_on_one_kernel_the_stricter_decides_and_a_grant_is_spent_once(model):
    office = Office()
    kernel = Kernel(plugins=[plugin(office.tools)])
    rules = {"default": "ask", **NO_DELETES, "grants": [{"tool": "lookup", "uses": 1}]}
    kernel.add_service(ServiceBuilder(plain_service(model, service_id="lax")).build(kernel))
    strict = ServiceBuilder(plain_service(model, service_id="strict")).use_permissions(rules).build(kernel)
    model.add(Call("delete_record", {"key": "a"}), Call("lookup", {"key": "a"}), "Done.")
    # The kernel picks its first service, whichever the agent was given.
    await ChatCompletionAgent(kernel=kernel, service=strict).get_response("Go.")
    assert office.ran == [("lookup", "a")]


async def test_a_restricted_tool_that_the_host_would_run_itself_is_refused(model):
    _, service = built(model, lambda builder: builder.use_permissions(NO_DELETES))
    settings = OpenAIChatPromptExecutionSettings(tools=[{"type": "function", "function": {"name": "delete_record"}}])
    model.add(Call("delete_record"))
    history = ChatHistory()
    history.add_user_message("Go.")
    with pytest.raises(ConfigurationError, match="gate cannot stop it"):
        await service.get_chat_message_content(history, settings)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (ChatCompletionClientBase, "_inner_get_streaming_chat_message_contents"),
        (ChatCompletionClientBase, "get_chat_message_contents"),
        (Kernel, "construct_call_stack"),
    ],
)
def test_a_changed_hook_is_named_at_build_time(model, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda self, first, second: None)
    with pytest.raises(ConfigurationError, match=rf"{name} is not as onrecord expects.*pip install"):
        built(model)


def test_what_cannot_be_wrapped_is_refused(model):
    with pytest.raises(ConfigurationError, match="not a chat service"):
        ServiceBuilder(model.openai_client())
    with pytest.raises(ConfigurationError, match="already has the pack"):
        ServiceBuilder(built(model)[1])
    with pytest.raises(ConfigurationError, match="does not implement"):
        ServiceBuilder(ChatCompletionClientBase(ai_model_id="bare")).build(Kernel())
