"""Runs the task stock and with the pack, then replays it to see whether compaction changes stored history."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, zip_longest
from typing import Any

from agent_framework import Agent, AgentSession, InMemoryHistoryProvider, Message
from openai import AsyncOpenAI

from ...compaction import AuditedSummarizer
from ...plugins.agent_framework import ClientBuilder
from ...plugins.agent_framework.toolset import APPROVER_KEY
from ...plugins.testing import ScriptedModel
from ...record.events import Compacted, Entry
from ...record.store import Store
from . import task
from .meter import Exchange, MeteredClient

CONVERSATION = "month-end-invoices"

_GENERATED_ID = re.compile(r"af-call-[0-9a-f]+")
_MAX_REPLY_TOKENS = 1000
_MAX_REFUSALS = 3
_SUMMARIZER_TIMEOUT = 600


@dataclass(frozen=True)
class Model:
    name: str
    connect: Callable[[], AsyncOpenAI]
    is_scripted: bool = False


@dataclass(frozen=True)
class DemoRun:
    exchanges: Sequence[Exchange]
    history: Sequence[str]
    """The messages that the framework stored, as it serializes them, less the ids that it draws at random."""
    paid: Sequence[str]
    answer: str
    entries: Sequence[Entry]


@dataclass(frozen=True)
class HistoryCheck:
    messages: int
    compactions: int
    first_difference: int | None
    """The position, from 1, of the first stored message that differs."""


@dataclass(frozen=True)
class DemoOutcome:
    model: str
    is_scripted: bool
    invoices: int
    stock: DemoRun
    packed: DemoRun
    history: HistoryCheck


Configure = Callable[[ClientBuilder], ClientBuilder]


def compaction_alone(builder: ClientBuilder) -> ClientBuilder:
    return builder.use_compaction(
        AuditedSummarizer(timeout=_SUMMARIZER_TIMEOUT), max_tokens=task.MAX_TOKENS, keep_recent=2
    )


def whole_pack(builder: ClientBuilder) -> ClientBuilder:
    return compaction_alone(builder).use_permissions(task.PERMISSIONS).use_grounding(mode="retry")


async def compare(model: Model, invoices: Sequence[task.Invoice], progress: Callable[[str], None]) -> DemoOutcome:
    prompts = task.prompts(invoices)
    stock = await _run(model, prompts, None, lambda turn: progress(f"Stock agent, {turn}"))
    packed = await _run(model, prompts, whole_pack, lambda turn: progress(f"With the pack, {turn}"))
    history = await _check_history(prompts, stock, packed)
    return DemoOutcome(model.name, model.is_scripted, len(invoices), stock, packed, history)


async def _check_history(prompts: Sequence[str], stock: DemoRun, packed: DemoRun) -> HistoryCheck:
    """The gate and a retry change what happens, and a real model never repeats itself, so both sides are replays."""

    def replay() -> Model:
        script = ScriptedModel(*(exchange.reply for exchange in stock.exchanges))
        if drafts := [exchange.reply for exchange in packed.exchanges if exchange.is_summary]:
            summaries = cycle(drafts)
            script.summary = lambda _: next(summaries)
        return Model("replay", script.openai_client)

    plain, compacted = await _run(replay(), prompts, None), await _run(replay(), prompts, compaction_alone)
    pairs = enumerate(zip_longest(plain.history, compacted.history), 1)
    return HistoryCheck(
        messages=len(plain.history),
        compactions=sum(isinstance(entry.event, Compacted) for entry in compacted.entries),
        first_difference=next((position for position, (one, other) in pairs if one != other), None),
    )


async def _run(
    model: Model, prompts: Sequence[str], configure: Configure | None, progress: Callable[[str], None] = lambda _: None
) -> DemoRun:
    books, session, answer = task.Books(), AgentSession(session_id=CONVERSATION), ""
    async with model.connect() as connection:
        with Store("sqlite://") as store:
            meter = MeteredClient(model.name, connection)
            client: Any = configure(ClientBuilder(meter).use_record(store)).build() if configure else meter
            options: Any = {"max_tokens": _MAX_REPLY_TOKENS}
            agent = Agent(client, task.INSTRUCTIONS, name="clerk", tools=books.tools(), default_options=options)
            for turn, prompt in enumerate(prompts, 1):
                progress(f"turn {turn} of {len(prompts)}")
                answer = await _say(agent, session, prompt)
            stored = session.state[InMemoryHistoryProvider.DEFAULT_SOURCE_ID]["messages"]
            return DemoRun(
                meter.exchanges, list(map(_serialized, stored)), books.paid, answer, store.read(CONVERSATION)
            )


async def _say(agent: Agent[Any], session: AgentSession, prompt: str) -> str:
    """One turn. The demo plays the person at the gate, and approves nothing."""
    response = await agent.run(prompt, session=session)
    for _ in range(_MAX_REFUSALS):
        if not response.user_input_requests:
            break
        refusals = [request.to_function_approval_response(False) for request in response.user_input_requests]
        for refusal in refusals:
            refusal.additional_properties[APPROVER_KEY] = "the demo"
        response = await agent.run(Message("user", refusals), session=session)
    return response.text


def _serialized(message: Message) -> str:
    return _GENERATED_ID.sub("", message.to_json())
