import copy
import json
import re
from contextlib import nullcontext

from agent_framework import Agent, AgentSession, Message, create_harness_agent, function_middleware
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import ClientBuilder, conversation, decisions_of, grounding_of
from onrecord.plugins.agent_framework.codec import CODEC
from support.hosts import Turn


def plain_client(host):
    kind = OpenAIChatClient if "responses" in host.name else OpenAIChatCompletionClient
    return kind(model="scripted", async_client=host.openai_client())


class Chat:
    def __init__(self, host, configure, instructions, tools, conversation):
        self.host, self.id = host, conversation
        self._configure, self._instructions, self._tools = configure, instructions, tools
        self.session = AgentSession(session_id=conversation)
        self.labels = None
        self._start()

    def _start(self):
        client = plain_client(self.host)
        self.client = self.host.builder(ClientBuilder, client, self._configure).build() if self._configure else client
        options = {"store": False} if self.client.STORES_BY_DEFAULT else {}
        if "harness" in self.host.name:
            # With its to-do list, which is injected into every call; without the parts that only add schemas.
            self.agent = create_harness_agent(
                self.client,
                harness_instructions="",
                agent_instructions=self._instructions,
                tools=self._tools,
                disable_mode=True,
                disable_file_memory=True,
                disable_web_search=True,
            )
        else:
            self.agent = Agent(self.client, self._instructions, tools=self._tools, default_options=options)

    @property
    def ledger(self):
        return self.client.ledger(self.session)

    async def say(self, text, **options):
        with nullcontext() if self.labels is None else conversation(self.id, labels=self.labels):
            turn = await self._say(text, options)
        turn.decisions = decisions_of(self.response)
        return turn

    async def _say(self, text, options):
        updates = []
        if not self.host.stream:
            self.response = await self.agent.run(text, session=self.session, options=options)
            given = self.response.text
        else:
            stream = self.agent.run(text, session=self.session, stream=True, options=options)
            async for update in stream:
                updates.append(update)
                self.host.on_text(update.text)
            given = "".join(update.text for update in updates)
            self.response = await stream.get_final_response()
        return Turn(given, self.response.user_input_requests, grounding_of(self.response), [*updates, self.response])

    async def answer(self, pending, approved):
        return await self.say(Message("user", [each.to_function_approval_response(approved) for each in pending]))

    @property
    def messages(self):
        return self.session.state.setdefault("in_memory", {}).setdefault("messages", [])

    def load(self, messages):
        """Add neutral messages to the stored history, as if they predated the pack."""
        self.messages.extend(map(CODEC.write, messages))

    def load_marked(self, role, text, **metadata):
        self.messages.append(Message(role, [text], additional_properties=metadata))

    def add_tool_hook(self, hook):
        self.agent.middleware = [*(self.agent.middleware or ()), function_middleware(hook)]

    def as_tool(self, name):
        return self.agent.as_tool(name=name)

    def rewind(self, length):
        del self.messages[length:]

    def stored(self):
        """The saved history as text, with generated ids masked."""
        return re.sub(r"af-call-\w+|(msg|resp|rs|chatcmpl)[-_]\d+", "ID", self.saved())

    def restart(self):
        """Save the history as JSON, and go on from it with a new client, pack and agent."""
        self.session = AgentSession.from_dict(json.loads(self.saved()))
        self._start()

    def saved(self):
        return json.dumps(self.session.to_dict())

    def opened(self, conversation, saved=None):
        """Another chat with the same agent and pack, from a saved history."""
        chat = copy.copy(self)
        chat.id = conversation
        chat.session = AgentSession.from_dict(json.loads(saved)) if saved else AgentSession(session_id=conversation)
        return chat

    async def handoff(self):
        return await self.client.handoff(self.session, instructions=self._instructions, tools=self._tools)

    def copy_history_from(self, other):
        self.session = other.session
        self.restart()

    async def say_structured(self, text, response_format):
        await self.say(text, response_format=response_format)
        return self.response.value
