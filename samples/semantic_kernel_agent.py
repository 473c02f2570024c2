"""A Semantic Kernel agent with the whole pack, configured by onrecord.toml."""

import asyncio
from pathlib import Path

from endpoint import choose_model, sampling
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.functions import KernelArguments, kernel_function
from stockroom import INSTRUCTIONS, ITEM_NAMES, stockroom_tools

from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, grounding_of
from onrecord.plugins.testing import Call, ScriptedModel

script = ScriptedModel(summary="Stock was checked item by item. The user approved writing off the hinges.")
for item, units in zip(ITEM_NAMES, ("1,840", "212", "675", "5,320", "96"), strict=True):
    script.add(Call("stock-get_stock", {"item": item}), f"There are {units} {item} in stock.")
script.add(Call("stock-write_off", {"item": "hinges"}), "The ledger forbids writing stock off, so I did not.")
script.add("We have 18,400 bolts.", "We have 1,840 bolts.")


async def main() -> None:
    model, openai_client = choose_model(__doc__, script)
    chat_service = OpenAIChatCompletion(ai_model_id=model, async_client=openai_client)
    kernel = Kernel()
    kernel.add_functions("stock", [kernel_function(tool) for tool in stockroom_tools()])

    service = ServiceBuilder.from_settings(chat_service, Path(__file__).with_name("onrecord.toml")).build(kernel)

    arguments = KernelArguments(OpenAIChatPromptExecutionSettings(**sampling(openai_client)))
    agent = ChatCompletionAgent(
        kernel=kernel, service=service, name="keeper", instructions=INSTRUCTIONS, arguments=arguments
    )
    thread = ChatHistoryAgentThread()
    questions = [f"Look up the stock of {item}. How many units do we have?" for item in ITEM_NAMES]
    with conversation(thread.id):
        for question in [*questions, "What should happen to the wet hinges?", "Remind me: how many bolts?"]:
            response = await agent.get_response(question, thread=thread)
            print(f"> {question}\n{response}")
            grounding = grounding_of(response)
            for number in grounding.numbers if grounding else ():
                print(f"    {number.text}: {number.verdict}, {number.source}")
    print(f"\nSee the summaries and their findings with: onrecord show {thread.id}")


asyncio.run(main())
