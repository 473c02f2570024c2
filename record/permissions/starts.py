"""The calls that the gate let start, and what came of them."""

from dataclasses import dataclass
from datetime import datetime

from ..messages import MARK, Message, ToolCall, ToolResult
from .events import GateDecided
from .ledger import resumed_id

PAUSED = f"{MARK} Paused:"
"""Opens the text that stands in for a result while a person is asked."""


@dataclass(slots=True, eq=False)
class Start:
    call: ToolCall
    time: datetime
    result: ToolResult | None = None


class Starts:
    def __init__(self) -> None:
        self.approved: list[Start] = []
        """Those that needed a person's approval or a grant."""
        self._by_id: dict[str, Start] = {}

    def of(self, call_id: str) -> Start | None:
        return self._by_id.get(call_id)

    def begin(self, decided: GateDecided, time: datetime) -> None:
        start = self._by_id[decided.call.id] = Start(decided.call, time)
        if decided.approved or decided.grant_id:
            self._by_id[resumed_id(decided.call.id)] = start
            self.approved.append(start)

    def see(self, message: Message) -> None:
        for call in message.calls:
            if (start := self.of(call.id)) and start.call.id == call.id:  # Some servers use an id again.
                del self._by_id[call.id]
        for result in message.results:
            start = self.of(result.call_id)
            # The pack's own word that the outcome is unknown gives way to a result that comes late.
            is_open = start and (start.result is None or start.result.origin == "pack")
            if start and is_open and not result.text.startswith(PAUSED):
                start.result = result
