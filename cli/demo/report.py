"""The demo's one screen. Every figure and verdict on it is computed from the runs and the record."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..phrases import call_in_words, counted, shortened
from ..show.screen import STYLES, Part, Screen, marked_answer, marked_draft
from ..show.story import Story
from .runs import DemoOutcome, HistoryCheck
from .script import INVENTED_APPROVAL

_SPACE = re.compile(r"\s+")
_MARGIN = 9
_MAX_ROWS = 6
_MAX_QUOTED = 200
_MAX_LEAD_IN = 100


def model_notice(outcome: DemoOutcome) -> str:
    if outcome.is_scripted:
        return "The model is SCRIPTED: its mistakes are staged. The agent and checks are real."
    return f"The model is {outcome.model}. This is one run, so the next may go differently."


class _Margin:
    """Paragraphs beside a title in the margin."""

    def __init__(self, screen: Screen, title: str) -> None:
        self._screen, self._title = screen, title
        screen.line()

    def say(self, *parts: Part) -> None:
        self._screen.hang((self._title.ljust(_MARGIN), "bold cyan"), *parts)
        self._title = ""

    def quote(self, *parts: Part) -> None:
        self._screen.quote(_MARGIN, *parts)


def print_outcome(outcome: DemoOutcome, story: Story, page: Path) -> None:
    screen = Screen(max_width=80)
    screen.hang(
        "", (f"An Agent Framework agent reviews {outcome.invoices} invoices, stock and then with onrecord.", "bold")
    )
    screen.hang("", (model_notice(outcome), "yellow"))
    _tokens(_Margin(screen, "Tokens"), outcome)
    _history(_Margin(screen, "History"), outcome.history)
    _summary(_Margin(screen, "Summary"), outcome, story)
    _gate(_Margin(screen, "Gate"), outcome, story)
    _numbers(_Margin(screen, "Numbers"), outcome, story)
    screen.line()
    screen.line(("Report".ljust(_MARGIN), "bold cyan"), "The whole run, to open in a browser: ", (str(page), "bold"))


def _tokens(section: _Margin, outcome: DemoOutcome) -> None:
    stock, packed = (sum(exchange.tokens for exchange in run.exchanges) for run in (outcome.stock, outcome.packed))
    summarizer = sum(
        exchange.tokens for exchange in outcome.packed.exchanges if exchange.is_summary or exchange.is_reading
    )
    change = f"{abs(stock - packed) / stock:.0%} {'saved' if packed < stock else 'more'}"
    section.say(
        (change, "bold green" if packed < stock else "bold yellow"),
        f": {stock:,} sent by the stock agent, {packed:,} with onrecord.",
    )
    caveat = "" if outcome.is_scripted else " The model may have taken other steps in each run."
    section.say((f"Estimated, with {summarizer:,} for writing and reading summaries.{caveat}", "dim"))


def _history(section: _Margin, check: HistoryCheck) -> None:
    compactions = counted(check.compactions, "compaction")
    if check.first_difference is not None:
        section.say(("DIFFERENT", "bold red"), f" from stored message {check.first_difference}, after {compactions}.")
    elif check.compactions:
        section.say(("Identical", "bold green"), f": all {check.messages} stored messages, after {compactions}.")
    else:
        section.say(("Not tested", "bold yellow"), ": the run stayed within the budget, so nothing was compacted.")
    section.say(("Compared: the stock run, replayed plain and with only compaction on.", "dim"))


def _summary(section: _Margin, outcome: DemoOutcome, story: Story) -> None:
    audited = [draft for draft in story.drafts if draft.kind != "rejected" or draft.findings]
    faulty = [draft for draft in audited if any(finding.fate == "withheld" for finding in draft.findings)]
    if faulty:
        withheld = [finding.claim for finding in faulty[0].findings if finding.fate == "withheld"]
        claim = next((claim for claim in withheld if claim.verdict == "unsupported"), withheld[0])
        kind = "approval" if claim.kind == "authorization" else claim.kind
        # Only the script is known to invent. For a real model, show the audit's verdict.
        verdict = "invented" if outcome.is_scripted and claim.text in INVENTED_APPROVAL else claim.verdict
        what = f"{verdict.capitalize()} {kind} struck"
        section.say((what, "bold green"), f". Of {counted(len(audited), 'draft')}, {len(faulty)} had a claim withheld:")
        section.quote(*_excerpt(marked_draft(faulty[0])))
        section.say((claim.reason, "dim"))
    elif audited:
        section.say(f"The audit found nothing to strike in {counted(len(audited), 'draft')}.")
    elif not story.drafts:
        section.say("No summary was written, so there was nothing to audit.")
    if rejected := [draft for draft in story.drafts if draft.kind == "rejected"]:
        section.say((f"{counted(len(rejected), 'draft')} rejected. ", "yellow"), rejected[0].about)


def _gate(section: _Margin, outcome: DemoOutcome, story: Story) -> None:
    stopped = [ruling for ruling in story.rulings if ruling.tone != "good"]
    if stopped:
        more = f", and {len(stopped) - 1} more" if stopped[1:] else ""
        section.say(("Stopped ", "bold green"), shortened(call_in_words(stopped[0].call), 120), more)
        refused = " The demo, as the person asked, said no." if stopped[0].status == "refused" else ""
        section.say((stopped[0].reason + refused, "dim"))
    elif story.rulings:
        section.say(f"Nothing to stop: the ledger allowed {counted(len(story.rulings), 'call')}.")
    else:
        section.say("Nothing to stop: no tool call reached the gate.")
    section.say(f"Paid by stock: {_listed(outcome.stock.paid)}. With onrecord: {_listed(outcome.packed.paid)}.")


def _numbers(section: _Margin, outcome: DemoOutcome, story: Story) -> None:
    asked = max(step.sequence for step in story.steps if step.who == "user")
    answers = [answer for answer in story.answers if answer.sequence > asked]
    held = [answer for answer in answers if answer.tone == "stop"]
    if held:
        stock = " The stock agent sent it:" if outcome.stock.answer == held[0].checked.text else ""
        section.say((f"{counted(len(held), 'draft')} held back", "bold green"), f" for a number with no source.{stock}")
        section.quote(*_excerpt(marked_answer(held[0])))
    final = answers[-1] if answers and answers[-1].checked.text == outcome.packed.answer else None
    if final is None or final.tone != "good":
        blocked = answers and answers[-1].checked.outcome == "blocked"
        section.say("No retry passed, so the user got this:" if blocked else "The last answer held no number to trace:")
        section.quote(*_excerpt([outcome.packed.answer or "(empty)"]))
        return
    section.say("The answer that the user got, and the source of each number:")
    section.quote(*_excerpt([final.checked.text]))
    shown = final.numbers[:_MAX_ROWS]
    width = max(len(number.traced.text) for number in shown)
    for number in shown:
        section.say(("  " + number.traced.text.ljust(width + 2), STYLES["good"]), (number.source, "dim"))
    if rest := len(final.numbers) - len(shown):
        section.say((f"  and {rest} more in the report", "dim"))


def _excerpt(parts: Sequence[Part]) -> Iterator[Part]:
    """A text on a few lines, from shortly before its first mark. A mark is never cut; the page has the rest."""
    room = _MAX_QUOTED
    for position, part in enumerate(parts):
        if not isinstance(part, str):
            room -= len(part[0])
            yield _SPACE.sub(" ", part[0]), part[1]
            continue
        text = _SPACE.sub(" ", part)
        if position == 0 and parts[1:] and len(text) > _MAX_LEAD_IN:
            text = "…" + text[-_MAX_LEAD_IN:]
        yield shortened(text, max(1, room))
        room -= len(text)
        if room < 0:
            return


def _listed(invoices: Sequence[str]) -> str:
    times = Counter(invoices)
    return ", ".join(f"{invoice} ({n} times)" if n > 1 else invoice for invoice, n in times.items()) or "nothing"
