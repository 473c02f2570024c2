"""Wires `call_model` into each model call of Semantic Kernel's tool loop."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent, FunctionCallContent

from ...record.errors import ConfigurationError
from ..permissions.uses import ToolUse
from ..run.host import ModelReply, Outgoing, Request
from ..run.model_call import Delivery, call_model
from ..run.providers import CallIds
from ..run.unguarded import may_offer_hosted, refuse_if_guarded
from ..run.watching import Watch
from . import connectors, orchestration, replies, toolset
from .codec import CODEC, found_in
from .internals import OneCall
from .replies import Chunk, Received
from .screening import screened
from .turn import Turn

_SEVERAL_CHOICES = (
    "onrecord follows one answer for each model call, and several were asked for. "
    "Leave number_of_responses at 1, and make a call for each answer."
)


async def guarded_call(
    turn: Turn,
    call: OneCall,
    request: Request[ChatMessageContent],
    settings: PromptExecutionSettings,
    attempt: int | None,
) -> AsyncGenerator[list[Any], None]:
    if any((getattr(settings, name, None) or 1) > 1 for name in ("number_of_responses", "candidate_count")):
        raise ConfigurationError(_SEVERAL_CHOICES)
    may_finish = orchestration.may_finish(turn.kernel)

    async def send(outgoing: Outgoing[ChatMessageContent]) -> AsyncGenerator[Chunk | ModelReply[Received], None]:
        pieces: list[Any] = []
        held: list[Any] = []
        holding, screen = outgoing.hold or attempt is None, None if attempt is None else outgoing.screen
        _withhold_guarded_tools(turn, settings)
        view = connectors.as_sent([*map(CODEC.as_read, outgoing.messages)], settings, request.messages)
        async with aclosing(_only_choice(call, view, settings, outgoing.instructions)) as sent:
            async for piece in screened(sent, screen) if screen else sent:
                pieces.append(piece)
                holding |= may_finish and any(isinstance(item, FunctionCallContent) for item in piece.items)
                if holding:
                    held.append(piece)
                else:
                    yield piece
        yield replace(_reply_of(turn, pieces, held, attempt), screened=1 if screen else 0)

    steps: AsyncGenerator[Chunk | Delivery[Received], None] = call_model(turn.run, request, send)
    async with aclosing(steps):
        async for step in steps:
            if not isinstance(step, Delivery):
                yield [step]
                continue
            if settings.function_choice_behavior is None:  # The host will run these calls itself, past the filters.
                calls, names = step.reply.open_calls, turn.run.tool_names
                refuse_if_guarded(turn.run, [ToolUse(c.id, names(c.name), c.parsed_arguments()) for c in calls])
            for piece in replies.delivered(step, attempt, turn.run.pack.grounding_or_default.blocked_text):
                yield [piece]


async def watched_call(
    turn: Turn,
    call: OneCall,
    history: ChatHistory,
    request: Callable[[], Request[ChatMessageContent]],
    attempt: int | None,
) -> AsyncGenerator[list[Any], None]:
    """The call as it would be without the pack. Of several answers, the first is followed."""
    watch, pieces = Watch(turn.run, request), []
    async with aclosing(call(history)) as sent:
        async for choices in sent:
            pieces += [choice for choice in choices[:1] if not getattr(choice, "choice_index", 0)]
            yield choices
    await watch.conclude(partial(_reply_of, turn, pieces, [], attempt))


def _withhold_guarded_tools(turn: Turn, settings: Any) -> None:
    """`settings` is the tool loop's own copy, so the host's stay as they are."""
    tools = getattr(settings, "tools", None) or ()
    offered = [tool for tool in tools if not toolset.is_hosted(tool) or may_offer_hosted(turn.run, tool)]
    if len(offered) < len(tools):
        settings.tools = offered or None


def _reply_of(turn: Turn, pieces: list[Any], held: list[Any], attempt: int | None) -> ModelReply[Received]:
    whole = pieces[0] if attempt is None and pieces else replies.joined(pieces)
    messages = replies.for_review(whole, may_finish=orchestration.may_finish(turn.kernel))
    return ModelReply(messages, connectors.tokens_used(whole)[0], (whole, held), found_in(whole))


async def _only_choice(
    call: OneCall, view: list[ChatMessageContent], settings: PromptExecutionSettings, instructions: str
) -> AsyncGenerator[Any, None]:
    """Makes the call, and yields the reply or its chunks with an id on every tool call."""
    ids = CallIds()
    with connectors.instructing(settings, instructions):
        async with aclosing(call(ChatHistory.model_construct(messages=view))) as sent:
            async for choices in sent:
                if len(choices) > 1 or any(getattr(choice, "choice_index", 0) for choice in choices):
                    raise ConfigurationError(_SEVERAL_CHOICES)
                for piece in choices:
                    connectors.mend_calls(piece, ids, settings)
                    yield piece
