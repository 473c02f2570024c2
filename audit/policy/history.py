"""The conversation as the audit sees it, built one message at a time."""

from collections.abc import Sequence
from dataclasses import replace

from ...record.messages import Message
from .reader.timeline import Timeline
from .rules.notices import split_injected, unmarked_origin
from .rules.stated import StatedPolicy, StatedRule


class PolicyRecord:
    """What a conversation says about permissions, and who said it. The n-th message added has index n."""

    def __init__(self) -> None:
        # The rest of this package reads these two. They are no part of the public interface.
        self._stated = StatedPolicy()
        self._timeline = Timeline()
        self._count = 0

    def add(self, message: Message) -> None:
        """Take in the next message."""
        for part in _by_speaker(message):
            self._stated.add(part, self._count)
            self._timeline.add(part, self._count)
        self._count += 1

    def stated_rules(self) -> Sequence[StatedRule]:
        """Everything that the operator and the user said about permissions, in order."""
        return tuple(self._stated.rules)


def _by_speaker(message: Message) -> list[Message]:
    """A user-role message with what a harness evidently wrote marked as such, and apart from the user's own words."""
    if message.role != "user" or message.origin:
        return [message]
    if origin := unmarked_origin(message.text):
        return [replace(message, origin=origin)]
    own, injected = split_injected(message.text)
    notices = [Message("user", block, origin="notice") for block in injected]
    return [*notices, replace(message, text="\n\n".join(own))]
