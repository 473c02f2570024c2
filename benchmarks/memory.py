"""Memory that the pack holds: against the length of a history, and over many short conversations."""

import argparse
import asyncio
import gc
import sys
import tempfile
import tracemalloc
from pathlib import Path

import rig
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI

from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC


def packed_agent(client: AsyncOpenAI, folder: str) -> Agent:
    plain = OpenAIChatCompletionClient(model="scripted", async_client=client)
    packed = ClientBuilder.from_settings(plain, rig.everything_on(Path(folder))).build()
    return Agent(packed, rig.INSTRUCTIONS, tools=[rig.get_order])


def traced_megabytes() -> float:
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / 1e6


async def by_length(agent: Agent, lengths: list[int]) -> None:
    await agent.run([*map(CODEC.write, rig.history(400)), rig.QUESTION], session=AgentSession())  # Loads what is lazy.
    print("messages  host's history  the pack  ratio")
    for length in lengths:
        gc.collect()
        tracemalloc.start()
        session = AgentSession()
        session.state["in_memory"] = {"messages": [CODEC.write(message) for message in rig.history(length)]}
        host = traced_megabytes()
        await agent.run(rig.QUESTION, session=session)
        pack = traced_megabytes() - host
        tracemalloc.stop()
        print(f"{length:8}  {host:11.1f} MB  {pack:5.1f} MB  {pack / host:5.2f}", flush=True)


async def by_conversations(agent: Agent, count: int) -> None:
    print("\nconversations  live allocations  ratio")
    first = 0
    for number in range(1, count + 1):
        # Every other one has no session, and so no id.
        await agent.run(rig.QUESTION_FOR_TOOL, session=AgentSession() if number % 2 else None)
        if number % (count // 5) == 0:
            gc.collect()
            first = first or sys.getallocatedblocks()
            print(f"{number:13}  {sys.getallocatedblocks():16}  {sys.getallocatedblocks() / first:5.3f}", flush=True)


async def main(options: argparse.Namespace, model_url: str) -> None:
    async with AsyncOpenAI(base_url=model_url, api_key="scripted") as client:
        with tempfile.TemporaryDirectory() as folder:
            await by_length(packed_agent(client, folder), options.messages)
            await by_conversations(packed_agent(client, folder), options.conversations)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--conversations", type=int, default=10_000)
    with rig.servers() as (url, _):
        asyncio.run(main(parser.parse_args(), url))
