"""The numbers that a conversation's tool results and prompts hold."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ...record.messages import Message

NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3}){0,9}(?:\.\d{1,30})?")


class EvidenceIndex:
    """Evidence for numbers, fed one message at a time in conversation order."""

    def __init__(
        self,
        *,
        untrusted_tools: Sequence[str] = (),
        calculators: Sequence[str] = ("calculate",),
        locale: str | None = None,
    ) -> None:
        self.tools: dict[Decimal, str] = {}
        self.prompts: set[Decimal] = set()

    def add(self, message: Message) -> None:
        if message.origin is not None:
            return
        if message.has_authority:
            self.prompts.update(Decimal(found.replace(",", "")) for found in NUMBER.findall(message.text))
        for result in message.results:
            if result.origin is None:
                for found in NUMBER.findall(result.text):
                    self.tools[Decimal(found.replace(",", ""))] = result.call_id
