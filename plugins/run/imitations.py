"""Paragraphs in which a model poses as the pack. A small model that writes one copies it in every later reply."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...record.messages import MARK, Message

ADVICE = (
    f"The model wrote a note that opens with {MARK}, as only the pack's should. The grounding modes retry and block "
    'take such notes out of a reply. note_role = "system" under [compaction] gives it fewer to copy.'
)

_IMITATION = re.compile(rf"^[ \t]*{re.escape(MARK)}.*(?:\n[ \t\r]*+\S.*)*\s*", re.MULTILINE)


def imitates(text: str) -> bool:
    return MARK in text and bool(_IMITATION.search(text))


def without_imitations(reply: Sequence[Message]) -> Sequence[Message]:
    """A reply that holds nothing else stays as it is, since it may be passing on what the pack said."""
    plain = [replace(m, text=_IMITATION.sub("", m.text).strip()) if imitates(m.text) else m for m in reply]
    return plain if any(message.text or message.calls for message in plain) else reply
