"""What the model is shown of a history. Every operation returns a new view and keeps its invariants."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..record.events import ViewEntry
from ..record.findings import Summary
from ..record.messages import Message, Role, ToolResult
from .history import History
from .rules import PinnedRules
from .tokens import message_tokens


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
    for item in items:
        tied = {id(members[earlier]): members[earlier] for earlier in history.ties[item.index] if earlier in members}
        joined, *others = tied.values() or [[]]
        for moved in (*(member for other in others for member in other), item):
            joined.append(moved)
            members[moved.index] = joined
    distinct = {id(group): group for group in members.values()}.values()
    groups = (Group(tuple(sorted(group, key=lambda item: item.index))) for group in distinct)
    return tuple(sorted(groups, key=lambda group: group.items[-1].index))


@dataclass(frozen=True)
class View:
    """Part of a history, plus the pack's notes. Strategies read `older` and `tokens`, and derive smaller views."""

    history: History = field(repr=False)
    items: tuple[Item, ...]
    coverage: Coverage | None = None
    rules: PinnedRules = field(default_factory=PinnedRules, repr=False)
    protected: frozenset[int] = frozenset()
    note_role: Role = "assistant"

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        return group_items(self.history, self.items)

    @cached_property
    def older(self) -> tuple[Group, ...]:
        """The groups that a strategy may shorten or leave out, oldest first."""
        return tuple(group for group in self.groups if not any(item.index in self.protected for item in group.items))

    @cached_property
    def tokens(self) -> int:
        """The estimated size, notes included."""
        return sum(item.tokens for item in self.items) + sum(map(message_tokens, self._notes))

    def without(self, groups: Iterable[Group]) -> "View":
        """Leave groups out. Those not in `older` stay, as does reasoning that a remaining call depends on."""
        asked = {item.index for group in groups for item in group.items}
        leaving = {item.index: group for group in self.older if group.items[0].index in asked for item in group.items}
        staying = [item for item in self.items if item.index not in leaving]
        while staying:
            needed = self.history.reasoning_behind(staying.pop().index)
            if needed is not None and needed in leaving:
                for item in leaving[needed].items:
                    del leaving[item.index]
                    staying.append(item)
        return replace(self, items=tuple(item for item in self.items if item.index not in leaving)) if leaving else self

    def with_results(self, rewrite: Callable[[ToolResult], str], groups: Iterable[Group] | None = None) -> "View":
        """Show `rewrite(result)` for each tool result of `groups`, by default `older`, where that is shorter.

        `rewrite` is given the whole result, even if the view shows less of it.
        """
        chosen = {item.index for group in (self.older if groups is None else groups) for item in group.items}

        def shortened(item: Item) -> Item:
            if item.index not in chosen or item.message.role != "tool":
                return item
            whole = self.history.messages[item.index]
            texts = [rewrite(result) for result in whole.results]
            if all(text == result.text for text, result in zip(texts, whole.results, strict=True)):
                return item
            results = tuple(replace(result, text=text) for text, result in zip(texts, whole.results, strict=True))
            message = replace(whole, results=results, attachments=())
            return min(item, Item(item.index, message, message_tokens(message)), key=lambda choice: choice.tokens)

        return replace(self, items=tuple(map(shortened, self.items)))

    @cached_property
    def last_hidden(self) -> int:
        """The index of the newest message that is left out, or -1."""
        index = len(self.history) - 1
        for item in reversed(self.items):
            if item.index != index:
                break
            index -= 1
        return index

    @cached_property
    def rules_note(self) -> tuple[str, int]:
        return self.rules.note({item.index for item in self.items}, self.last_hidden)

    def entries(self) -> tuple[ViewEntry, ...]:
        """The view in the form that is stored and sent. The notes stand where the left-out messages ended."""
        shown = [
            ViewEntry(index=item.index)
            if item.message == self.history.messages[item.index]
            else ViewEntry(index=item.index, kind="edited", message=item.message)
            for item in self.items
        ]
        at = sum(item.index < self.last_hidden for item in self.items)
        while 0 < at < len(self.items) and self.history.ties[self.items[at].index]:
            at += 1  # Never between a call and its result.
        shown[at:at] = [ViewEntry(index=self.last_hidden, kind="note", message=note) for note in self._notes]
        return tuple(shown)

    @cached_property
    def _notes(self) -> tuple[Message, ...]:
        summary = [Message(self.note_role, self.coverage.summary.delivered, origin="summary")] if self.coverage else []
        rules = [Message(self.note_role, self.rules_note[0], origin="pack")] if self.rules_note[0] else []
        return (*summary, *rules)
