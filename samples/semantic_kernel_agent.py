"""A Semantic Kernel agent with the whole pack, configured by onrecord.toml."""

import asyncio
from pathlib import Path

from endpoint import choose_model, sampling
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.functions import KernelArguments, kernel_function
from stockroom import INSTRUCTIONS, QUESTIONS, stockroom_tools, stocktake_script

from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, grounding_of


async def main() -> None:
    model, openai_client = choose_model(__doc__, stocktake_script())
    chat_service = OpenAIChatCompletion(ai_model_id=model, async_client=openai_client)
    kernel = Kernel()
    # Given a name in lower case, small models write stock_lookup for stock-lookup, and call nothing.
    kernel.add_functions("StockPlugin", [kernel_function(tool) for tool in stockroom_tools()])

    service = ServiceBuilder.from_settings(chat_service, Path(__file__).with_name("onrecord.toml")).build(kernel)

    arguments = KernelArguments(OpenAIChatPromptExecutionSettings(**sampling(openai_client)))
    agent = ChatCompletionAgent(
        kernel=kernel, service=service, name="keeper", instructions=INSTRUCTIONS, arguments=arguments
    )
    thread = ChatHistoryAgentThread()
    with conversation(thread.id):
        for question in QUESTIONS:
            response = await agent.get_response(question, thread=thread)
            print(f"> {question}\n{response}")
            grounding = grounding_of(response)
            for number in grounding.numbers if grounding else ():
                print(f"    {number.text}: {number.verdict}, {number.source}")
    print(f"\nSee the summaries and their findings with: onrecord show {thread.id}")


asyncio.run(main())
