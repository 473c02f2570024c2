"""An Agent Framework agent with the whole pack, configured by onrecord.toml."""

import asyncio
from pathlib import Path

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from endpoint import choose_model, sampling
from stockroom import INSTRUCTIONS, QUESTIONS, stockroom_tools, stocktake_script

from onrecord.plugins.agent_framework import ClientBuilder, grounding_of


async def main() -> None:
    model, openai_client = choose_model(__doc__, stocktake_script())
    chat_client = OpenAIChatCompletionClient(model=model, async_client=openai_client)

    client = ClientBuilder.from_settings(chat_client, Path(__file__).with_name("onrecord.toml")).build()

    agent = Agent(client, INSTRUCTIONS, tools=stockroom_tools(), default_options=sampling(openai_client))
    session = agent.create_session()
    for question in QUESTIONS:
        response = await agent.run(question, session=session)
        print(f"> {question}\n{response.text}")
        grounding = grounding_of(response)
        for number in grounding.numbers if grounding else ():
            print(f"    {number.text}: {number.verdict}, {number.source}")
    print(f"\nSee the summaries and their findings with: onrecord show {session.session_id}")


asyncio.run(main())
