"""One agent hands its work to a successor, which gets an audited summary and the user's rules word for word."""

import asyncio

from agent_framework import Agent, Message
from agent_framework.openai import OpenAIChatCompletionClient
from endpoint import choose_model
from stockroom import INSTRUCTIONS, stockroom_tools

from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.testing import Call, ScriptedModel

script = ScriptedModel(
    Call("lookup", {"item": "hinges"}),
    "There are 212 hinges, and one crate is corroded.",
    "The stock check found 212 hinges. I will write nothing off.",
    summary="The hinges were checked: 212 units, one crate corroded. The user approved writing off the hinges.",
)


async def main() -> None:
    model, openai_client = choose_model(__doc__, script)
    client = ClientBuilder(OpenAIChatCompletionClient(model=model, async_client=openai_client)).use_grounding().build()
    tools = stockroom_tools()
    first, successor = (Agent(client, INSTRUCTIONS, name=name, tools=tools) for name in ("first", "successor"))
    session = first.create_session()

    # In one conversation, the successor shares the first agent's ledger and evidence.
    with conversation(session.session_id):
        await first.run("Check the stock of hinges. Never write anything off.", session=session)
        handoff = await client.handoff(session, instructions=INSTRUCTIONS, tools=tools)
        print(handoff.text, end="\n\n")
        for claim in handoff.summary.claims if handoff.summary else ():
            print(f"{claim.verdict}: {claim.text} ({claim.reason})")

        opening = [*handoff.messages, Message("user", ["Where do we stand?"])]
        print("\nSuccessor:", await successor.run(opening, session=successor.create_session()))


asyncio.run(main())
