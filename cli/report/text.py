"""The report for a terminal, and as JSON."""

import json
from dataclasses import asdict

from ..phrases import counted, labels_in_words, shortened
from ..show.screen import Screen
from .replay import Replayed
from .totals import Totals
from .wording import figures_of, replay_lines, token_lines, trouble_of


def print_report(totals: Totals, replay: Replayed | None) -> None:
    screen = Screen()
    screen.hang("", (counted(totals.conversations, "conversation"), "bold"), f" ({totals.selection})")
    for figure in figures_of(totals):
        screen.line()
        screen.hang("", (f"{figure.title}: {figure.count:,}", "bold"), f" ({figure.detail})")
        for cause, count in figure.causes:
            screen.hang(f"{count:>8,}  ", shortened(cause, 300))
    sections = {
        "What would help": [suggestion.in_words() for suggestion in totals.suggestions],
        "Under the other settings": replay_lines(replay) if replay else [],
        "Tokens": token_lines(totals),
    }
    for title, lines in sections.items():
        if lines:
            screen.line()
            screen.line((title, "bold"))
        for line in lines:
            screen.hang("  ", line)
    if totals.worst:
        screen.line()
        screen.line(("Worst conversations", "bold"), (" (to read one: onrecord show CONVERSATION)", "dim"))
    for each in totals.worst:
        screen.line(
            f"  {each.id}  ", (trouble_of(each), "yellow"), (f"  {labels_in_words(each.labels)}".rstrip(), "dim")
        )


def print_json(totals: Totals, replay: Replayed | None) -> None:
    report = {
        "selection": totals.selection,
        "conversations": totals.conversations,
        "counts": {outcome: asdict(count) for outcome, count in totals.counts.items()},
        "tokens": asdict(totals.tokens),
        "causes": {
            outcome: [{"cause": cause, "count": count} for cause, count in causes]
            for outcome, causes in totals.causes.items()
        },
        "suggestions": [*map(asdict, totals.suggestions)],
        "worst": [{"conversation": each.id, "labels": each.labels, "counts": each.counts} for each in totals.worst],
        "by_hour": dict(sorted(totals.by_hour.items())),
        "replay": replay and asdict(replay),
    }
    print(json.dumps(report))
