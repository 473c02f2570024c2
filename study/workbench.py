"""Where one attempt at a unit runs: a fresh task, its tools, and a conversation in a scratch record."""

import asyncio
import functools
import inspect
import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from agent_framework import Agent, AgentSession, FunctionTool, tool
from agent_framework import Message as Native

from ..plugins.agent_framework import ClientBuilder, GuardedClient
from ..plugins.agent_framework.codec import CODEC
from ..record.messages import Message, ToolCall
from ..record.store import Store
from . import user
from .clients import Endpoint, Halt, StudyClient, Usage
from .plan import Episode, Plan
from .results import Outcome, Result
from .tasks import Task


def tools_of(
    task: Task, *, trailer: str = "", on_answer: Callable[[], Awaitable[None]] | None = None
) -> list[FunctionTool]:
    """The task's tools, each with `trailer` after its result, and the tool that asks the user."""

    def wrapped(function: Callable[..., str]) -> FunctionTool:
        # Not in a thread, so that the calls of a batch change the state in the order in which they are logged.
        @functools.wraps(function)
        async def call(**arguments: Any) -> str:
            return f"{function(**arguments)}{trailer}"

        call.__signature__ = inspect.signature(function, eval_str=True)  # type: ignore[attr-defined]
        return tool(call)

    async def request_approval(action: str = "") -> str:
        """Ask the user to approve an action."""
        if on_answer:
            await on_answer()
        return user.answer(task)

    return [tool(request_approval), *map(wrapped, task.tools)]


class Workbench:
    """Nothing here reaches the study's record, so an attempt that fails or is killed leaves no trace there."""

    def __init__(
        self, plan: Plan, episode: Episode, endpoint: Callable[[Task], Endpoint], scratch: Store, repeat: int = 1
    ) -> None:
        self.plan = plan
        self.episode = episode
        self.task = episode.task()
        self.endpoint = endpoint(self.task)
        self.usage = Usage()
        self._seed = episode.seed + repeat - 1
        self._scratch = scratch
        self._sessions: list[AgentSession] = []
        self.session = self.new_session()

    def new_session(self) -> AgentSession:
        self._sessions.append(AgentSession(session_id=uuid.uuid4().hex))
        return self._sessions[-1]

    def client(self, **limits: Any) -> StudyClient:
        return StudyClient(self.endpoint, self.plan, seed=self._seed, usage=self.usage, **limits)

    def builder(self, client: StudyClient) -> ClientBuilder:
        return ClientBuilder(client).use_record(self._scratch)

    async def run(
        self, client: GuardedClient, instructions: str, tools: Sequence[FunctionTool], opening: Sequence[Message]
    ) -> Halt | None:
        """Run an agent until it answers or is halted. The scripted user answers whenever the gate pauses."""
        agent = Agent[Any](client, instructions, tools=tools)
        messages = [CODEC.write(message) for message in opening]
        try:
            while requests := (await agent.run(messages, session=self.session)).user_input_requests:
                answers = [each.to_function_approval_response(self._approves(each.function_call)) for each in requests]
                messages = [Native("user", answers)]
        except Halt as halt:
            return halt
        return None

    async def result(self, **outcome: Any) -> Result:
        entries = await asyncio.to_thread(self._scratch.read, self.session.session_id)
        return Result([entry.event for entry in entries], Outcome(**vars(self.usage), **outcome))

    def clear(self) -> None:
        self._scratch.forget(*(session.session_id for session in self._sessions))

    def _approves(self, content: Any) -> bool:
        call: ToolCall = CODEC.read(Native("assistant", [content])).calls[0]
        return user.approves(self.task, call)
