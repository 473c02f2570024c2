"""Chooses the text of each stated rule: its sentence, with whatever it needs to be understood."""

from collections.abc import Sequence

from ...text.layout import Segment
from .passages import Passage, qualifies
from .scope import read_scope
from .statements import read_statements
from .words import tokenize


def rule_runs(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Each run of sentences that makes up a rule, with any heading that gives them their meaning."""
    wanted = [passage.is_rule for passage in passages]
    for number in range(len(passages) - 1, 0, -1):
        before, passage = passages[number - 1], passages[number]
        if wanted[number] and (before.segment.text.endswith(";") or _introduces(before.segment, passage.segment)):
            wanted[number - 1] = True
    runs: list[list[Passage]] = []
    for number, passage in enumerate(passages):
        follows = number > 0 and wanted[number - 1]
        if follows and (
            passages[number - 1].segment.text.endswith(";")
            or (wanted[number] and _hangs_on(passages[number - 1], passage))
        ):
            wanted[number] = True
            runs[-1].append(passage)
        elif wanted[number]:
            runs.append([passage])
    return runs


def _introduces(before: Segment, part: Segment) -> bool:
    """Whether a rule cannot be understood without the text before it."""
    if before.governs is not None or before.text in (part.subject, *part.labels[:1]):
        return any(statement.leans_on_label for statement in read_statements(part)) or before.text.endswith(":")
    own = read_scope(tokenize(part.text))
    return bool(part.previous) and not own.objects and own.refers_back


def _hangs_on(before: Passage, passage: Passage) -> bool:
    part = passage.segment
    leans = any(statement.leans_on_label for statement in read_statements(part))
    return leans or before.answers or _introduces(before.segment, part) or (bool(part.previous) and qualifies(part))
