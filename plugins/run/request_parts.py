"""Splits a request into history and the rest, and puts a view of the history back among the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic

from boltons.cacheutils import cachedproperty

from ...compaction.tokens import message_tokens, tool_tokens
from ...record.events import ViewEntry
from ...record.messages import MARK, Message
from ...record.permissions.ledger import LedgerState
from ...record.permissions.starts import Start
from ...record.text import text_tokens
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
            if position in request.injected:
                message = message.as_injected(is_context=position not in request.own_notes)
            self._fixed.append((position - count, natives[position], message))

    def read(self, at: int) -> Message:
        """The message at this place in the history."""
        message, control = self._codec.read(self.history[at]), self.request.control
        is_quotation = control and control.quotes_itself and at == len(self.history) - 1 and message.role == "user"
        return replace(message, origin="agent") if is_quotation else message

    @cachedproperty
    def fixed_messages(self) -> list[Message]:
        whole, provided = self.request.instructions, self.request.provided
        own = whole.removesuffix(provided).removesuffix("\n") if provided else whole
        instructions = (Message("system", own), Message("system", provided, is_context=True))
        return [*(message for message in instructions if message.text), *(message for _, _, message in self._fixed)]

    @cachedproperty
    def operator_text(self) -> str:
        return "\n\n".join(message.text for message in self.fixed_messages if message.has_authority)

    @cachedproperty
    def fixed_tokens(self) -> int:
        return sum(map(message_tokens, self.fixed_messages)) + tool_tokens(self.request.tools)

    def note(self, ledger: LedgerState, unseen: Sequence[Start], *, clear: bool) -> tuple[str, int]:
        """What the pack adds to the instructions, and the tokens that this and the clear sentence take."""
        said = prompt.clarified(self.operator_text) if clear else ""
        note = prompt.ledger_note(ledger, unseen, add_clear_sentence=clear and prompt.CLEAR_SENTENCE not in said)
        growth = text_tokens(said) - text_tokens(self.operator_text) if clear else 0
        return note, growth + (message_tokens(Message("system", note)) if note else 0)

    def assemble(
        self,
        entries: Sequence[ViewEntry | int],
        history: Sequence[Message],
        note: str,
        closing: Sequence[Message],
        *,
        clear: bool,
    ) -> tuple[list[Native], list[str]]:
        """The messages to send, and the instructions in parts.

        Whatever the pack says in the system role joins the host's, a handoff's notes too. Providers refuse a second
        system message, drop it, or send it as the user's.
        """
        shown = [history[e] if isinstance(e, int) else e.message or history[e.index] for e in entries]
        ours = {at: m.text for at, m in enumerate(shown) if m.role == "system" and _is_ours(m)}
        instructions, waiting = self._lead("\n\n".join(filter(None, (note, *ours.values()))), clear=clear)
        sent: list[Native | None] = []
        for at, entry in enumerate(entries):
            index = entry if isinstance(entry, int) else entry.index
            while waiting and waiting[0][0] <= index:
                sent.append(waiting.pop(0)[1])
            if at in ours:
                continue
            if isinstance(entry, int) or entry.message is None:
                sent.append(self.history[index])
            elif entry.kind == "edited":
                sent.append(self._codec.edit(self.history[index], entry.message))
            else:
                sent.append(self._codec.write(entry.message))
        sent += [*(native for _, native in waiting), *map(self._codec.write, closing)]
        return [native for native in sent if native is not None], instructions

    def _lead(self, added: str, *, clear: bool) -> tuple[list[str], list[tuple[int, Native | None]]]:
        """The instructions and the messages that are not history, with `added` after the host's own system text."""
        given = self.request.instruction_blocks or [self.request.instructions]
        instructions = [prompt.clarified(text) if clear else text for text in given]
        texts = [prompt.clarified(m.text) if clear and m.has_authority else m.text for _, _, m in self._fixed]
        opens_with_system = self._fixed and self._fixed[0][0] == 0 and self._fixed[0][2].role in _OPERATOR
        own: list[tuple[int, Native | None]] = []
        if added and self.request.instructions:
            instructions.append(added)
        elif added and opens_with_system:
            texts[0] += f"\n\n{added}"
        elif added:
            own = [(0, self._codec.write(Message("system", added, origin="pack")))]
        return instructions, own + [
            (anchor, native if text == message.text else self._codec.edit(native, replace(message, text=text)))
            for (anchor, native, message), text in zip(self._fixed, texts, strict=True)
        ]


def _is_ours(message: Message) -> bool:
    return message.origin is not None and (not message.text or message.text.startswith(MARK))
