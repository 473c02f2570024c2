"""Stops paying the summarizer's model for readings when it has shown that it cannot read."""

from collections.abc import Iterable

from ...record.events import Compacted

_WRONG_READINGS = 2
_SUMMARIES_SKIPPED = 4

RESTING = (
    "The rules alone judged this draft, because the summarizer's model has misread drafts of this conversation and "
    "passed none. Name a stronger model in `readers` under [audit]."
)


def is_resting(compactions: Iterable[Compacted]) -> bool:
    """Judged in one conversation, so that no user's text can take the reader from another.

    A call that failed says nothing of the model. It is tried again now and then, since it may have been replaced.
    """
    summaries = [summary for event in compactions for summary in (*event.interim, event.summary) if summary]
    outcomes = [reading.outcome for summary in summaries for reading in summary.readings]
    wrong = sum(outcome in ("malformed", "failed_test") for outcome in outcomes)
    was_just_tried = any(summary.readings for summary in summaries[-_SUMMARIES_SKIPPED:])
    return wrong >= _WRONG_READINGS and "trusted" not in outcomes and was_just_tried
