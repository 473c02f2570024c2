"""A person approves a tool call, and the process restarts while the request is open."""

import asyncio
import json

from agent_framework import Agent, AgentSession, Message
from agent_framework.openai import OpenAIChatCompletionClient
from endpoint import ask_person, choose_model
from stockroom import INSTRUCTIONS, stockroom_tools

from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record import Permissions, Rule

script = ScriptedModel(Call("writeoff", {"item": "hinges"}), lambda request: f"Result: {request.last['content']}")
model, openai_client = choose_model(__doc__, script)


def start_agent() -> Agent:
    chat_client = OpenAIChatCompletionClient(model=model, async_client=openai_client)
    client = ClientBuilder(chat_client).use_permissions(Permissions(rules=(Rule(tool="writeoff", effect="ask"),)))
    return Agent(client.build(), INSTRUCTIONS, tools=stockroom_tools())


async def main() -> None:
    session = AgentSession()
    response = await start_agent().run("Use writeoff on the hinges.", session=session)
    while requests := response.user_input_requests:
        saved = json.dumps(session.to_dict())
        answers = [
            request.to_function_approval_response(ask_person(f"Run {call.name} with {call.arguments}?"))
            for request in requests
            if (call := request.function_call)
        ]
        # A new client and agent: only the saved session and the record carry over.
        session = AgentSession.from_dict(json.loads(saved))
        response = await start_agent().run(Message("user", answers), session=session)
    print(response.text)


asyncio.run(main())
