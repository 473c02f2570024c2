"""Recognises text that has the user's role but not the user's voice, when the host has not marked it."""

from ....record.messages import Origin
from .vocabulary import phrasing

_OPENING = 300


def unmarked_origin(text: str) -> Origin | None:
    """Who evidently wrote a whole user-role message, if not the user."""
    opening = text[:_OPENING].lstrip()
    if phrasing("summary").match(opening):
        return "summary"
    return "notice" if phrasing("notice").match(opening) or phrasing("notice_footer").search(text[-_OPENING:]) else None


def split_injected(text: str) -> tuple[list[str], list[str]]:
    """The user's own parts of a message, and the tagged blocks that a harness put into it."""
    own, injected, position = [], [], 0
    while tag := phrasing("injected").search(text, position):
        closing = text.find(f"</{tag[1]}>", tag.end())
        if closing < 0 and text[position : tag.start()].strip():
            break  # The user mentions a tag.
        end = len(text) if closing < 0 else closing
        own.append(text[position : tag.start()])
        injected.append(text[tag.end() : end])
        position = end + len(tag[1]) + 3
    return [part for part in (*own, text[position:]) if part.strip()], injected
