"""The rules that a view must carry once the messages that state them are left out."""

from collections.abc import Container, Sequence

from ..audit.policy import StatedRule
from . import notes
from .tokens import text_tokens


class PinnedRules:
    """Renders the rules note. With `max_tokens`, the oldest rules give way and the note says so."""

    def __init__(self, stated: Sequence[StatedRule] = (), max_tokens: int | None = None) -> None:
        self._stated = stated
        self._max_tokens = max_tokens

    def note(self, shown: Container[int], last_hidden: int) -> tuple[str, int]:
        """The note for a view that shows these messages, and how many rules it leaves out."""

        def places(rule: StatedRule) -> tuple[int, ...]:
            return (rule.index,) if rule.question_index is None else (rule.question_index, rule.index)

        # Rules that are still shown are quoted too, or the note would misstate which came last.
        due = [rule for rule in self._stated if places(rule)[0] <= last_hidden]
        if all(index in shown for rule in due for index in places(rule)):
            return "", 0
        newest_first = list(dict.fromkeys(notes.rule_line(rule) for rule in reversed(due)))
        kept = len(newest_first) if self._max_tokens is None else self._count_within(newest_first, self._max_tokens)
        left_out = len(newest_first) - kept
        return notes.rules_note(newest_first[:kept][::-1], left_out), left_out

    @staticmethod
    def _count_within(lines: Sequence[str], tokens: int) -> int:
        for count, line in enumerate(lines):
            tokens -= text_tokens(line)
            if tokens < 0:
                return count
        return len(lines)
