"""Warns of a run that cannot resume a paused call, since nothing else would show that the call never runs."""

from typing import Any

from ...compaction.history import History
from ...record.events import GateDecided
from ...record.log import ConversationState
from .run import Run

_SAVE_THE_HISTORY = (
    "Run the agent on the session or thread that paused. Across a restart, save and restore it: with session.to_dict() "
    "and AgentSession.from_dict(), or with ChatHistory's serialize() and restore_chat_history()."
)


def warn_of_stranded_calls(run: Run[Any], history: History) -> None:
    """At the end of a run. A paused history counts as holding its calls, since a sub-agent's are not in it."""
    if run.caller:
        return
    state, name = run.log.state, run.log.id
    if run.paused_in not in (None, name):
        run.pack.warnings.once(
            f"A run that paused in conversation {run.paused_in!r} went on in {name!r}, where its approval does not "
            "count. Resume a run in the conversation block in which it paused, or in none."
        )
    for call_id, approval in state.ledger.approvals.items():
        is_own = approval.status == "approved" and _is_asked_by(run.agent, call_id, state)
        if is_own and not (run.paused_in or history.times_called(call_id) or _was_handed_off(state)):
            run.pack.warnings.once(
                f"In conversation {name!r}, an approved call of {approval.call.name!r} has not run, because this "
                f"run's history lacks it. {_SAVE_THE_HISTORY}"
            )


def _is_asked_by(agent: str, call_id: str, state: ConversationState) -> bool:
    asked = [each for each in state.rulings[call_id] if isinstance(each, GateDecided) and each.effect == "ask"]
    return bool(asked) and asked[-1].agent == agent


def _was_handed_off(state: ConversationState) -> bool:
    """A successor is meant to start without the history."""
    return any(compaction.trigger == "handoff" for compaction in state.compactions)
