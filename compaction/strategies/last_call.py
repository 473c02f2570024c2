"""Keeps a view from showing an answer as if no call had led to it. A model then claims to act, and calls nothing."""

from dataclasses import replace

from ...record.messages import MARK
from ..history import History, has_reasoning
from ..notes.work_log import ARGUMENT_TOKENS
from ..view import Item, View, group_items


def with_last_call(view: View, room: int) -> View:
    """If the cut fell between a call and its answer, bring the call back, with the work log's account of it."""
    history = view.history
    indexes = _call_before(history, view.last_hidden + 1)
    if view.writer is None or not indexes:
        return view
    outcomes = {past.call.id: past.outcome for past in view.writer.calls if past.index == indexes[0]}
    items = [Item(index, history.messages[index], history.tokens_of(index)) for index in indexes]
    groups = group_items(history, items)
    fuller = (
        replace(view, items=tuple(sorted((*view.items, *items), key=lambda item: item.index)))
        .with_results(lambda result: f"{MARK} In short: {outcomes.get(result.call_id, 'hidden')}", groups)
        .with_short_arguments(ARGUMENT_TOKENS, groups)
    )
    return fuller if fuller.tokens <= room else view


def _call_before(history: History, answer: int) -> range:
    """The call and results right before an answer. Empty if they need anything else, such as their reasoning."""
    if not 0 < answer < len(history):
        return range(0)
    result, reply = history.messages[answer - 1 : answer + 1]
    if (result.role, reply.role) != ("tool", "assistant") or reply.calls or len(history.ties[answer - 1]) != 1:
        return range(0)
    [call] = history.ties[answer - 1]
    stands_alone = (
        history.followers[call] == tuple(range(call + 1, answer))
        and not (history.ties[call] or history.awaits_result(call) or has_reasoning(history.messages[call]))
        and history.reasoning_behind(call) is None
    )
    return range(call, answer) if stands_alone else range(0)
