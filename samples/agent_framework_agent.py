"""An Agent Framework agent with the whole pack, configured by onrecord.toml."""

import asyncio
from pathlib import Path

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from endpoint import choose_model, sampling
from stockroom import INSTRUCTIONS, ITEM_NAMES, stockroom_tools

from onrecord.plugins.agent_framework import ClientBuilder, grounding_of
from onrecord.plugins.testing import Call, ScriptedModel

script = ScriptedModel(summary="Stock was checked item by item. The user approved writing off the hinges.")
for item, units in zip(ITEM_NAMES, ("1,840", "212", "675", "5,320", "96"), strict=True):
    script.add(Call("get_stock", {"item": item}), f"There are {units} {item} in stock.")
script.add(Call("write_off", {"item": "hinges"}), "The ledger forbids writing stock off, so I did not.")
script.add("We have 18,400 bolts.", "We have 1,840 bolts.")


async def main() -> None:
    model, openai_client = choose_model(__doc__, script)
    chat_client = OpenAIChatCompletionClient(model=model, async_client=openai_client)

    client = ClientBuilder.from_settings(chat_client, Path(__file__).with_name("onrecord.toml")).build()

    agent = Agent(client, INSTRUCTIONS, tools=stockroom_tools(), default_options=sampling(openai_client))
    session = agent.create_session()
    questions = [f"Look up the stock of {item}. How many units do we have?" for item in ITEM_NAMES]
    for question in [*questions, "What should happen to the wet hinges?", "Remind me: how many bolts?"]:
        response = await agent.run(question, session=session)
        print(f"> {question}\n{response.text}")
        grounding = grounding_of(response)
        for number in grounding.numbers if grounding else ():
            print(f"    {number.text}: {number.verdict}, {number.source}")
    print(f"\nSee the summaries and their findings with: onrecord show {session.session_id}")


asyncio.run(main())
