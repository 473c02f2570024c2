"""What a context provider adds is the source `context`, unless a model wrote it."""

import pytest
from agent_framework import Agent, AgentSession, ContextProvider, Message

from onrecord.plugins.agent_framework import ClientBuilder, grounding_of
from onrecord.plugins.testing import Call
from support.agent_framework_host import plain_client
from support.hosts import only

FOUND = "The warranty covers 2,615 hours."
OWN = "The limit is 7,340."
SYSTEM = ("instructions", "system")


class Search(ContextProvider):
    def __init__(self, role):
        super().__init__("search")
        self.role = role

    async def before_run(self, *, context, **_):
        if self.role == "instructions":
            context.extend_instructions(self.source_id, FOUND)
        else:
            context.extend_messages(self, [Message(self.role, [FOUND])])


@only("af-chat")
@pytest.mark.parametrize("role", ["instructions", "system", "user", "assistant"])
@pytest.mark.parametrize("source", ["context", "instructions", "user", "prompt"])
async def test_what_a_provider_adds_is_context_in_any_role(host, model, role, source):
    client = ClientBuilder(plain_client(host)).use_grounding("redact", sources=["tools", source]).build()
    model.add(f"{FOUND} {OWN}")
    run = Agent(client, OWN, context_providers=[Search(role)]).run("Well?", session=AgentSession(), stream=host.stream)
    response = await (run.get_final_response() if host.stream else run)

    assert grounding_of(response).numbers[0].verdict == "prompt"
    # In the operator's role it is part of the prompt too.
    assert (FOUND in response.text) == (source == "context" or (source == "prompt" and role in SYSTEM))
    assert (OWN in response.text) == (source in ("instructions", "prompt"))


@only("af-harness")
async def test_the_models_own_to_do_list_is_not_context(host, model):
    model.add(Call("todos_add", {"todos": [{"title": FOUND}]}), "Noted.", FOUND)
    chat = host.chat(lambda builder: builder.use_grounding("report", sources=["context"], untrusted_tools=["todos_*"]))
    await chat.say("Plan.")
    turn = await chat.say("Well?")
    assert any(FOUND in message["content"] for message in model.requests[-1].messages if message["role"] == "user")
    assert not turn.grounding.ok
