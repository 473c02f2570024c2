"""CPU time per turn, side by side: a bare agent, the stock strategies, and the pack with everything on.

Every arm uses the real client on loopback and exports its spans. The history is loaded afresh before each turn, as a
stateless worker would. Arms take turns, so that a busy machine affects them alike.
"""

import argparse
import asyncio
import gc
import importlib.util
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any

import agent_framework as af
import rig
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI
from opentelemetry.sdk.trace import TracerProvider

from onrecord.plugins import conversation
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC

# Given a question and whether to stream, an arm loads its history and returns the turn to be timed.
Arm = Callable[[str, bool], Callable[[], Awaitable[Any]]]

# The context-window strategy is quadratic, and takes many minutes a turn past this length.
QUADRATIC_LIMIT = 2000
VIEW_MESSAGES = 40
KINDS = {
    "answer only": (rig.QUESTION, False),
    "streamed": (rig.QUESTION, True),
    "with a tool call": (rig.QUESTION_FOR_TOOL, False),
}
ALWAYS = ("bare", "onrecord", "view only")
ASKED = count(1)


@af.chat_middleware
async def view_only(context: af.ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
    """The least that any compaction costs: it sends about as much as the pack, and keeps and checks nothing."""
    start = max(0, len(context.messages) - VIEW_MESSAGES)
    start = next(at for at in range(start, len(context.messages)) if context.messages[at].role == "user")
    context.messages = context.messages[start:]
    await call_next()


def agent_framework_arms(client: AsyncOpenAI, length: int, folder: Path) -> dict[str, Arm]:
    def arm(chat_client: Any, strategy: Any = None) -> Arm:
        agent = af.Agent(chat_client, rig.INSTRUCTIONS, tools=[rig.get_order], compaction_strategy=strategy)
        session = af.AgentSession()
        session.state["in_memory"] = {"messages": [CODEC.write(message) for message in rig.history(length)]}

        def load(question: str, streamed: bool) -> Callable[[], Awaitable[Any]]:
            stored = session.state["in_memory"]
            stored["messages"] = [CODEC.write(CODEC.read(message)) for message in stored["messages"]]
            if streamed:
                return lambda: agent.run(question, session=session, stream=True).get_final_response()
            return lambda: agent.run(question, session=session)

        return load

    plain = OpenAIChatCompletionClient(model="scripted", async_client=client)
    arms = {
        "bare": arm(plain),
        "onrecord": arm(ClientBuilder.from_settings(plain, rig.everything_on(folder)).build()),
        "view only": arm(OpenAIChatCompletionClient(model="scripted", async_client=client, middleware=[view_only])),
        "sliding window": arm(plain, af.SlidingWindowStrategy(keep_last_groups=20)),
        "summarization": arm(plain, af.SummarizationStrategy(client=plain, target_count=20)),
    }
    if length <= QUADRATIC_LIMIT:
        window = af.ContextWindowCompactionStrategy(max_context_window_tokens=9000, max_output_tokens=1000)
        arms["context window"] = arm(plain, window)
    return arms


def semantic_kernel_arms(client: AsyncOpenAI, length: int, folder: Path) -> dict[str, Arm]:
    from semantic_kernel import Kernel
    from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
    from semantic_kernel.contents import ChatHistory, ChatHistorySummarizationReducer, ChatHistoryTruncationReducer
    from semantic_kernel.functions import kernel_function

    from onrecord.plugins.semantic_kernel import ServiceBuilder
    from onrecord.plugins.semantic_kernel.codec import CODEC

    plain = OpenAIChatCompletion(ai_model_id="scripted", async_client=client)

    def arm(kind: Callable[..., ChatHistory] = ChatHistory, *, packed: bool = False) -> Arm:
        kernel = Kernel()
        kernel.add_function("orders", kernel_function(rig.get_order))
        service = ServiceBuilder.from_settings(plain, rig.everything_on(folder)).build(kernel) if packed else plain
        agent = ChatCompletionAgent(kernel=kernel, service=service, instructions=rig.INSTRUCTIONS)
        stored = [CODEC.write(message) for message in rig.history(length)]

        def load(question: str, streamed: bool) -> Callable[[], Awaitable[Any]]:
            history = kind(messages=[CODEC.write(CODEC.read(message)) for message in stored])
            thread = ChatHistoryAgentThread(history, thread_id="benchmark")

            async def turn() -> None:
                # A reducer overwrites its history, so it gets a copy, as it must if the history is to be kept.
                await thread.reduce()
                known = len(history.messages)
                with conversation(f"benchmark-{length}") if packed else nullcontext():
                    if streamed:
                        [_ async for _ in agent.invoke_stream(question, thread=thread)]
                    else:
                        await agent.get_response(question, thread=thread)
                stored.extend(history.messages[known:])

            return turn

        return load

    return {
        "bare": arm(),
        "onrecord": arm(packed=True),
        "truncation": arm(lambda **given: ChatHistoryTruncationReducer(target_count=20, **given)),
        "summarization": arm(lambda **given: ChatHistorySummarizationReducer(target_count=20, service=plain, **given)),
    }


async def cpu_ms(arm: Arm, kind: str, provider: TracerProvider) -> float:
    question, streamed = KINDS[kind]
    # Agent Framework does not store a message that its history has already.
    turn = arm(f"Question {next(ASKED)}. {question}", streamed)
    gc.collect()
    gc.freeze()  # Or each arm would pay for collecting the others' histories.
    start = time.process_time()
    await turn()
    provider.force_flush()
    spent = time.process_time() - start
    gc.unfreeze()
    return spent * 1000


async def compare(title: str, arms: dict[str, Arm], turns: int, provider: TracerProvider) -> None:
    first = {name: await cpu_ms(arm, "answer only", provider) for name, arm in arms.items()}
    times: dict[tuple[str, str], list[float]] = {}
    for turn in range(turns):
        for kind in KINDS:
            for name, arm in arms.items():
                if turn == 0 or first[name] < 5000 or name in ALWAYS:
                    times.setdefault((name, kind), []).append(await cpu_ms(arm, kind, provider))
    print(f"\n{title}\n{'':16}{''.join(f'{kind:>21}' for kind in KINDS)}{'first turn':>14}")
    for name in arms:
        cells = ""
        for kind in KINDS:
            own, bare = (statistics.mean(times[each, kind]) for each in (name, "bare"))
            cells += f"{own:11.1f} ms {own / bare:6.2f}x"
        print(f"{name:16}{cells}{first[name]:11.0f} ms", flush=True)


async def main(options: argparse.Namespace, model_url: str, sink_url: str) -> None:
    provider = rig.export_spans_to(sink_url)
    frameworks = {"Agent Framework": agent_framework_arms}
    if importlib.util.find_spec("semantic_kernel"):
        frameworks["Semantic Kernel"] = semantic_kernel_arms
    async with AsyncOpenAI(base_url=model_url, api_key="scripted") as client:
        for framework, make_arms in frameworks.items():
            with tempfile.TemporaryDirectory() as folder:  # The first compaction in a process loads the audit.
                await cpu_ms(make_arms(client, 400, Path(folder))["onrecord"], "answer only", provider)
            for length in options.messages:
                with tempfile.TemporaryDirectory() as folder:
                    arms = make_arms(client, length, Path(folder))
                    arms = {name: arm for name, arm in arms.items() if name in ALWAYS or not options.no_stock}
                    turns = max(3, min(10, 20_000 // length))
                    await compare(f"{framework}, {length} messages, mean of {turns} turns", arms, turns, provider)
    provider.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--no-stock", action="store_true", help="leave out the frameworks' own strategies")
    with rig.servers() as urls:
        asyncio.run(main(parser.parse_args(), *urls))
