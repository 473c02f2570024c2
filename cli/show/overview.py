"""What a reader should see first: everything that was stopped, let through with a finding, or went wrong."""

from collections.abc import Iterator

from ..phrases import call_in_words, counted
from .story import Alert, Story, Tally, Tone, Topic

_WATCHED = "more if enforced"
_ARITHMETIC = "If a held number is true arithmetic, the answer must show its working, or use the calculate tool."

# Topic, fate, tone, subject, reason, sequence number and anchor.
_Incident = tuple[Topic, str, Tone, str, str, int, str]


def alerts_of(story: Story) -> list[Alert]:
    """A summary is rewritten many times, and repeats its mistakes, so the same thing makes one alert."""
    alerts: dict[tuple[str, str, str], Alert] = {}
    for topic, fate, tone, subject, reason, sequence, anchor in _incidents(story):
        alert = alerts.setdefault((topic, fate, subject), Alert(topic, fate, tone, subject, reason))
        alert.places.append((sequence, anchor))
    return list(alerts.values())


def tallies_of(story: Story) -> list[Tally]:
    fates = [finding.fate for draft in story.drafts for finding in draft.findings]
    statuses = [ruling.status for ruling in story.rulings]
    tones = [answer.tone for answer in story.answers]
    fallbacks = sum(1 for _ in _fallbacks(story))
    compactions = sum(step.who == "compaction" for step in story.steps)

    def tally(
        topic: Topic, count: int, noun: str, fate: str, detail: str, others: dict[str, int], hint: str = ""
    ) -> Tally:
        label = f"{noun if count == 1 else noun + 's'} {fate}".strip()
        details = [detail, *(f"{n:,} {which}" for which, n in others.items() if n)]
        return Tally(topic, count, label, "; ".join(details), hint)

    drafts = f"in {counted(len(story.drafts), 'summary draft')}"
    claims = {"sent anyway": fates.count("sent anyway"), _WATCHED: fates.count("would be cut")}
    gated = f"of {len(statuses):,} at the gate" if story.ledger else "no ledger was set"
    calls = {"waiting": statuses.count("waiting"), _WATCHED: statuses.count("would ask") + statuses.count("would deny")}
    calls["approved and not run yet"] = sum(ruling.is_due for ruling in story.rulings)
    checked = f"of {len(tones):,} checked" if tones else "none was checked"
    watched = sum(answer.is_watched for answer in story.answers)
    redacted = sum(answer.checked.outcome == "redacted" and answer.tone == "stop" for answer in story.answers)
    answers = {"only in part": redacted, "sent untraced": tones.count("warn") - watched, _WATCHED: watched}
    held = (number for answer in story.answers if answer.tone == "stop" for number in answer.numbers)
    hint = _ARITHMETIC if any(number.traced.verdict == "unsupported" for number in held) else ""
    return [
        tally("claims", fates.count("withheld"), "claim", "withheld", drafts, claims),
        tally("calls", statuses.count("refused") + statuses.count("denied"), "call", "stopped", gated, calls),
        tally("answers", tones.count("stop"), "draft", "held back", checked, answers, hint),
        tally("fallbacks", fallbacks, "fallback", "", f"in {counted(compactions, 'compaction')}", {}),
    ]


def _incidents(story: Story) -> Iterator[_Incident]:
    for draft in story.drafts:
        for finding in draft.findings:
            if finding.fate != "kept":
                claim = finding.claim
                yield "claims", finding.fate, finding.tone, claim.text, claim.reason, draft.sequence, draft.anchor
    for ruling in story.rulings:
        if ruling.tone != "good":
            reason = f"{ruling.reason} {ruling.authority.text}." if ruling.authority else ruling.reason
            subject = call_in_words(ruling.call)
            yield "calls", ruling.fate, ruling.tone, subject, reason, ruling.sequence, ruling.anchor
    for answer in story.answers:
        if answer.tone != "good":
            subject = "; ".join(dict.fromkeys(number.traced.text for number in answer.numbers if number.failed))
            fate = "held back" if answer.tone == "stop" else "sent untraced"
            fate = "not enforced" if answer.is_watched else "redacted" if answer.checked.outcome == "redacted" else fate
            reason = f"Not traced to a tool result. {answer.fate}."
            yield "answers", fate, answer.tone, subject, reason, answer.sequence, answer.anchor
    yield from _fallbacks(story)


def _fallbacks(story: Story) -> Iterator[_Incident]:
    for step in story.steps:
        if step.who == "fallback":
            yield "fallbacks", "fallback", "warn", step.headline, "", step.sequence, step.anchor
        for draft in step.drafts:
            if draft.kind == "rejected":
                yield "fallbacks", "rejected", "warn", step.headline, "", step.sequence, draft.anchor
