"""One model call: take the request in, build the view, call the model, check the reply, record it, deliver."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from ...record.events import AnswerChecked, Event
from ...record.messages import Message
from ..grounding.answers import Grounding
from ..grounding.feedback import feedback
from ..grounding.modes import Verdict
from .host import ModelReply, Native, Outgoing, Raw, Request
from .intake import Intake, take_in
from .reach import check_conversation, check_reach
from .review import Review
from .run import Run
from .stranded import warn_of_stranded_calls
from .thread import as_events
from .viewing import build_view, was_too_long

Chunk = TypeVar("Chunk")
Send = Callable[[Outgoing[Native]], AsyncGenerator[Chunk | ModelReply[Raw], None]]
"""Calls the model. It yields the chunks that may reach the caller already, and then the whole reply."""


@dataclass(frozen=True)
class Delivery(Generic[Raw]):
    """The reply that stands, what to do with it, and the drafts that were rejected before it."""

    reply: ModelReply[Raw]
    verdict: Verdict
    rejected: Sequence[ModelReply[Raw]]
    grounding: Grounding | None


async def call_model(
    run: Run[Native], request: Request[Native], send: Send[Native, Chunk, Raw]
) -> AsyncGenerator[Chunk | Delivery[Raw], None]:
    """Yields each chunk that `send` releases, and last the `Delivery`.

    This is the only loop that asks again: after a rejected draft, and once if the provider finds the view too long.
    """
    rejected: tuple[ModelReply[Raw], ...] = ()
    correction: tuple[Message, ...] = ()
    may_shrink = True
    check_conversation(run)
    while True:
        review = Review(run, request)
        async with take_in(run, request) as intake:
            check_reach(run, request.tools)
            outgoing = review.directing(await build_view(run, intake, correction))
        try:
            traced = run.pack.telemetry.model_call(send(outgoing), run.conversation_id, compacted=outgoing.compacted)
            async with aclosing(traced) as pieces:
                async for piece in pieces:
                    if isinstance(piece, ModelReply):
                        reply: ModelReply[Raw] = piece
                    else:
                        may_shrink = False  # Part of this reply has reached the caller.
                        yield piece
        except Exception as error:
            if not (await was_too_long(run, intake, outgoing, error) and may_shrink):
                raise
            may_shrink = False
            continue
        checked, verdict = await review.conclude(reply)
        await record_reply(run, intake, outgoing, reply, checked, verdict)
        if checked is None or verdict.action != "retry":
            if reply.is_answer:
                warn_of_stranded_calls(run, intake.thread.history)
            await run.settle()
            yield Delivery(reply, verdict, rejected, Grounding.of(run.checks))
            return
        rejected += (reply,)
        calculator = run.pack.grounding_or_default.calculator_among(request.tools)
        correction = (Message("assistant", reply.text), Message("user", feedback(checked, calculator), origin="pack"))


async def record_reply(
    run: Run[Native],
    intake: Intake[Native],
    outgoing: Outgoing[Native],
    reply: ModelReply[Raw],
    checked: AnswerChecked | None,
    verdict: Verdict,
) -> None:
    events: list[Event] = [outgoing.sizes.model_copy(update={"reported_tokens": reply.input_tokens})]
    if checked:
        run.checks += [checked] if checked.enforced else []
        events += [checked] if checked.numbers else []
    if verdict.action != "retry":
        delivered = verdict.applied_to(reply.messages)
        events += as_events([replace(message, results=()) for message in delivered], run.thread)
        control = intake.parts.request.control
        if control and (relayed := control.relayed_in(reply.text)):  # So it is known again as an agent's words.
            events += as_events([Message("assistant", relayed)], run.thread)
        if run.is_unnamed:
            run.pack.continuations.expect(run.log.id, intake.fingerprints, delivered)
    await run.log.append(*events)
