"""Joins requests and replies that each repeat some of the history into one conversation."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..messages import Message
from ..text import digest_of


def history_digest(messages: Sequence[Message]) -> str:
    """Identifies what was said and returned up to the model's last reply."""
    history = messages[: _history_length(messages)]
    return digest_of(*(text for m in history for text in (m.text, *(result.text for result in m.results)) if text))


def _history_length(messages: Sequence[Message]) -> int:
    return max((at + 1 for at, message in enumerate(messages) if message.role == "assistant"), default=0)


class Retelling:
    """A text, call or result is known by its first telling, as compaction may shorten the later ones."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._ever: set[tuple[str, ...]] = set()
        self._this_turn: set[tuple[str, ...]] = set()
        self._failed: Collection[str] = ()

    def begin_turn(self, failed_calls: Collection[str]) -> None:
        self._this_turn, self._failed = set(), failed_calls

    def add_request(self, messages: Sequence[Message]) -> None:
        """Up to the model's last reply, a request is history. After it, even a second "yes" is new."""
        length, ever, this_turn = _history_length(messages), set(self._ever), set(self._this_turn)
        for at, message in enumerate(messages):
            is_history = at < length or message.role in ("system", "developer") or message.origin
            self._add(message, ever if is_history else this_turn)

    def add_reply(self, messages: Sequence[Message]) -> None:
        for message in messages:
            # Some servers number their calls anew in each reply.
            self._this_turn -= {("result", call.id) for call in message.calls}
            self._add(message, ())

    def end_turn(self, delivered: Sequence[Message]) -> None:
        """What an agent returned repeats its steps. Its last words stand last, even if a summarizer ran after them."""
        for message in delivered[:-1]:
            self._add(message, self._this_turn)
        for message in delivered[-1:]:
            is_last = [(m.role, m.text) for m in self.messages[-1:]] == [(message.role, message.text)]
            self._add(message, self._this_turn - (set() if is_last else {(message.role, message.text)}))

    def _add(self, message: Message, known: Collection[tuple[str, ...]]) -> None:
        said = (message.role, message.text)
        calls = [(("call", call.id, call.name), call) for call in message.calls]
        results = [(("result", result.call_id), result) for result in message.results]
        new = replace(
            message,
            text="" if said in known else message.text,
            calls=tuple(call for key, call in calls if key not in known),
            results=tuple(
                replace(result, is_error=result.is_error or result.call_id in self._failed)
                for key, result in results
                if key not in known
            ),
        )
        if new.text or new.calls or new.results:
            self.messages.append(new)
            for told in (self._ever, self._this_turn):
                told.update([said], dict(calls), dict(results))
