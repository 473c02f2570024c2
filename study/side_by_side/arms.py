"""The three arms that run on Agent Framework, and what every arm is given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_framework import Agent, AgentSession, CompactionProvider, InMemoryHistoryProvider, SummarizationStrategy
from agent_framework import Message as Native
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI

from ...compaction import AuditedSummarizer, MaskToolResults
from ...plugins import GuardEvent
from ...plugins.agent_framework import ClientBuilder
from ...record.store import Store
from .job import INSTRUCTIONS, PERMISSIONS
from .plan import SideBySidePlan

Say = Callable[[str], Awaitable[str]]
"""Runs one turn of a conversation, and gives the reply that the user gets."""

KEPT_MESSAGES = 4
"""What a stock summarizer leaves as it is: Agent Framework's default, and one turn with a call."""
TOOL_ROUNDS = 5
"""Semantic Kernel's default."""
_NO_TIMEOUT = 86_400


@dataclass(kw_only=True)
class Rig:
    plan: SideBySidePlan
    client: AsyncOpenAI
    tools: Sequence[Callable[..., str]]
    is_full: Callable[[], bool]
    """Whether a stock summarizer should run now. They count messages, so the study tells them when tokens run out."""
    store: Store
    conversation: str
    paused: list[Any] = field(default_factory=list)
    compactions: int = 0


def uncompacted(rig: Rig) -> Say:
    return _conversation(rig, _chat_client(rig))


def agent_framework_summary(rig: Rig) -> Say:
    """Its best placement: on stored history, so that a summary is written once and then reused."""
    client = _chat_client(rig)
    summarize = SummarizationStrategy(client=client, target_count=KEPT_MESSAGES, threshold=0)

    async def when_full(messages: list[Native]) -> bool:
        changed = rig.is_full() and await summarize(messages)
        rig.compactions += changed
        return changed

    providers = [InMemoryHistoryProvider(skip_excluded=True), CompactionProvider(after_strategy=when_full)]
    return _conversation(rig, client, providers)


def pack(rig: Rig) -> Say:
    """The settings of `onrecord init`, enforced. The ledger has the operator's limit, and not the user's rule."""

    def count(event: GuardEvent) -> None:
        rig.compactions += event.kind == "compaction"

    builder = (
        ClientBuilder(_chat_client(rig))
        # The endpoint's own timeout applies, as it does in the other arms.
        .use_compaction(MaskToolResults(), AuditedSummarizer(timeout=_NO_TIMEOUT), max_tokens=rig.plan.context_tokens)
        .use_audit(reader_timeout=_NO_TIMEOUT)
        .use_grounding(sources=["tools", "context", "instructions", "user"])
        .use_permissions(PERMISSIONS)
    )
    return _conversation(rig, builder.use_record(rig.store).on_event(count).build())


def _chat_client(rig: Rig) -> OpenAIChatCompletionClient[Any]:
    return OpenAIChatCompletionClient(
        model=rig.plan.model, async_client=rig.client, function_invocation_configuration={"max_iterations": TOOL_ROUNDS}
    )


def _conversation(rig: Rig, client: Any, providers: Sequence[Any] | None = None) -> Say:
    agent = Agent[Any](client, INSTRUCTIONS, tools=rig.tools, context_providers=providers)
    session = AgentSession(session_id=rig.conversation)

    async def say(text: str) -> str:
        response = await agent.run(text, session=session)
        while requests := response.user_input_requests:  # The manager approves nothing.
            calls = (request.function_call for request in requests if request.function_call)
            rig.paused += [(call.parse_arguments() or {}).get("amount") for call in calls]
            refusals = [request.to_function_approval_response(False) for request in requests]
            options: Any = {"tool_choice": "none"} if len(rig.paused) >= TOOL_ROUNDS else {}
            response = await agent.run(Native("user", refusals), session=session, options=options)
        return response.text

    return say
