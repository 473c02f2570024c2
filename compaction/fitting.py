"""What every view keeps, and the last resorts when the strategies leave it too large."""

from dataclasses import replace

from ..record.messages import Message
from ..record.text import fair_share
from . import notes
from .context import CompactionContext
from .history import History, has_reasoning
from .strategies import slide
from .tokens import message_tokens, text_tokens
from .view import Group, Item, View


def pinned(view: View) -> frozenset[int]:
    """System and developer messages, a predecessor's rules, the current request, and calls still open."""
    indexes = {
        item.index
        for item in view.items
        if (item.message.role in ("system", "developer") and item.message.origin != "summary")
        or item.message.origin == "pack"
        or view.history.awaits_result(item.index)
    }
    request = _current_request(view.history)
    return frozenset(indexes if request is None else indexes | {request})


def _current_request(history: History) -> int | None:
    for index in reversed(range(len(history))):
        if history.messages[index].role == "user" and history.messages[index].origin in (None, "agent"):
            return index
    return None


def essential(view: View) -> View:
    """The view with nothing but what is protected, and the rules."""
    return replace(view.without(view.older), coverage=None)


def protect_recent(view: View, keep_recent: int, room: int) -> View:
    """Protect the newest group, and up to `keep_recent` of the newest while all that is protected fits in `room`."""
    protected = set(view.protected)
    used = essential(view).tokens
    for position, group in enumerate(reversed(view.groups[-max(1, keep_recent) :])):
        if protected.isdisjoint(item.index for item in group.items):
            used += group.tokens
            if position and used > room:
                break
            protected.update(item.index for item in group.items)
    return replace(view, protected=frozenset(protected))


def excerpt_to(view: View, groups: tuple[Group, ...], tokens: int) -> View:
    """Excerpt the largest results of `groups` until those groups fit in `tokens`. Small results stay whole."""
    sizes = [text_tokens(result.text) for group in groups for message in group.messages for result in message.results]
    share = fair_share(sizes, tokens - (sum(group.tokens for group in groups) - sum(sizes)))
    return view if share is None else view.with_results(lambda result: notes.excerpt(result, share), groups)


def omit_reasoning(view: View) -> View:
    """For providers that bind reasoning to the history before it: leave each block out, whole."""

    def plain(item: Item) -> Item:
        if not has_reasoning(item.message):
            return item
        others = tuple(part for part in item.message.attachments if part.kind != "reasoning")
        message: Message = replace(item.message, attachments=others)
        return Item(item.index, message, message_tokens(message))

    return replace(view, items=tuple(map(plain, view.items)))


def last_resorts(view: View, context: CompactionContext) -> View:
    """Bring a view within its budget if that can be done at all, saying what it took."""
    if view.tokens > context.max_tokens or context.problems:
        slid = slide(view, context.target_tokens)
        if len(slid.items) < len(view.items):
            left_out = len(view.items) - len(slid.items)
            context.note_problem(f"The view was still too large, so {left_out} older messages were left out of it.")
        view = slid
    if view.tokens > context.max_tokens:
        notes_tokens = view.tokens - sum(item.tokens for item in view.items)
        view = excerpt_to(view, view.groups, context.max_tokens - notes_tokens)
    if view.tokens > context.max_tokens and view.coverage:
        context.note_problem("The summary did not fit beside the current request and the rules, and was left out.")
        view = replace(view, coverage=None)
    return view
