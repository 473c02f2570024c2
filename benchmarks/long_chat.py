"""Long conversations on a scripted model: whether compaction keeps up, and how long a caller waits for it."""

import argparse
import asyncio
import importlib.util
import logging
import random
import statistics
import time
from collections.abc import Awaitable, Callable
from typing import Any

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins import conversation
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.testing import ModelRequest, Reply, ScriptedModel

Say = Callable[[str], Awaitable[Any]]

RULE = "Email me rather than call."
SUMMARY = "Goal: edit the team's documents.\nState: " + "one more section was reworded and checked. " * 20
THINGS = ("sales deck", "pricing page", "vendor contract", "hiring plan", "release notes", "travel budget")
SAID = (
    "Yes please.",
    "No, leave it.",
    "Thanks!",
    "Could you tighten page {n} of the {thing}?",
    "I went through the {thing} again, and section {n} drags. Suggest a better order, and a new opening line.",
    "{n} people commented on the {thing}. What would you change first?",
)


def agent_framework(model: ScriptedModel, **limits: Any) -> Say:
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    agent = Agent(builder.use_record("sqlite://").use_compaction(**limits).build(), "You edit documents.")
    session = agent.create_session()
    return lambda text: agent.run(text, session=session)


def semantic_kernel(model: ScriptedModel, **limits: Any) -> Say:
    from semantic_kernel import Kernel
    from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion

    from onrecord.plugins.semantic_kernel import ServiceBuilder

    kernel, thread = Kernel(), ChatHistoryAgentThread()
    builder = ServiceBuilder(OpenAIChatCompletion(ai_model_id="scripted", async_client=model.openai_client()))
    service = builder.use_record("sqlite://").use_compaction(**limits).build(kernel)
    agent = ChatCompletionAgent(kernel=kernel, service=service, instructions="You edit documents.")
    return lambda text: agent.get_response(text, thread=thread)


async def chat(start: Callable[..., Say], turns: int, *, delay: float = 0, pause: float = 0, **limits: Any) -> Any:
    """For each turn: its seconds, the summarizer calls so far, and whether the view changed and has the rule."""
    chance, previous, rows = random.Random(0), "", []

    def reply(_: ModelRequest) -> str:
        done = f"I reworded part {chance.randrange(999)} of the {chance.choice(THINGS)}, and kept its tone. " * 4
        return f"{done}Shall I go on to part {chance.randrange(999)}?"

    model = ScriptedModel(then=reply, summary=Reply(SUMMARY, delay=delay))
    say = start(model, **limits)
    with conversation("long-chat"):
        for turn in range(turns):
            text = chance.choice(SAID).format(n=chance.randrange(999), thing=chance.choice(THINGS)) if turn else RULE
            began = time.perf_counter()
            await say(text)
            seconds, view = time.perf_counter() - began, model.requests.pop().text
            rows.append((seconds, len(model.summary_requests), not view.startswith(previous), RULE in view))
            previous = view
            await asyncio.sleep(pause)
    return rows


async def endurance(start: Callable[..., Say], turns: int) -> None:
    rows, tenth = await chat(start, turns), turns // 10
    calls = [0, *(row[1] for row in rows[tenth - 1 :: tenth])]
    rates = " ".join(f"{(calls[at + 1] - calls[at]) * 100 / tenth:.1f}" for at in range(10))
    print(f"  {turns} turns, none failed, {sum(row[3] for row in rows)} with the first rule in view")
    print(f"  summarizer calls per 100 turns, in each tenth: {rates}")


async def waiting(start: Callable[..., Say]) -> None:
    for pause in (0, 0.2):
        waits = []
        for background in (False, True):
            rows = await chat(start, 240, delay=2, pause=pause, background=background)
            waits.append([seconds for seconds, _, changed, _ in rows if changed])
        usual, ahead = map(statistics.mean, waits)
        print(
            f"  {pause} s between turns: {usual * 1000:.0f} ms at a compaction ({len(waits[0])}), "
            f"{ahead * 1000:.0f} ms with background ({len(waits[1])}), ratio {ahead / usual:.3f}, "
            f"worst {max(waits[1]) / usual:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["endurance", "waiting"])
    parser.add_argument("--turns", type=int, default=5000)
    parser.add_argument("--framework", choices=["agent_framework", "semantic_kernel"])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for start in (agent_framework, semantic_kernel):
        if options.framework in (None, start.__name__) and importlib.util.find_spec(start.__name__):
            print(start.__name__)
            asyncio.run(endurance(start, options.turns) if options.measure == "endurance" else waiting(start))
