"""How many conversations one worker carries, and what a PostgreSQL record that many workers share can take.

    python benchmarks/capacity.py [POSTGRESQL_URL]

Give it a database that nothing else uses, on PostgreSQL 14 or newer.
"""

import asyncio
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

import rig
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI

from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.record.events import MessageLogged
from onrecord.record.log import Record
from onrecord.record.messages import Message
from onrecord.record.store import Store

SECONDS, SECONDS_BETWEEN_TURNS = 30, 10
CONVERSATIONS = (50, 200, 400, 600)
WORKERS, WRITERS_IN_A_WORKER, WRITING_SECONDS = (1, 4, 16), 20, 10
EVENTS = [MessageLogged(key="key", message=Message("user", "x" * 200))] * 2


def percentiles(seconds: list[float]) -> str:
    return "".join(f"{statistics.quantiles(seconds, n=100)[at] * 1000:9.0f}" for at in (49, 98))


async def converse(agent: Agent, end: float, times: list[float]) -> None:
    """The first turn calls a tool, and one in five of the later ones."""
    session, question = AgentSession(), rig.LOOK_UP_AND_SAY + rig.ANSWER
    while (due := time.monotonic() + random.expovariate(1 / SECONDS_BETWEEN_TURNS)) < end:
        await asyncio.sleep(due - time.monotonic())
        await agent.run(f"Question {len(times)}. {question}", session=session)
        times.append(time.monotonic() - due)
        question = random.choice([rig.QUESTION, rig.QUESTION, rig.QUESTION, rig.QUESTION, rig.QUESTION_FOR_TOOL])


async def one_worker(model_url: str, folder: Path, store: Store) -> None:
    print(f"{'':10}{'conversations':>14}{'turns/s':>9}{'CPU ms':>9}{'p50 ms':>9}{'p99 ms':>9}")
    async with AsyncOpenAI(base_url=model_url, api_key="scripted") as client:
        plain = OpenAIChatCompletionClient(model="scripted", async_client=client)
        builder = ClientBuilder.from_settings(plain, rig.everything_on(folder))
        packed = builder.use_record(store).build()
        for count in CONVERSATIONS:
            for name, chat in {"bare": plain, "onrecord": packed}.items():
                agent, times = Agent(chat, rig.INSTRUCTIONS, tools=[rig.get_order]), []
                await agent.run(rig.QUESTION_FOR_TOOL)
                start, cpu = time.monotonic(), time.process_time()
                await asyncio.gather(*(converse(agent, start + SECONDS, times) for _ in range(count)))
                rate, each = len(times) / (time.monotonic() - start), (time.process_time() - cpu) / len(times)
                print(f"{name:10}{count:14}{rate:9.0f}{each * 1000:9.1f}{percentiles(times)}", flush=True)


def write(url: str, shared: str, start: float) -> tuple[list[float], float]:
    """How long each append of one worker took, and its CPU time."""
    record, times = Record(Store(url)), []

    async def writer() -> None:
        log = record.open(shared or uuid.uuid4().hex)
        await asyncio.sleep(start - time.time())
        while (began := time.time()) < start + WRITING_SECONDS:
            await log.append(*EVENTS)
            times.append(time.time() - began)

    async def writers() -> None:
        await asyncio.gather(*(writer() for _ in range(1 if shared else WRITERS_IN_A_WORKER)))

    cpu = time.process_time()
    asyncio.run(writers())
    record.store.close()
    return times, time.process_time() - cpu


def many_workers(url: str) -> None:
    import psycopg

    with Store(url) as store:
        store.conversations()
    print(
        f"\n{'':18}{'workers':>8}{'appends/s':>11}{'CPU ms':>9}{'p50 ms':>9}{'p99 ms':>9}{'most open':>11}{'opened':>8}"
    )
    with psycopg.connect(url, autocommit=True) as server:

        def connections(column: str) -> int:
            return server.execute(
                f"SELECT {column} FROM pg_stat_database WHERE datname = current_database()"
            ).fetchone()[0]

        for title, shared in (("own conversations", ""), ("one conversation", uuid.uuid4().hex)):
            for count in WORKERS:
                with multiprocessing.get_context("fork").Pool(count) as pool:
                    before, most = connections("sessions"), 0
                    running = pool.starmap_async(
                        write, [(url, shared and f"{shared}-{count}", time.time() + 2)] * count
                    )
                    while not running.ready():
                        most = max(most, connections("numbackends") - 1)
                        running.wait(0.2)
                    times, cpu = zip(*running.get(), strict=True)
                every = [each for own in times for each in own]
                rates = f"{len(every) / WRITING_SECONDS:11.0f}{sum(cpu) * 1000 / len(every):9.1f}{percentiles(every)}"
                print(f"{title:18}{count:8}{rates}{most:11}{connections('sessions') - before:8}", flush=True)


if __name__ == "__main__":
    postgres = next(iter(sys.argv[1:]), None)
    with (
        rig.servers() as (url, _),
        tempfile.TemporaryDirectory() as scratch,
        Store(postgres or f"sqlite:///{scratch}/record.db") as record,
    ):
        asyncio.run(one_worker(url, Path(scratch), record))
    if postgres:
        many_workers(postgres)
