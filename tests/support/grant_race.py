"""Usage: grant_race.py URL WORKERS RACES [LABEL]. Prints each [race, worker] in which the tool ran.

With a label, each worker has a conversation of its own, and the grant is counted for that label.

A script of its own, so that it forks from a process with no threads.
"""

import asyncio
import json
import multiprocessing
import sys
from contextlib import nullcontext

from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.testing import Call, ScriptedModel


async def race_all(url, worker, races, start, per=None):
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
    permissions = {"default": "ask", "grants": [{"tool": "pay", "uses": 1, "per": per}]}
    agent = Agent(ClientBuilder(chat_client).use_record(url).use_permissions(permissions).build(), tools=[pay])
    for race in range(races):
        with conversation(f"race-{race}-{worker}", labels={per: f"holder-{race}"}) if per else nullcontext():
            await agent.run("Pay.", session=AgentSession(session_id=f"race-{race}"))
    return won


def work(worker):
    return asyncio.run(race_all(sys.argv[1], worker, int(sys.argv[3]), START, *sys.argv[4:]))


if __name__ == "__main__":
    context, workers = multiprocessing.get_context("fork"), int(sys.argv[2])
    START = context.Barrier(workers)
    with context.Pool(workers) as pool:
        print(json.dumps([win for wins in pool.map(work, range(workers), chunksize=1) for win in wins]))
