"""One measurement of `load.py`, in a process of its own: python benchmarks/load_cases.py CASE SCALE

It uses only what 0.1.0 had too, so that the same code measures both.
"""

import asyncio
import gc
import json
import logging
import random
import sqlite3
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import rig
from agent_framework import Agent, AgentSession, ChatContext, Message, chat_middleware
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI
from opentelemetry import trace

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.plugins.agent_framework import ClientBuilder, conversation, grounding_of
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record import StoreError
from onrecord.record import messages as neutral

CONVERSATIONS, THINKING_SECONDS, WINDOW_SECONDS = 50, 2, 20


class Bench:
    def __init__(self, client: AsyncOpenAI, folder: Path, scale: int) -> None:
        self.plain = OpenAIChatCompletionClient(model="scripted", async_client=client)
        self.folder, self.scale = folder, scale

    def client(self) -> OpenAIChatCompletionClient:
        """A fresh worker's, on the one record."""
        return ClientBuilder.from_settings(self.plain, rig.everything_on(self.folder)).build()

    def agent(self, result: str = "") -> Agent:
        def get_order(order: str) -> str:
            """Look up an order."""
            return result or rig.get_order(order)

        return Agent(self.client(), rig.INSTRUCTIONS, tools=[get_order])

    async def warm_up(self) -> None:
        await self.agent().run([*history(400), rig.QUESTION_FOR_TOOL], session=AgentSession())


def history(length: int) -> list[Message]:
    return [*map(CODEC.write, rig.history(length))]


def orders(size: int, seed: int = 0) -> tuple[str, str]:
    """A JSON result of about `size` bytes, and a true answer about it."""
    rng = random.Random(seed)
    rows = [
        {
            "order_id": f"ORD-{100_000 + number * 7}",
            "customer": rng.choice(["Acme Ltd", "Globex Inc", "Initech"]),
            "status": rng.choice(["shipped", "pending"]),
            "created_at": f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:10:00Z",
            "quantity": (quantity := rng.randint(1, 40)),
            "unit_price": (price := rng.randrange(100, 30_000) / 100),
            "discount_pct": rng.choice([0, 5, 10, 20]),
            "weight_kg": rng.randrange(1, 600) / 10,
            "total": round(quantity * price, 2),
        }
        for number in range(size // 205)
    ]
    answer = "Order {order_id} was created on {created_at:.10}, and its total is {total}.".format(**rng.choice(rows))
    return json.dumps({"orders": rows}), answer


async def traced_turn(agent: Agent, answer: str) -> None:
    grounding = grounding_of(await agent.run(rig.LOOK_UP_AND_SAY + answer, session=AgentSession()))
    if not (grounding.ok and grounding.numbers):
        sys.exit("The answer was not traced, so the measurement means nothing.")


async def cpu_seconds(work: Awaitable[object]) -> float:
    gc.collect()
    start = time.process_time()
    await work
    return time.process_time() - start


async def longest_block(work: Awaitable[object]) -> float:
    """Milliseconds for which the loop served nobody else. Time that this process did not get is not counted."""
    gc.collect()
    gc.freeze()  # Collecting the host's own objects is not the pack's doing.
    task, worst = asyncio.ensure_future(work), 0.0
    while not task.done():
        wall, cpu = time.perf_counter(), time.process_time()
        await asyncio.sleep(0.001)
        worst = max(worst, min(time.perf_counter() - wall, time.process_time() - cpu))
    await task
    return worst * 1000


async def long_key(bench: Bench) -> float:
    result = json.dumps({"k" * 20_000 * bench.scale: list(range(2000 * bench.scale)), "total": 1249.75})
    return await cpu_seconds(traced_turn(bench.agent(result), "The total is 1249.75."))


async def p99_of_others(bench: Bench, beside: Callable[[], Awaitable[object]]) -> float:
    agent, times, rng = bench.agent(), [], random.Random(0)

    async def converse() -> None:
        while not busy.done():
            session = AgentSession()
            for question in (rig.LOOK_UP_AND_SAY + rig.ANSWER, *[rig.QUESTION] * 3):
                due = time.perf_counter() + (pause := rng.uniform(0, 2 * THINKING_SECONDS))
                if not (await asyncio.wait([busy], timeout=pause))[0]:
                    await agent.run(question, session=session)
                    times.append(time.perf_counter() - due)

    async def again_and_again() -> None:
        end = time.monotonic() + WINDOW_SECONDS
        while time.monotonic() < end:
            await beside()

    busy = asyncio.create_task(again_and_again())
    await asyncio.gather(busy, *(converse() for _ in range(CONVERSATIONS)))
    return statistics.quantiles(times, n=100)[-1]


async def beside_a_large_result(bench: Bench) -> float:
    result, answer = orders(5_000_000 * bench.scale)
    agent = bench.agent(result)
    gc.collect()
    gc.freeze()
    quiet = await p99_of_others(bench, lambda: asyncio.sleep(1))
    loaded = await p99_of_others(bench, lambda: traced_turn(agent, answer))
    print(f"p99: {quiet * 1000:.0f} ms quiet, {loaded * 1000:.0f} ms beside", file=sys.stderr)
    return loaded / quiet


async def block_by_a_history(bench: Bench) -> float:
    """Around the pack's middleware, since the framework's own copying of such a history blocks for longer."""
    messages, blocks = [*history(4000 * bench.scale), Message("user", [rig.QUESTION])], []

    @chat_middleware
    async def watch(_: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        blocks.append(await longest_block(call_next()))

    with conversation("long"):
        for _ in range(2):  # The first worker logs the history. The second reads it back, and compacts again.
            await bench.client().get_response(messages, middleware=[watch])
            messages += [Message("assistant", [rig.ANSWER]), *history(400), Message("user", [rig.QUESTION])]
    return max(blocks)


async def block_by_a_summary(bench: Bench) -> float:
    lines = (
        f"- Order A-{10_000 + n} comes to ${20 + n * 7.25:,.2f}. It must not be cancelled without approval."
        for n in range(200 * bench.scale)
    )
    model = ScriptedModel(then="Done.", summary="\n".join(lines))
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    builder.use_record("sqlite://").use_compaction(max_tokens=50_000 * bench.scale, every_steps=1)
    worst = await longest_block(builder.build().get_response([*history(200), Message("user", [rig.QUESTION])]))
    return worst if model.summary_requests else sys.exit("No summary was written.")


async def block_by_an_answer(bench: Bench) -> float:
    result = orders(41_000 * bench.scale)[0]
    table = "".join("\n| {order_id} | {total} |".format(**row) for row in json.loads(result)["orders"])
    model = ScriptedModel(Call("get_order", {"order": "A-1"}), f"| Order | Total |\n|---|---|{table}")
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    bench.client = builder.use_record("sqlite://").use_grounding("report").build
    return await longest_block(bench.agent(result).run(rig.QUESTION))


async def indexing(bench: Bench) -> list[float]:
    """Alone, and with the first check, to which some of the work is put off."""
    result, answer = orders(1_000_000 * bench.scale)
    start, evidence = time.process_time(), EvidenceIndex()
    evidence.add(neutral.Message("tool", results=(neutral.ToolResult("call", result),)))
    indexed = time.process_time()
    if failing(trace_numbers(answer, evidence), ["tools"]):
        sys.exit("The answer was not traced, so the measurement means nothing.")
    return [indexed - start, time.process_time() - start]


async def result_without_a_number(bench: Bench) -> float:
    agent = bench.agent(orders(1_000_000 * bench.scale)[0])
    return await cpu_seconds(agent.run(rig.LOOK_UP_AND_SAY + "I have the orders.", session=AgentSession()))


async def memory_for_a_result(bench: Bench) -> float:
    tracemalloc.start()
    results = [orders(1_000_000 * bench.scale)]

    def get_order(order: str) -> str:
        """Look up an order."""
        return results.pop()[0]

    agent = Agent(bench.client(), tools=[get_order])
    await traced_turn(agent, results[0][1])
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / 1e6


async def first_turn(bench: Bench) -> float:
    agent, session = bench.agent(), AgentSession()
    session.state["in_memory"] = {"messages": history(20_000 * bench.scale)}
    return await cpu_seconds(agent.run(rig.QUESTION, session=session))


async def locked_record(bench: Bench) -> list[float]:
    """Seconds of the host's own address look-up, and until the last run has failed. The lock ends after 100 s."""
    agent, loop = bench.agent(), asyncio.get_running_loop()
    await agent.run(rig.QUESTION_FOR_TOOL)

    async def seconds(work: Awaitable[object]) -> float:
        start = time.monotonic()
        with suppress(StoreError):
            await work
        return time.monotonic() - start

    with closing(sqlite3.connect(bench.folder / "record.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        loop.call_later(100, other.close)
        runs = (agent.run(rig.QUESTION_FOR_TOOL, session=AgentSession()) for _ in range(CONVERSATIONS * bench.scale))
        waiting = asyncio.gather(*map(seconds, runs))
        await asyncio.sleep(2)
        return [await seconds(loop.getaddrinfo("127.0.0.1", 1)), max(await waiting)]


async def main(case: str, scale: int, url: str, sink_url: str) -> None:
    rig.export_spans_to(sink_url)
    logging.disable(logging.WARNING)
    async with AsyncOpenAI(base_url=url, api_key="scripted") as client:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(client, Path(folder), scale)
            await bench.warm_up()
            print(json.dumps(await globals()[case](bench)))


if __name__ == "__main__":
    with rig.servers() as urls:
        asyncio.run(main(sys.argv[1], int(sys.argv[2]), *urls))
        trace.get_tracer_provider().shutdown()
