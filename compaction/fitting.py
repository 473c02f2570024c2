"""What every view keeps, and what gives way, in order, when the strategies leave it too large."""

from dataclasses import replace

from ..record.messages import Message
from ..record.text import fair_share, text_tokens
from .context import CompactionContext
from .history import has_reasoning
from .notes.excerpts import ends_of, excerpt
from .strategies.results import masked
from .strategies.window import slide
from .tokens import message_tokens
from .view import Group, Item, View

# Shares of the room: for all that is protected, and for a newest group that is too large, at first and at the least.
_PROTECTED, _NEWEST, _NEWEST_AT_LEAST = 0.85, 0.4, 0.2
# A request that the agent has begun on must leave room for the work log, or the agent would begin again.
_REQUEST_AT_MOST = 0.7


def protected(view: View, context: CompactionContext, keep_recent: int, reserve: int) -> View:
    """Protect system messages, the current request, open calls, the newest group, and more recent ones while they fit.

    `reserve` is the room that a summary will need.
    """
    history = view.history
    pinned = {
        item.index
        for item in view.items
        if (item.message.has_authority and item.message.role != "user") or history.awaits_result(item.index)
    }
    view = replace(view, protected=frozenset(pinned) | _in_hand(view))
    if essential(view).tokens + (reserve if view.older or view.coverage else 0) > context.max_tokens:
        view = _excerpted(view, view.groups[-1:], context.budget.share(_NEWEST))

    room = context.budget.share(_PROTECTED) - reserve - essential(view).tokens
    indexes = set(view.protected)
    for group in reversed(view.groups[-max(1, keep_recent) :]):
        # A reply stays only with the message that opened its turn.
        wanted = {history.opener(group.items[0].index), *(item.index for item in group.items)} - indexes
        if (room := room - sum(item.tokens for item in view.items if item.index in wanted)) < 0:
            break
        indexes.update(item.index for item in group.items)
        indexes.update(index for index in wanted if index is not None)
    return replace(view, protected=frozenset(indexes))


def essential(view: View) -> View:
    """The view with nothing but what is protected, the user's words and the work log."""
    return replace(view.without(view.older), coverage=None)


def omit_reasoning(view: View) -> View:
    """For providers that bind reasoning to the history before it: leave each block out, whole."""

    def plain(item: Item) -> Item:
        if not has_reasoning(item.message):
            return item
        others = tuple(part for part in item.message.attachments if part.kind != "reasoning")
        return _showing(item, replace(item.message, attachments=others))

    return replace(view, items=tuple(map(plain, view.items)))


def fitted(view: View, context: CompactionContext) -> View:
    """Bring a view within its budget, and say what that took. Only a new message that is too large alone defeats it."""
    room = context.max_tokens
    if view.tokens > room or context.drafting.problems:
        slid = slide(masked(view, view.older, context.target_tokens), context.target_tokens)
        if left_out := len(view.items) - len(slid.items):
            context.note_problem(f"The view was still too large, so {left_out} older messages were left out of it.")
        view = slid
    if view.tokens > room:
        view = _excerpted(view, view.groups, max(room - _notes_tokens(view), context.budget.share(_NEWEST_AT_LEAST)))
    for give_way, problem in _LAST_RESORTS:
        if view.tokens > room and (smaller := give_way(view, room)).tokens < view.tokens:
            context.note_problem(problem)
            view = smaller
    return view


def _in_hand(view: View) -> frozenset[int]:
    request = view.history.request()
    newest = (item.index for group in view.groups[-1:] for item in group.items)
    return frozenset([*newest, *(() if request is None else (request,))])


def _excerpted(view: View, groups: tuple[Group, ...], tokens: int) -> View:
    """Cut the largest results and arguments of `groups` until those groups fit in `tokens`. Small ones stay whole."""
    messages = [message for group in groups for message in group.messages]
    sizes = [text_tokens(result.text) for message in messages for result in message.results]
    sizes += [text_tokens(call.arguments) for message in messages for call in message.calls]
    share = fair_share(sizes, tokens - (sum(group.tokens for group in groups) - sum(sizes)))
    if share is None:
        return view
    return view.with_results(lambda result: excerpt(result, share), groups).with_short_arguments(share * 3 // 4, groups)


def _without_old_pins(view: View, room: int) -> View:
    """A system message that leaves is quoted among the user's words, and an open call is in the work log."""
    return slide(replace(view, protected=_in_hand(view)), room)


def _without_summary(view: View, _: int) -> View:
    return replace(view, coverage=None)


def _with_shorter_notes(view: View, room: int) -> View:
    """The work log gives way before the user's words do."""
    for _ in range(3):  # A note is mostly under its share, so the first cut may gain little.
        if view.writer is None or (excess := view.tokens - room) <= 0:
            break
        log, words = text_tokens(view.notes.work_log), text_tokens(view.notes.user_words)
        log_tokens, word_tokens = max(0, log - excess), max(0, words - max(0, excess - max(0, log - 60)))
        view = replace(view, writer=replace(view.writer, log_tokens=log_tokens, word_tokens=word_tokens))
    return view


def _with_least_results(view: View, room: int) -> View:
    return _excerpted(view, view.groups, room - _notes_tokens(view))


def _request_alone(view: View, room: int) -> View:
    """The work log then stands in for the newest calls. A request that the agent has begun on is cut if need be."""
    request = view.history.request()
    items = [item for item in view.items if item.index == request] or view.items[-1:]
    begun = request is not None and any(item.index > request and item.message.role == "tool" for item in view.items)
    if begun and items[0].index == request and items[0].tokens > room * _REQUEST_AT_MOST:
        head, tail = ends_of(items[0].message.text, room // 2, head_share=0.5)
        items = [_showing(items[0], replace(items[0].message, text=f"{head} [part left out] {tail}", attachments=()))]
    alone = replace(view, items=tuple(item for item in items if not item.message.results))
    return _with_shorter_notes(alone, room)


def _without_notes(view: View, room: int) -> View:
    return view if view.writer and view.writer.keep_all_words else replace(_request_alone(view, room), writer=None)


_LAST_RESORTS = (
    (_without_summary, "The summary did not fit beside the current request and the user's words, and was left out."),
    (
        _without_old_pins,
        "Recent messages, open calls or older system messages did not fit, and were left to the notes.",
    ),
    (_with_shorter_notes, "The notes were shortened to make room for the current request."),
    (_with_least_results, "The newest results were cut to almost nothing."),
    (_request_alone, "Nothing but the current request and the notes fitted."),
    (_without_notes, "The current request left no room for the notes."),
)


def _notes_tokens(view: View) -> int:
    return view.tokens - sum(item.tokens for item in view.items)


def _showing(item: Item, message: Message) -> Item:
    return Item(item.index, message, message_tokens(message))
