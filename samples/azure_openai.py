"""Azure OpenAI with azure-identity. Without --endpoint it runs on a scripted model and signs in to nothing."""

import argparse
import asyncio

from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient
from stockroom import INSTRUCTIONS, stockroom_tools

from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.testing import Call, ScriptedModel


def chat_client() -> OpenAIChatClient:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endpoint", help="such as https://NAME.openai.azure.com")
    parser.add_argument("--model", help="the deployment's name")
    options = parser.parse_args()
    if options.endpoint is None:
        print("Model: scripted. Its replies are fixed, and show nothing about real models.\n")
        script = ScriptedModel(Call("lookup", {"item": "bolts"}), "There are 1,840 bolts in stock.")
        return OpenAIChatClient(model="scripted", async_client=script.openai_client())
    if options.model is None:
        parser.error("--endpoint needs --model")

    from azure.identity import AzureCliCredential  # From the `azure` extra. On Azure, use ManagedIdentityCredential.

    return OpenAIChatClient(model=options.model, azure_endpoint=options.endpoint, credential=AzureCliCredential())


async def main() -> None:
    client = ClientBuilder(chat_client()).use_compaction().use_grounding().build()
    agent = Agent(client, INSTRUCTIONS, tools=stockroom_tools())
    print(await agent.run("How many bolts do we have?", session=agent.create_session()))


asyncio.run(main())
