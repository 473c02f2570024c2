"""The report's figures in the words and order that the terminal and the page share."""

from dataclasses import dataclass

from ..incidents import Outcome
from ..phrases import counted
from .replay import Replayed
from .totals import Totals, Troubled

TITLES: dict[Outcome, str] = {
    "held": "Answers held",
    "flagged": "Answers sent with untraced numbers",
    "cut": "Summaries cut",
    "denied": "Calls denied",
    "asked": "Calls put to a person",
    "fallback": "Compactions that fell back",
}
_ANSWERS: tuple[Outcome, ...] = ("passed", "held", "flagged")
_CALLS: tuple[Outcome, ...] = ("allowed", "asked", "denied")
_AMONG: dict[Outcome, tuple[tuple[Outcome, ...], str, str]] = {
    "held": (_ANSWERS, "answer with numbers", "answers with numbers"),
    "flagged": (_ANSWERS, "answer with numbers", "answers with numbers"),
    "cut": (("kept", "cut"), "summary", "summaries"),
    "denied": (_CALLS, "decision", "decisions"),
    "asked": (_CALLS, "decision", "decisions"),
    "fallback": (("compacted",), "compaction", "compactions"),
}


@dataclass(frozen=True)
class Figure:
    outcome: Outcome
    title: str
    count: int
    detail: str
    causes: list[tuple[str, int]]


def figures_of(totals: Totals) -> list[Figure]:
    """The four main ones, and the others if they are not zero."""
    figures = []
    for outcome, title in TITLES.items():
        count, (among, *nouns) = totals.counts[outcome], _AMONG[outcome]
        whole = totals.sum_of(*among)
        details = [f"{count.total / whole:.1%} of {counted(whole, *nouns)}" if whole else f"no {nouns[1]}"]
        details += [f"{count.watched:,} only watched, not enforced"] if count.watched else []
        if outcome == "held" and (blocked := totals.counts["blocked"].total):
            details.append(f"{blocked:,} blocked outright")
        if outcome == "asked" and totals.sum_of("approved", "rejected"):
            details.append(f"{totals.sum_of('approved'):,} approved, {totals.sum_of('rejected'):,} rejected")
        if count.total or outcome not in ("flagged", "fallback"):
            figures.append(Figure(outcome, title, count.total, "; ".join(details), totals.causes.get(outcome, [])))
    return figures


def token_lines(totals: Totals) -> list[str]:
    tokens = totals.tokens
    watched = f", and would have saved about {tokens.saved.watched:,} more" if tokens.saved.watched else ""
    return [
        f"About {tokens.sent:,} were sent in {counted(tokens.model_calls, 'model call')}.",
        f"Compaction saved about {tokens.saved.enforced:,}{watched}.",
        f"Summarizing took {tokens.summarizing:,}, and reading summaries {tokens.reading:,}.",
    ]


def replay_lines(replay: Replayed) -> list[str]:
    lines = [f"{change.in_words()} See {', '.join(change.examples)}." for change in replay.changes]
    over = replay.requests_over_budget
    return [
        f"Judged again: {counted(replay.answers, 'answer')} and {counted(replay.calls, 'call')}.",
        *(lines or ["No verdict would change."]),
        *([f"{counted(over, 'request')} would be over max_tokens, and be compacted."] if over else []),
    ]


def trouble_of(conversation: Troubled) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in conversation.counts.items())
