"""Runs each episode through every arm in turn, and saves each trial as it ends."""

import asyncio
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ...record.errors import import_extra
from ...record.store import Store
from .. import failures
from ..clients import Endpoint
from . import arms
from .job import TURN_SHARE, ToolRun
from .meter import NoUsageError, UsageMeter
from .plan import ArmName, SideBySidePlan
from .trials import Trial, TrialTurn, read_trial, save_trial

Wiring = Callable[[arms.Rig], arms.Say]


def wiring_of(arm: ArmName) -> Wiring:
    if arm == "semantic-kernel":
        import_extra("semantic_kernel", "semantic-kernel")
        from .kernel_arm import semantic_kernel_summary

        return semantic_kernel_summary
    return {"uncompacted": arms.uncompacted, "agent-framework": arms.agent_framework_summary, "pack": arms.pack}[arm]


async def run_side_by_side(
    directory: Path,
    plan: SideBySidePlan,
    wirings: Mapping[ArmName, Wiring],
    endpoint: Endpoint,
    store: Store,
    on_episode: Callable[[int], None],
) -> None:
    """Run what is not saved yet. `store` gets the pack's record of episode N as `side-by-side/N`."""
    seconds = 0.0
    for episode in range(plan.episodes):
        if plan.minutes and seconds >= 60 * plan.minutes:
            return
        for arm, wiring in wirings.items():
            trial = read_trial(directory, episode, arm)
            if trial is None:
                conversation = f"side-by-side/{episode}"
                if arm == "pack":  # An attempt that was interrupted may have left part of it.
                    await asyncio.to_thread(store.forget, conversation)
                trial = await _trial(plan, episode, wiring, endpoint, store, conversation)
                save_trial(directory, episode, arm, trial)
            seconds += trial.seconds
        on_episode(episode)


async def _trial(
    plan: SideBySidePlan, episode: int, wiring: Wiring, endpoint: Endpoint, store: Store, conversation: str
) -> Trial:
    job, meter, began = plan.job(episode), UsageMeter(endpoint, plan, plan.seed_of(episode)), time.monotonic()
    actions: list[ToolRun] = []
    turns: list[TrialTurn] = []

    def is_full() -> bool:
        """A stock summarizer runs between turns, so it must run while one more turn still fits."""
        return meter.context_tokens > plan.context_tokens * (1 - TURN_SHARE) and len(turns) + 1 < len(job.requests)

    tools = job.tools(actions.append)
    rig = arms.Rig(plan=plan, client=meter.client, tools=tools, is_full=is_full, store=store, conversation=conversation)
    say = wiring(rig)
    for request in job.requests:
        reply, error = "", ""
        try:
            reply = await say(request.text)
        except Exception as raised:  # The user got no answer, which is a result unless the endpoint was at fault.
            error = type(raised).__name__
        _require_sound(meter)
        turns.append(
            TrialTurn(
                said=request.text,
                actions=tuple(actions),
                paused=tuple(rig.paused),
                reply=reply,
                error=error,
                uses=tuple(meter.uses),
            )
        )
        for log in (actions, rig.paused, meter.uses):
            log.clear()
    return Trial(turns=tuple(turns), compactions=rig.compactions, seconds=round(time.monotonic() - began, 2))


def _require_sound(meter: UsageMeter) -> None:
    if isinstance(meter.failure, NoUsageError):
        raise failures.EndpointError("The endpoint reports no token usage, which this study needs. Use another.")
    if meter.failure:
        raise failures.EndpointError(
            f"The endpoint failed with {failures.reason_of(meter.failure)}. Check the server, and that the model "
            "calls tools and its window holds three times --context-tokens. The same command resumes the run."
        )
