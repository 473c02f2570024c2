"""Marks a user's directive as unsettled when a later remark may reverse it in words that the grammar cannot read.

An unsettled directive neither supports nor contradicts a claim, and the remark is kept in view beside it.
"""

from collections.abc import Sequence

from ....record.findings import Citation
from .classifier import odds_of
from .directives import Directive
from .passages import Passage
from .scope import Scope
from .stance import shows
from .statements import topic
from .vocabulary import phrasing
from .words import tokenize


def note_reversals(passage: Passage, index: int, recent: Sequence[Directive], previous: int) -> None:
    """`index` is that of the user's message, and `previous` that of the last message with authority before it."""
    text = passage.segment.text
    if text.endswith("?"):
        return
    remark, corrects = Citation("user", text, index), phrasing("corrects").search(text)
    earlier = [d for d in recent if d.citation.source == "user" and d.citation.message != index]
    if passage.is_rule and passage.directives:  # "Hang on, don't" need not name the yes that it takes back.
        if corrects and index == previous + 1 and not any(d.permits for d in passage.directives):
            for reply in (d for d in earlier if d.citation.message == previous and d.question):
                reply.unsettled_by = remark
        return
    is_unread_rule = passage.is_rule
    if phrasing("lifts").search(text) and shows("lifts", tokenize(text)):
        passage.is_rule |= note_lift(topic(text), remark, recent)
    may_reverse = is_unread_rule or corrects or phrasing("reverses").search(text)
    for directive in (d for d in earlier if may_reverse or (d.scope.condition and not d.permits)):
        said, scope = topic(text), directive.scope
        shared = scope.everything & said.everything
        is_named = scope.names & said.names or len(shared) >= min(2, len(scope.terms) or 1)
        is_opposed = is_unread_rule and shared & scope.terms and odds_of(text).contradicts(permits=directive.permits)
        is_just_said = directive.citation.message == previous and (said.refers_back or index == previous + 1)
        # "Not until the prices are agreed" may end with "The prices are agreed."
        is_met = not directive.permits and len(shared & scope.condition) >= max(2, len(scope.condition) - 1)
        if (may_reverse and is_named) or is_opposed or is_met or (corrects and (is_just_said or shared & scope.verbs)):
            directive.unsettled_by = remark
            passage.is_rule = True


def note_lift(lift: Scope, citation: Citation, recent: Sequence[Directive]) -> bool:
    """A lift that names none of the user's restrictions may mean either of the latest. True if there were any."""
    earlier = [d for d in recent if not d.permits and d.citation.message != citation.message]
    if citation.source != "user" or any(d.scope.terms & lift.everything for d in earlier):
        return False
    latest = [d for d in earlier if d.citation.source == "user"][-2:]
    for directive in latest:
        directive.unsettled_by = citation
    return bool(latest)
