"""Wires `call_model` into each model call of Semantic Kernel's tool loop."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent, FunctionCallContent

from ...record.errors import ConfigurationError
from ..permissions.gate import ToolUse
from ..run.argument_check import require_unchecked
from ..run.host import ModelReply, Outgoing, Request
from ..run.model_call import Delivery, call_model
from ..run.providers import CallIds, asks_for_json
from . import connectors, orchestration, replies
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
    request = replace(
        request, instructions=connectors.instructions_in(settings), structured=asks_for_json(vars(settings))
    )

    async def send(outgoing: Outgoing[ChatMessageContent]) -> AsyncGenerator[Chunk | ModelReply[Received], None]:
        pieces: list[Any] = []
        held: list[Any] = []
        holding, screen = outgoing.hold or attempt is None, None if attempt is None else outgoing.screen
        view = connectors.as_sent([*map(CODEC.as_read, outgoing.messages)], settings, request.messages)
        async with aclosing(_only_choice(call, view, settings, outgoing.instructions)) as sent:
            async for piece in screened(sent, screen) if screen else sent:
                pieces.append(piece)
                holding |= may_finish and any(isinstance(item, FunctionCallContent) for item in piece.items)
                if holding:
                    held.append(piece)
                else:
                    yield piece
        whole = pieces[0] if attempt is None and pieces else replies.joined(pieces)
        input_tokens, _ = connectors.tokens_used(whole)
        messages = replies.for_review(whole, may_finish=may_finish)
        yield ModelReply(messages, input_tokens, (whole, held), found_in(whole), screened=1 if screen else 0)

    steps: AsyncGenerator[Chunk | Delivery[Received], None] = call_model(turn.run, request, send)
    async with aclosing(steps):
        async for step in steps:
            if not isinstance(step, Delivery):
                yield [step]
                continue
            if settings.function_choice_behavior is None:  # The host will run these calls itself, past the filters.
                calls, names = step.reply.open_calls, turn.run.tool_names
                uses = [ToolUse(c.id, names(c.name), c.parsed_arguments()) for c in calls]
                turn.run.gate.require_ungated(uses)
                require_unchecked(turn.run, uses)
            for piece in replies.delivered(step, attempt, turn.run.pack.grounding_or_default.blocked_text):
                yield [piece]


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
