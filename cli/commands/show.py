"""`onrecord show`: finds conversations in the record, and shows one in the terminal or as a page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import LabelOption, RecordOption, SettingsOption, SinceOption, UntilOption, not_on_record, open_store

if TYPE_CHECKING:
    from ...record.events import Entry
    from ...record.store import Store

# Spelled out, since importing `incidents` would slow `--help`.
_OUTCOMES = "held, blocked, flagged, passed, cut, kept, compacted, fallback, denied, asked, allowed, approved, rejected"


def show(
    conversation: Annotated[str | None, typer.Argument(help="The conversation to show. Default: list them.")] = None,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write a self-contained page instead.")
    ] = None,
    event: Annotated[
        int | None, typer.Option("--event", metavar="N", min=1, help="Print only this event, whole.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Shorten no text and leave no step out.")] = False,
    since: SinceOption = None,
    until: UntilOption = None,
    label: LabelOption = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only calls of this tool, or of a glob.")] = None,
    outcome: Annotated[list[str] | None, typer.Option(metavar="WORD", help=f"Only these: {_OUTCOMES}.")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Only what holds this text, in any case.")] = None,
    trace: Annotated[str | None, typer.Option(metavar="ID", help="Only the decisions made in this trace.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each conversation or event.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """List or find the conversations on record, or show what happened in one.

    It shows what the agent was told, who allowed each call, and where each number came from.
    """
    from ...record.errors import InputError
    from ...telemetry.fetch.sources import trace_id_in
    from ..selection import Selection
    from ..show import listing, matching, report
    from ..show.reading import story_of
    from ..show.screen import Screen

    filters = matching.Criteria(tool, outcome or (), search, trace and trace_id_in(trace))
    is_filtered = filters != matching.Criteria() or bool(since or until or label)
    if conversation is None and (html or event or full):
        raise InputError("Name the conversation to show. `onrecord show` alone lists them.")
    if html and event:
        raise InputError("--event prints to the terminal, and a page holds every event. Give one of the two options.")
    if html and (as_json or is_filtered):
        raise InputError("A page holds the whole conversation, so --html takes no filter and no --json.")
    with open_store(record, settings) as store:
        if conversation is None:
            selection = Selection.of(store, since, until, label)
            listing.print_conversations(selection, matching.matches(selection, filters), is_filtered, as_json=as_json)
            return
        entries = chosen = _entries_of(store, conversation)
        if is_filtered:
            selection = Selection.of(store, since, until, label).only(conversation)
            chosen = matching.chosen(entries, selection, filters)
    if event and event > len(entries):
        raise InputError(f"There is no event {event}. The last one in this conversation is {len(entries)}.")

    if as_json:
        listing.print_entries([entries[event - 1]] if event else chosen)
    elif html:
        from ..show.page import write_page

        write_page(story_of(entries), html, full=full)
        Screen().line(f"Wrote {html}. It holds the conversation's text, so share it with care.")
    elif event:
        report.print_event(story_of(entries), entries[event - 1])
    elif is_filtered:
        report.print_steps(story_of(entries), {entry.sequence for entry in chosen}, full=full)
    else:
        report.print_story(story_of(entries), full=full)


def _entries_of(store: "Store", conversation: str) -> list["Entry"]:
    from ...record.errors import InputError

    if entries := store.read(conversation):
        return entries
    # People type the start of a long session id, which is too unlike the whole to count as a near miss.
    if begun := [info.id for info in store.conversations() if info.id.startswith(conversation)]:
        raise InputError(f"The record has no conversation {conversation!r}. Did you mean {begun[-1]!r}?")
    raise not_on_record(store, [conversation])
