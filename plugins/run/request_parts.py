"""Splits a request into history and the rest, and puts a view of the history back among the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Generic

from ...compaction.tokens import message_tokens, text_tokens, tool_tokens
from ...record.events import ViewEntry
from ...record.messages import Message
from ...record.permissions.ledger import LedgerState
from ..permissions import prompt
from .host import Codec, Native, Request

_OPERATOR = ("system", "developer")


class RequestParts(Generic[Native]):
    """Leading system messages and injected ones may differ from call to call, so they do not count as history."""

    def __init__(self, request: Request[Native], codec: Codec[Native]) -> None:
        self.request = request
        self._codec = codec
        natives, outside = request.messages, set(request.injected)
        for position, native in enumerate(natives):
            # A predecessor's notes are history, in whichever role they come.
            if position not in outside and ((first := codec.read(native)).role not in _OPERATOR or first.origin):
                break
            outside.add(position)
        self.history = [native for at, native in enumerate(natives) if at not in outside] if outside else natives
        self._fixed: list[tuple[int, Native, Message]] = []
        """Each with the number of history messages before it."""
        for count, position in enumerate(sorted(outside)):
            message = codec.read(natives[position])
            if message.role not in _OPERATOR and message.origin is None:
                message = replace(message, origin="notice")
            self._fixed.append((position - count, natives[position], message))

    @cached_property
    def fixed_messages(self) -> list[Message]:
        instructions = [Message("system", self.request.instructions)] if self.request.instructions else []
        return [*instructions, *(message for _, _, message in self._fixed)]

    @cached_property
    def operator_text(self) -> str:
        return "\n\n".join(message.text for message in self.fixed_messages if message.has_authority)

    @cached_property
    def fixed_tokens(self) -> int:
        return sum(map(message_tokens, self.fixed_messages)) + tool_tokens(self.request.tools)

    def note(self, ledger: LedgerState, *, clear: bool) -> tuple[str, int]:
        """The pack's system message, and the tokens that it and the clear sentence add."""
        said = prompt.clarified(self.operator_text) if clear else ""
        note = prompt.ledger_note(ledger, add_clear_sentence=clear and prompt.CLEAR_SENTENCE not in said)
        growth = text_tokens(said) - text_tokens(self.operator_text) if clear else 0
        return note, growth + (message_tokens(Message("system", note)) if note else 0)

    def assemble(
        self, entries: Sequence[ViewEntry | int], note: str, closing: Sequence[Message], *, clear: bool
    ) -> tuple[list[Native], str]:
        """The messages and the instructions to send."""
        codec = self._codec
        waiting: list[tuple[int, Native | None]] = [
            (anchor, self._clarified(native, message) if clear else native) for anchor, native, message in self._fixed
        ]
        if note:
            leading = next(
                (at for at, (anchor, _, m) in enumerate(self._fixed) if anchor or m.role not in _OPERATOR), len(waiting)
            )
            waiting.insert(leading, (0, codec.write(Message("system", note, origin="pack"))))

        sent: list[Native | None] = []
        for entry in entries:
            index = entry if isinstance(entry, int) else entry.index
            while waiting and waiting[0][0] <= index:
                sent.append(waiting.pop(0)[1])
            if isinstance(entry, int) or entry.message is None:
                sent.append(self.history[index])
            elif entry.kind == "note":
                sent.append(codec.write(entry.message))
            else:
                sent.append(codec.edit(self.history[index], entry.message))
        sent += [*(native for _, native in waiting), *map(codec.write, closing)]
        instructions = prompt.clarified(self.request.instructions) if clear else self.request.instructions
        return [native for native in sent if native is not None], instructions

    def _clarified(self, native: Native, message: Message) -> Native | None:
        text = prompt.clarified(message.text) if message.has_authority else message.text
        return native if text == message.text else self._codec.edit(native, replace(message, text=text))
