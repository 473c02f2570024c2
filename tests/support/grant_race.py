"""Usage: grant_race.py URL WORKERS RACES. Prints each [race, worker] in which the tool ran.

A script of its own, so that it forks from a process with no threads.
"""

import asyncio
import json
import multiprocessing
import sys

from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.testing import Call, ScriptedModel


async def race_all(url, worker, races, start):
    def reply(request):
        if request.last["role"] == "tool":
            return "Done."
        start.wait(timeout=120)  # Every worker gets its tool call at the same moment.
        return Call("pay", id=f"call_{worker}")

    async def pay() -> str:
        """Pay."""
        won.append((race, worker))
        return "paid"

    won = []
    chat_client = OpenAIChatCompletionClient(model="scripted", async_client=ScriptedModel(then=reply).openai_client())
    permissions = {"default": "ask", "grants": [{"tool": "pay", "uses": 1}]}
    agent = Agent(ClientBuilder(chat_client).use_record(url).use_permissions(permissions).build(), tools=[pay])
    for race in range(races):
        await agent.run("Pay.", session=AgentSession(session_id=f"race-{race}"))
    return won


def work(worker):
    return asyncio.run(race_all(sys.argv[1], worker, int(sys.argv[3]), START))


if __name__ == "__main__":
    context, workers = multiprocessing.get_context("fork"), int(sys.argv[2])
    START = context.Barrier(workers)
    with context.Pool(workers) as pool:
        print(json.dumps([win for wins in pool.map(work, range(workers), chunksize=1) for win in wins]))
