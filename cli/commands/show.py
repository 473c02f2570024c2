"""`onrecord show`: the conversations in the record, and one of them in the terminal or as a page."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import RecordOption, SettingsOption, not_on_record, open_store


def show(
    conversation: Annotated[str | None, typer.Argument(help="The conversation to show. Default: list them.")] = None,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write a self-contained page instead.")
    ] = None,
    event: Annotated[
        int | None, typer.Option("--event", metavar="N", min=1, help="Print only this event, whole.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Shorten no text and leave no step out.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """List the conversations on record, or show what happened in one.

    It shows what the agent was told, who allowed each call, and where each number came from.
    """
    from ...record.errors import InputError
    from ..show import report
    from ..show.reading import story_of
    from ..show.screen import Screen

    if conversation is None and (html or event or full):
        raise InputError("Name the conversation to show. `onrecord show` alone lists them.")
    if html and event:
        raise InputError("--event prints to the terminal, and a page holds every event. Give one of the two options.")
    with open_store(record, settings) as store:
        if conversation is None:
            report.print_conversations(store.conversations(), store.location)
            return
        if not (entries := store.read(conversation)):
            # People type the start of a long session id, which is too unlike the whole to count as a near miss.
            begun = [info.id for info in store.conversations() if info.id.startswith(conversation)]
            if begun:
                raise InputError(f"The record has no conversation {conversation!r}. Did you mean {begun[-1]!r}?")
            raise not_on_record(store, [conversation])
    if event and event > len(entries):
        raise InputError(f"There is no event {event}. The last one in this conversation is {len(entries)}.")

    story = story_of(entries)
    if html:
        from ..show.page import write_page

        write_page(story, html, full=full)
        Screen().line(f"Wrote {html}. It holds the conversation's text, so share it with care.")
    elif event:
        report.print_event(story, entries[event - 1])
    else:
        report.print_story(story, full=full)
