"""An index of the host's history, kept up to date at a cost that follows what is new."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from ..record.messages import MARK, Message, ToolCall, ToolResult
from ..record.permissions.starts import PAUSED
from ..record.text import digest_of
from .tokens import message_tokens


def has_reasoning(message: Message) -> bool:
    return any(item.kind == "reasoning" for item in message.attachments)


class History:
    """Messages by index, with their sizes, the digests of their prefixes, and which of them belong together."""

    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self.messages: list[Message] = []
        self.ties: list[tuple[int, ...]] = []
        """For each message, the earlier ones that it stays or leaves with, such as a result's call."""
        self.followers: dict[int, tuple[int, ...]] = {}
        """The reverse of `ties`."""
        self.pauses: list[int] = []
        """The messages that may be out of turn: the user's while a call is open, a late result, one of the pack's."""
        self._user_turns = [-1]
        self._reasoning: list[int | None] = []
        self._digests = [""]
        self._totals = [0]
        self._callers: dict[str, tuple[int, ...]] = {}
        for message in messages:
            self.append(message)

    def __len__(self) -> int:
        return len(self.messages)

    def snapshot(self) -> "History":
        """A copy that stays as it is while the conversation goes on."""
        other = History()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

    def tokens_from(self, index: int) -> int:
        return self._totals[-1] - self._totals[index]

    def tokens_of(self, index: int) -> int:
        return self._totals[index + 1] - self._totals[index]

    def digest(self, length: int) -> str | None:
        """The digest of the first `length` messages: roles and contents only, so it survives a reload."""
        return self._digests[length] if length < len(self._digests) else None

    def reasoning_behind(self, index: int) -> int | None:
        """The earlier message of the same turn whose reasoning this message's calls depend on."""
        source = self._reasoning[index]
        return source if self.messages[index].calls and source != index else None

    def opener(self, index: int) -> int | None:
        """The nearest message in the user's role at or before an index."""
        return next((at for at in range(index, -1, -1) if self.messages[at].role == "user"), None)

    def request(self) -> int | None:
        """The latest task that the user or a calling agent gave."""
        newest_first = zip(reversed(range(len(self))), reversed(self.messages), strict=True)
        return next((at for at, m in newest_first if m.role == "user" and m.origin in (None, "agent")), None)

    def times_called(self, call_id: str) -> int:
        return len(self._callers.get(call_id, ()))

    def has_result(self, call_id: str) -> bool:
        """Whether a call with this id has been answered by more than a pause."""
        return any(not result.text.startswith(PAUSED) for result in self.results_for(call_id))

    def results_for(self, call_id: str) -> Iterator[ToolResult]:
        answering = (at for index in self._callers.get(call_id, ()) for at in (index, *self.followers.get(index, ())))
        return (result for at in answering for result in self.messages[at].results if result.call_id == call_id)

    def result_of(self, index: int, call: ToolCall) -> ToolResult | None:
        """The latest result of one of a message's calls."""
        answering = reversed((index, *self.followers.get(index, ())))
        return next((r for at in answering for r in self.messages[at].results if r.call_id == call.id), None)

    def awaits_result(self, index: int) -> bool:
        calls = self.messages[index].calls
        if not calls:
            return False
        answering = (index, *self.followers.get(index, ()))
        answered = {result.call_id for i in answering for result in self.messages[i].results}
        return any(call.id not in answered for call in calls)

    def was_interrupted(self, index: int) -> bool:
        """Whether the user spoke before this message's calls all had results, as one can while an approval is open."""
        end = len(self) if self.awaits_result(index) else max(self.followers.get(index, ()), default=index)
        between = (self.messages[at] for at in range(index + 1, end))
        return any(message.role == "user" and (message.text or message.attachments) for message in between)

    def append(self, message: Message) -> None:
        index = len(self.messages)
        for call in message.calls:
            self._callers[call.id] = (*self._callers.get(call.id, ()), index)
        callers = [self._callers[r.call_id][-1] if self._callers.get(r.call_id) else index for r in message.results]
        self.messages.append(message)
        if any(not result.name for result in message.results):
            message = self.messages[index] = self._with_result_names(message, callers)

        ties = {caller for caller in callers if caller != index}
        if message.role == "assistant" and index and self._is_bare_reasoning(self.messages[index - 1]):
            ties.add(index - 1)
        self.ties.append(tuple(sorted(ties)))
        for earlier in ties:
            self.followers[earlier] = (*self.followers.get(earlier, ()), index)

        if self._may_be_out_of_turn(index):
            self.pauses.append(index)
        if message.role == "user":
            self._user_turns.append(index)

        inherited = self._reasoning[-1] if index and not (message.role == "user" and message.has_authority) else None
        self._reasoning.append(index if has_reasoning(message) else inherited)
        self._totals.append(self._totals[-1] + message_tokens(message))
        self._digests.append(
            digest_of(
                self._digests[-1],
                message.role,
                message.text,
                *(part for call in message.calls for part in (call.id, call.name, call.arguments)),
                *(part for result in message.results for part in (result.call_id, result.text)),
                *(item.digest for item in message.attachments),
            )
        )

    def pop(self) -> None:
        """Forget the last message, because the host has rewound or edited it."""
        for call in self.messages.pop().calls:
            self._callers[call.id] = self._callers[call.id][:-1]
        for earlier in self.ties.pop():
            self.followers[earlier] = self.followers[earlier][:-1]
        for indexes in (self.pauses, self._user_turns):
            if indexes[-1:] == [len(self.messages)]:
                indexes.pop()
        self._reasoning.pop()
        self._totals.pop()
        self._digests.pop()

    def _may_be_out_of_turn(self, index: int) -> bool:
        message, turn = self.messages[index], self._user_turns[-1]
        if message.role == "user" and any(map(self.awaits_result, range(max(0, turn), index))):
            return True
        is_late = bool(self.ties[index]) and self.ties[index][0] < turn
        return is_late or any(result.origin == "pack" or result.text.startswith(MARK) for result in message.results)

    def _with_result_names(self, message: Message, callers: Sequence[int]) -> Message:
        names = {call.id: call.name for caller in set(callers) for call in self.messages[caller].calls}
        named = tuple(replace(result, name=result.name or names.get(result.call_id, "")) for result in message.results)
        return replace(message, results=named)

    @staticmethod
    def _is_bare_reasoning(message: Message) -> bool:
        return has_reasoning(message) and not message.text and not message.calls
