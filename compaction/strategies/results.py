"""The strategies that shorten older tool results, and leave every message in place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ...record.errors import ConfigurationError
from ...record.pacing import giving_way
from ..context import CompactionContext
from ..notes.excerpts import excerpt, mask
from ..view import Group, View, view_from

_MASKED_ARGUMENT_TOKENS = 100
# An order number, a path or a snake_case name: something that a text names exactly.
_IDENTIFIER = re.compile(r"(?<![\w./-])(?=[\w./-]{0,80}(?:\d|\w[./_]\w))[\w./-]{3,80}\w", re.ASCII)
_CHARACTERS_READ = 2000


@dataclass(frozen=True)
class MaskToolResults:
    """Replaces older tool results with one line each, oldest first, until the view fits. The record keeps them.

    It spares the work in hand: the calls made for the current request, and earlier ones about something it names.
    """

    async def compact(self, view: View, context: CompactionContext) -> View:
        tokens = 0 if context.forced else context.target_tokens
        return await view_from(view.history, lambda: masked(view, _finished_with(view), tokens))


@dataclass(frozen=True, kw_only=True)
class ExcerptToolResults:
    """Cuts each older tool result down to its start and end, within `max_tokens`, which must be 1 or more."""

    max_tokens: int = 200

    def __post_init__(self) -> None:
        if self.max_tokens < 1:
            raise ConfigurationError(f"ExcerptToolResults needs max_tokens of 1 or more, not {self.max_tokens}.")

    async def compact(self, view: View, context: CompactionContext) -> View:
        return await view_from(view.history, view.with_results, lambda result: excerpt(result, self.max_tokens))


def masked(view: View, groups: Sequence[Group], tokens: int) -> View:
    """Mask as few of `groups`, from the first on, as brings the view within `tokens`."""
    hide = partial(mask, can_recall=view.writer is not None and view.writer.can_recall)

    def hidden(chosen: Sequence[Group]) -> View:
        return view.with_results(hide, chosen).with_short_arguments(_MASKED_ARGUMENT_TOKENS, chosen)

    wholly = hidden(groups)
    sizes, excess = {item.index: item.tokens for item in wholly.items}, view.tokens - tokens
    for count, group in enumerate(groups):
        if excess <= 0:
            return hidden(groups[:count])
        excess -= sum(item.tokens - sizes[item.index] for item in group.items)
    return wholly


def _finished_with(view: View) -> list[Group]:
    request = view.history.request()
    if request is None:
        return list(view.older)
    # The reply before the request is read too, since "yes, that one" names nothing itself.
    in_hand = view.history.messages[max(0, request - 1) :]
    texts = (text for message in in_hand for text in (message.text, *(call.arguments for call in message.calls)))
    named = {name for text in texts for name in _IDENTIFIER.findall(text[:_CHARACTERS_READ])}

    def is_needed(group: Group) -> bool:
        arguments = (call.arguments[:_CHARACTERS_READ] for message in group.messages for call in message.calls)
        return group.items[-1].index > request or any(named.intersection(_IDENTIFIER.findall(a)) for a in arguments)

    return [group for group in giving_way(view.older) if not is_needed(group)]
