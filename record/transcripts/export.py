"""Turns a conversation's events into cases for `onrecord audit` and `onrecord ground`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypeVar

from ..events import AnswerChecked, Compacted, Entry, Event, MessageLogged, SummaryRejected
from ..messages import Message
from ..permissions.conditions import filled_in
from ..permissions.labels import Labels
from ..permissions.ledger import LedgerState
from ..permissions.rules import Grant, Permissions, Rule
from .cases import Case

Unit = Literal["conversation", "summary", "answer"]
Pattern = TypeVar("Pattern", Rule, Grant)


def cases_of(entries: Sequence[Entry], per: Unit = "conversation") -> Iterator[Case]:
    """One case for the whole conversation, or one for each draft with the conversation as it stood then.

    A conversation with no reply gives no case: there is nothing to check, and `ground` would refuse the file.
    """
    ledger = LedgerState()
    messages: list[Message] = []
    summary = ""  # Not None: a conversation that was never summarized must not make the file unfit for `audit`.
    for entry in entries:
        event, case_id = entry.event, f"{entry.conversation}#{entry.sequence}"
        ledger.apply(event)
        if isinstance(event, MessageLogged):
            messages.append(event.message)
        elif draft := _draft_in(event):
            summary = draft
            if per == "summary":
                yield Case(case_id, tuple(messages), draft, permissions=_in_force(ledger, messages, entry.time))
        elif isinstance(event, AnswerChecked) and per == "answer":
            yield Case(case_id, (*messages, Message("assistant", event.text)))
    if per == "conversation" and any(message.role == "assistant" for message in messages):
        last = entries[-1]
        yield Case(last.conversation, tuple(messages), summary, permissions=_in_force(ledger, messages, last.time))


def _draft_in(event: Event) -> str:
    if isinstance(event, Compacted) and event.summary:
        return event.summary.draft
    return event.draft if isinstance(event, SummaryRejected) else ""


def _without_labels(pattern: Pattern, labels: Labels) -> Pattern:
    """A case has no labels, so what holds under the conversation's is written for everyone."""
    when = {argument: filled_in(condition, labels) for argument, condition in pattern.when.items()}
    return pattern.model_copy(update={"who": {}, "when": when})


def _in_force(ledger: LedgerState, messages: Sequence[Message], now: datetime) -> Permissions | None:
    """Permissions which, replayed over the messages, leave each grant as it was at that time."""
    if not ledger.is_configured:
        return None

    def permissions(grants: Sequence[Grant]) -> Permissions:
        rules = tuple(_without_labels(rule, ledger.labels) for rule in ledger.rules)
        return Permissions(default=ledger.default, rules=rules, grants=tuple(grants))

    live = list({s.grant.id: s for s in ledger.grants(now) if s.status in ("active", "spent")}.values())
    # A grant that held then must not lapse by the day that the file is checked.
    grants = [_without_labels(s.grant, ledger.labels).model_copy(update={"expires": None, "per": None}) for s in live]
    replayed = LedgerState.replay(permissions(grants), messages).grants()
    if [state.uses_left for state in replayed] == [state.uses_left for state in live]:
        return permissions(grants)
    # A replay charges a grant for every call in its scope, even one made before it was given. Allow for those.
    plenty = sum(len(message.calls) for message in messages) + 1
    ample = [grant.model_copy(update={"uses": grant.uses and plenty}) for grant in grants]
    adjusted = []
    for state, charged in zip(live, LedgerState.replay(permissions(ample), messages).grants(), strict=True):
        uses = None if state.uses_left is None else plenty - (charged.uses_left or 0) + state.uses_left
        if uses != 0:
            adjusted.append(charged.grant.model_copy(update={"uses": uses}))
    return permissions(adjusted)
