"""One conversation, for a terminal."""

from collections.abc import Container

from ...record.events import Entry, ModelCalled
from ..phrases import counted, labels_in_words, shortened
from .overview import alerts_of, tallies_of
from .screen import STYLES, Screen, marked_answer, marked_draft
from .story import Draft, ShownAnswer, Story, TimelineRow

_MAX_ALERTS = 5
_MAX_CHARACTERS = 400
_MAX_LINES = 8
# A longer timeline shows routine steps only at its ends.
_FIRST_STEPS, _LAST_STEPS = 20, 200
_INDENT = 8
_ROUTINE = ("user", "assistant", "tool", "call", "result", "gate")


def print_story(story: Story, *, full: bool) -> None:
    screen = Screen()
    _overview(screen, story)
    screen.line()
    screen.line(("Timeline", "bold"))
    skipped, threads = 0, story.has_threads
    for position, step in enumerate(story.steps):
        is_routine = step.who in _ROUTINE and step.tone in ("plain", "quiet")
        if is_routine and not full and _FIRST_STEPS <= position < len(story.steps) - _LAST_STEPS:
            skipped += 1
            continue
        if skipped:
            screen.hang(" " * _INDENT, (f"({counted(skipped, 'routine step')} not shown; --full shows all)", "dim"))
            skipped = 0
        _step(screen, step, full=full, threads=threads)


def print_steps(story: Story, sequences: Container[int], *, full: bool) -> None:
    """Only these events of the timeline."""
    screen, threads = Screen(), story.has_threads
    steps = [s for s in story.steps if s.sequence in sequences or (s.answer and s.answer.sequence in sequences)]
    for step in steps:
        _step(screen, step, full=full, threads=threads)
    if not steps:
        screen.line("No event of this conversation matches.")


def print_event(story: Story, entry: Entry) -> None:
    """One event, whole. A message or result is not wrapped, so that it can be searched."""
    screen = Screen()
    if isinstance(sizes := entry.event, ModelCalled):
        reported = "" if sizes.reported_tokens is None else f"; the service reported {sizes.reported_tokens:,}"
        screen.line(
            (f"#{entry.sequence} {entry.time:%Y-%m-%d %H:%M:%S %Z} model call", "bold"),
            f" About {sizes.sent_tokens:,} tokens sent, {sizes.stored_tokens:,} stored{reported}.",
        )
    for step in story.steps:
        if entry.sequence not in (step.sequence, step.answer and step.answer.sequence):
            continue
        screen.line((f"#{step.sequence} {step.time:%Y-%m-%d %H:%M:%S %Z} {step.who}", "bold"), f" {step.headline}")
        if step.text and not step.answer:
            screen.verbatim(step.text)
        _details(screen, step)


def _overview(screen: Screen, story: Story) -> None:
    screen.line((story.id, "bold"))
    period = f"{story.started:%Y-%m-%d %H:%M:%S} to {story.updated:%Y-%m-%d %H:%M:%S %Z}"
    if story.labels:
        screen.hang("", labels_in_words(story.labels))
    screen.hang("", (f"{period}, {counted(story.messages, 'message')}", "dim"))
    if story.requests:
        calls = counted(len(story.requests), "model call")
        sizes = f"about {story.sent_tokens:,} tokens sent; the whole history each time: {story.stored_tokens:,}"
        screen.hang("", (f"{calls}, {sizes}", "dim"))
    screen.line()
    alerts = alerts_of(story)
    for tally in tallies_of(story):
        screen.hang("", (f"{tally.count:,} {tally.label}", "bold"), f" ({tally.detail})")
        own = [alert for alert in alerts if alert.topic == tally.topic]
        for alert in own[:_MAX_ALERTS]:
            times = f" ({len(alert.places):,} times)" if len(alert.places) > 1 else ""
            lead = (f"  #{alert.places[0][0]} {alert.fate}: ", STYLES[alert.tone])
            screen.hang(lead, shortened(alert.subject, _MAX_CHARACTERS), (times, "dim"))
        if own[_MAX_ALERTS:]:
            screen.line((f"  and {len(own) - _MAX_ALERTS:,} more in the timeline", "dim"))
        if tally.hint:
            screen.hang("  ", (tally.hint, "dim"))


def _step(screen: Screen, step: TimelineRow, *, full: bool, threads: bool) -> None:
    style = STYLES[step.tone]
    thread = f"[{shortened(step.thread, 40)}] " if threads and step.thread else ""
    headline = step.headline if full else shortened(step.headline, _MAX_CHARACTERS)
    number = (f"#{step.sequence}".ljust(_INDENT - 1) + " ", "dim")
    screen.hang(number, (f"{step.who} ", f"bold {style}"), (thread, "dim"), (headline, style))
    if step.text and not step.answer:
        is_whole = full or step.who in ("compaction", "ledger")
        shown = step.text if is_whole else "\n".join(step.text[:_MAX_CHARACTERS].split("\n")[:_MAX_LINES])
        screen.quote(_INDENT, shown)
        if left_out := len(step.text) - len(shown):
            rest = f"({counted(left_out, 'more character')}: --event {step.sequence})"
            screen.hang(" " * _INDENT, (rest, "dim"))
    _details(screen, step)


def _details(screen: Screen, step: TimelineRow) -> None:
    if step.trace_id and step.tone != "quiet":
        screen.line(" " * _INDENT, (f"trace {step.trace_id}", "dim"))
    for link in step.links:
        screen.hang(" " * _INDENT, link.text)
    if step.answer:
        _answer(screen, step.answer)
    for draft in step.drafts:
        _draft(screen, draft)


def _answer(screen: Screen, answer: ShownAnswer) -> None:
    screen.quote(_INDENT, *marked_answer(answer))
    for number in answer.numbers:
        style = STYLES[answer.tone] if number.failed else "dim"
        results = f" ({', '.join(result.text for result in number.results)})" if number.results else ""
        screen.hang(" " * (_INDENT + 2), (f"{number.traced.text} <- {number.source}{results}", style))


def _draft(screen: Screen, draft: Draft) -> None:
    margin, deeper = " " * _INDENT, " " * (_INDENT + 2)
    screen.hang(margin, (f"Summary {draft.number}, draft. ", "bold"), draft.about)
    if draft.text:
        screen.quote(_INDENT, *marked_draft(draft))
    for finding in draft.findings:
        claim = finding.claim
        verdict = f"{finding.fate.capitalize()}, {claim.verdict} {claim.kind}: "
        screen.hang(margin, (verdict, STYLES[finding.tone]), claim.text)
        if claim.reason:
            screen.hang(deeper, claim.reason)
        for quote in finding.evidence:
            screen.hang(deeper, (f"{quote.source.text}: {quote.text}", "dim"))
        if first := finding.first_said:
            screen.hang(deeper, (f"first said by the {first.source.text}: {first.text}", "dim"))
        for vote in claim.votes:
            screen.hang(deeper, (f"reader {vote.reader}: {vote.verdict} {vote.quote} {vote.note}", "dim"))
    for remark in draft.remarks:
        screen.hang(margin, (remark, "yellow"))
    passed_on = {"interim": "Passed on", "not enforced": "Would have been delivered"}.get(draft.kind, "Delivered")
    for title, text in ((passed_on, draft.delivered), ("User's words and work log", draft.notes)):
        if text:
            screen.hang(margin, (title, "bold"))
            screen.quote(_INDENT, text)
