"""What the model is shown of a history. Every operation returns a new view and keeps its invariants."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import ParamSpec, TypeVar

from boltons.cacheutils import cachedproperty

from ..record.events import ViewEntry
from ..record.findings import Summary
from ..record.messages import Message, Role, ToolResult
from ..record.pacing import giving_way
from ..record.pools import pool_for
from .history import History
from .notes.excerpts import short_arguments
from .notes.notes import Notes, NoteWriter
from .notes.statements import is_users
from .tokens import message_tokens

P = ParamSpec("P")
T = TypeVar("T")

_TOKENS_PER_CHARACTER_READ = 10  # Moving this much of a history costs as much as reading a character for numbers.


@dataclass(frozen=True, slots=True)
class Item:
    """A history message as the view shows it."""

    index: int
    message: Message
    tokens: int


@dataclass(frozen=True, slots=True)
class Group:
    """Messages that stay or leave together, such as a model reply and the results of its calls."""

    items: tuple[Item, ...]

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple(item.message for item in self.items)

    @property
    def tokens(self) -> int:
        return sum(item.tokens for item in self.items)


@dataclass(frozen=True, slots=True)
class Coverage:
    """An audited summary of the first `covered` history messages."""

    summary: Summary
    covered: int


def group_items(history: History, items: Sequence[Item]) -> tuple[Group, ...]:
    """Join items by the history's ties. Groups come in the order of their last message."""
    members: dict[int, list[Item]] = {}
    for item in giving_way(items):
        if not history.ties[item.index]:
            members[item.index] = [item]
            continue
        tied = {id(members[earlier]): members[earlier] for earlier in history.ties[item.index] if earlier in members}
        joined, *others = tied.values() or [[]]
        for moved in (*(member for other in others for member in other), item):
            joined.append(moved)
            members[moved.index] = joined
    distinct = {id(group): group for group in members.values()}.values()
    by_index = attrgetter("index")
    groups = (Group(tuple(sorted(group, key=by_index))) for group in giving_way(distinct))
    return tuple(sorted(groups, key=lambda group: group.items[-1].index))


@dataclass(frozen=True)
class View:
    """Part of a history, plus the pack's notes. Strategies read `older` and `tokens`, and derive smaller views."""

    history: History = field(repr=False)
    items: tuple[Item, ...]
    coverage: Coverage | None = None
    writer: NoteWriter | None = field(default=None, repr=False)
    protected: frozenset[int] = frozenset()
    note_role: Role = "assistant"
    user_tools: Sequence[str] = ()

    @cachedproperty
    def groups(self) -> tuple[Group, ...]:
        return group_items(self.history, self.items)

    @cachedproperty
    def older(self) -> tuple[Group, ...]:
        """The groups that a strategy may shorten or leave out, oldest first."""
        return tuple(group for group in self.groups if not any(item.index in self.protected for item in group.items))

    @cachedproperty
    def tokens(self) -> int:
        """The estimated size, notes included."""
        return sum(item.tokens for item in self.items) + sum(map(message_tokens, self.notes.messages))

    def without(self, groups: Iterable[Group]) -> "View":
        """Leave `groups` out, except those not in `older` and those that a remaining message needs.

        A call needs the reasoning behind it, and a reply needs its user message if the roles would not alternate.
        """
        asked = {item.index for group in groups for item in group.items}
        leaving = {item.index: group for group in self.older if group.items[0].index in asked for item in group.items}
        while leaving:
            reasoning = (self.history.reasoning_behind(item.index) for item in self.items if item.index not in leaving)
            needed = [leaving[at] for at in (*reasoning, *self._bridges(leaving)) if at is not None and at in leaving]
            if not needed:
                break
            for item in (item for group in needed for item in group.items):
                leaving.pop(item.index, None)
        return replace(self, items=tuple(item for item in self.items if item.index not in leaving)) if leaving else self

    def _bridges(self, leaving: Container[int]) -> Iterator[int | None]:
        """The messages without which two turns of one role would meet. The notes end with an assistant's turn."""
        last, role = -1, "assistant"
        for item in self.items:
            if item.index in leaving or item.message.role in ("system", "developer"):
                continue
            if item.message.role == role != "tool" and item.index > last + 1:
                yield self.history.opener(item.index) if role == "assistant" else item.index - 1
            last, role = item.index, item.message.role

    def with_results(self, rewrite: Callable[[ToolResult], str], groups: Iterable[Group] | None = None) -> "View":
        """Show `rewrite(result)` for each tool result of `groups`, by default `older`, where that is shorter.

        `rewrite` is given the whole result, even if the view shows less of it. The user's own words stay whole.
        """

        def shortened(whole: Message, shown: Message) -> Message:
            texts = [r.text if is_users(r, self.user_tools) else rewrite(r) for r in whole.results]
            if whole.role != "tool" or texts == [result.text for result in whole.results]:
                return shown
            results = tuple(replace(result, text=text) for text, result in zip(texts, whole.results, strict=True))
            return replace(whole, results=results, attachments=())

        return self._edited(shortened, self.older if groups is None else groups)

    def with_short_arguments(self, tokens: int, groups: Iterable[Group]) -> "View":
        """Cut the arguments of each finished call of `groups` to about `tokens`."""
        finished = [group for group in groups if not any(self.history.awaits_result(i.index) for i in group.items)]

        def shortened(whole: Message, shown: Message) -> Message:
            if whole.results:  # The service ran these calls, and takes them back only as it wrote them.
                return shown
            return replace(shown, calls=tuple(replace(c, arguments=short_arguments(c, tokens)) for c in whole.calls))

        return self._edited(shortened, finished)

    def _edited(self, edit: Callable[[Message, Message], Message], groups: Iterable[Group]) -> "View":
        chosen = {item.index for group in groups for item in group.items}

        def shorter(item: Item) -> Item:
            message = edit(self.history.messages[item.index], item.message)
            return min(item, Item(item.index, message, message_tokens(message)), key=lambda choice: choice.tokens)

        return replace(
            self, items=tuple(shorter(item) if item.index in chosen else item for item in giving_way(self.items))
        )

    @cachedproperty
    def last_hidden(self) -> int:
        """The index of the newest message that is left out, or -1."""
        index = len(self.history) - 1
        for item in reversed(self.items):
            if item.index != index:
                break
            index -= 1
        return index

    @cachedproperty
    def notes(self) -> Notes:
        if self.writer is None or (len(self.items) == len(self.history) and not self.coverage):
            return Notes()
        shown = {item.index for item in self.items}
        summary, covered = (self.coverage.summary, self.coverage.covered) if self.coverage else (None, 0)
        unsummarized = len(self.history) - covered - sum(index >= covered for index in shown)
        request = self.history.request()
        return self.writer.write(shown, request if request in shown else None, summary, unsummarized)

    def entries(self) -> tuple[ViewEntry, ...]:
        """The view in the form that is stored and sent: the notes, then the messages."""
        shown = (
            ViewEntry(index=item.index)
            if item.message == self.history.messages[item.index]
            else ViewEntry(index=item.index, kind="edited", message=item.message)
            for item in self.items
        )
        return (*(ViewEntry(index=0, kind="note", message=note) for note in self.notes.messages), *shown)


async def off_loop(history: History, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Do a step whose cost follows the length of a history in a thread."""
    return await pool_for(history.tokens_from(0) // _TOKENS_PER_CHARACTER_READ).run(work, *args, **kwargs)


async def view_from(history: History, make: Callable[P, View], /, *args: P.args, **kwargs: P.kwargs) -> View:
    """As `off_loop`, for a step that gives a view."""
    return await off_loop(history, lambda: _measured(make(*args, **kwargs)))


async def measured(view: View) -> View:
    """The view, with its groups and notes worked out off the loop if they are not yet."""
    return view if {"older", "tokens"} <= vars(view).keys() else await off_loop(view.history, _measured, view)


def _measured(view: View) -> View:
    _ = view.older, view.tokens
    return view
