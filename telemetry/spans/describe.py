"""Turns the record's values into what a span shows. `facts` are always exported; `texts` are conversation text."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...record.events import HELD_OUTCOMES, AnswerChecked, Compacted, GateDecided, SummaryRejected
from ...record.findings import Citation, Claim, ReaderPass, Summary, TracedNumber
from ...record.text import digest_of
from . import names

Evaluated = Summary | SummaryRejected | AnswerChecked
Reportable = Compacted | Evaluated | GateDecided
Facts = dict[str, str | int | bool]


@dataclass(frozen=True, slots=True)
class LongText:
    """A text that is exported whole, in parts."""

    kind: names.TextKind
    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Child:
    """A finding or a number. `excerpt` is its own words in the checked text."""

    name: str
    facts: Facts
    texts: dict[str, str]
    excerpt: str
    doubtful: bool
    error: str = ""


@dataclass(frozen=True, slots=True)
class Description:
    """What one span says. `error` is set where something was stopped, and holds no conversation text."""

    facts: Facts
    texts: dict[str, str] = field(default_factory=dict)
    long_texts: Sequence[LongText] = ()
    children: Sequence[Child] = ()
    checked_text: str = ""
    error: str = ""


def outcome_of(operation: names.Operation, value: Reportable) -> str:
    """The result in one word, for spans and metrics alike."""
    match value:
        case Compacted():
            return "degraded" if value.problems else "compacted"
        case SummaryRejected():
            return "rejected"
        case Summary() if operation == "summarize":
            return "delivered"
        case Summary() if _doubtful(value) and _withholds(value):
            return "withheld"
        case Summary():
            return "reported" if _doubtful(value) or _unsupported_numbers(value) else "passed"
        case AnswerChecked():
            return value.outcome
        case GateDecided():
            return value.effect


def evaluation_of(value: Evaluated) -> Facts:
    """The verdict on an answer or a draft, and which one it was, for spans and events alike."""
    facts: Facts
    if isinstance(value, AnswerChecked):
        passed = not value.failed
        facts = {names.EVALUATION_NAME: names.EVALUATIONS["ground"], names.ANSWER_ATTEMPT: value.attempt}
    else:
        passed = outcome_of("audit", value) == "passed"
        facts = {names.EVALUATION_NAME: names.EVALUATIONS["audit"], names.DRAFT_ID: value.draft_id}
    return facts | {names.EVALUATION_LABEL: "pass" if passed else "fail"}


def explanation_of(value: Evaluated) -> str:
    """The grounds of a verdict, in counts. It holds no conversation text."""
    if isinstance(value, AnswerChecked):
        return f"{len(value.failed)} of {len(value.numbers)} numbers have no accepted source"
    claims = f"{_doubtful(value)} of {len(value.claims)} claims lack support in the record"
    if isinstance(value, SummaryRejected):
        return f"the summary was rejected; {claims}"
    return f"{claims}; {len(_unsupported_numbers(value))} of {len(value.numbers)} numbers have no source"


def _withholds(summary: Summary | SummaryRejected) -> bool:
    """Whether doubtful claims were kept from the model."""
    return isinstance(summary, SummaryRejected) or not summary.sent_anyway


def _doubtful(summary: Summary | SummaryRejected) -> int:
    return sum(claim.withheld for claim in summary.claims)


def describe(operation: names.Operation, value: Reportable) -> Description:
    match value:
        case Compacted():
            return _compaction(value)
        case AnswerChecked():
            return _answer(value)
        case GateDecided():
            return _decision(value)
        case _:
            return _audit(value) if operation == "audit" else _summary(value)


def _compaction(event: Compacted) -> Description:
    facts: Facts = {
        names.TRIGGER: event.trigger,
        names.STRATEGIES: ", ".join(event.strategies),
        names.TOKENS_BEFORE: event.tokens_before,
        names.TOKENS_AFTER: event.tokens_after,
        names.MESSAGES_SEEN: event.seen,
        names.MESSAGES_HIDDEN: event.hidden,
        names.MESSAGES_EDITED: sum(entry.kind == "edited" for entry in event.view),
        names.MESSAGES_COVERED: event.covered,
        names.WORDS_LEFT_OUT: event.words_left_out,
        names.SUMMARY_IN_VIEW: event.summary_id,
        names.PROBLEMS: "\n".join(event.problems),
        names.THREAD: event.thread,
    }
    if event.summary:
        facts |= _claim_counts(event.summary)
    notes: dict[names.TextKind, str] = {"rules": event.rules, "work_log": event.work_log}
    texts = [LongText(kind, digest_of(event.digest, text), text) for kind, text in notes.items() if text]
    return Description(facts, long_texts=texts)


def _summary(summary: Summary | SummaryRejected) -> Description:
    facts = _claim_counts(summary)
    texts = [LongText("draft", summary.draft_id, summary.draft)] if summary.draft_id else []
    if isinstance(summary, Summary):
        return Description(facts, long_texts=[*texts, LongText("delivered", summary.delivered_id, summary.delivered)])
    facts |= {names.REJECTION: summary.reason, names.THREAD: summary.thread}
    return Description(facts, long_texts=texts, error="the summary was rejected")


def _audit(summary: Summary | SummaryRejected) -> Description:
    facts = _claim_counts(summary) | evaluation_of(summary) | _readings(summary.readings)
    withholds = _withholds(summary)
    children = [_finding(claim, summary.draft_id, withholds) for claim in summary.claims]
    if isinstance(summary, SummaryRejected):
        facts[names.REJECTION] = summary.reason
        return Description(facts, children=children, checked_text=summary.draft, error="the summary was rejected")
    unsupported = _unsupported_numbers(summary)
    facts |= {
        names.NUMBERS_UNSUPPORTED: len(unsupported),
        names.OMITTED_RULES_COUNT: len(summary.omitted_rules),
        names.WARNINGS_COUNT: len(summary.warnings),
    }
    withheld = facts[names.CLAIMS_WITHHELD]
    return Description(
        facts,
        texts={names.OMITTED_RULES: "\n".join(summary.omitted_rules), names.WARNINGS: "\n".join(summary.warnings)},
        children=children + [_number(number, "in_summary") for number in unsupported],
        checked_text=summary.draft,
        error=f"{withheld} of {len(summary.claims)} claims withheld" if withheld else "",
    )


def _readings(readings: Sequence[ReaderPass]) -> Facts:
    dropped = sum(reading.outcome != "trusted" for reading in readings)
    return {
        names.DECIDED_BY: "rules" if dropped == len(readings) else "readers and rules" if dropped else "readers",
        names.READINGS: "\n".join(reading.in_words() for reading in readings),
        names.READINGS_DROPPED: dropped,
        names.READER_INPUT_TOKENS: sum(reading.input_tokens or 0 for reading in readings),
        names.READER_OUTPUT_TOKENS: sum(reading.output_tokens or 0 for reading in readings),
    }


def _finding(claim: Claim, draft_id: str, withholds: bool) -> Child:
    withheld = withholds and claim.withheld
    facts: Facts = {
        names.FINDING_KIND: claim.kind,
        names.FINDING_VERDICT: claim.verdict,
        names.FINDING_WITHHELD: withheld,
        names.FINDING_START: claim.start,
        names.FINDING_END: claim.end,
        names.FINDING_SOURCES: ", ".join(map(_place, claim.evidence)),
        names.FINDING_VOTES: ", ".join(f"{vote.reader}: {vote.verdict}" for vote in claim.votes),
        names.DRAFT_ID: draft_id,
    }
    notes = ((vote.reader, " - ".join(filter(None, (vote.quote, vote.note)))) for vote in claim.votes)
    texts = {
        names.FINDING_TEXT: claim.text,
        names.FINDING_REASON: claim.reason,
        names.FINDING_EVIDENCE: _quotes(claim.evidence),
        names.FINDING_FIRST_SAID: _quotes([claim.first_said] if claim.first_said else []),
        names.FINDING_VOTE_NOTES: "\n".join(f"{reader}: {note}" for reader, note in notes if note),
    }
    error = f"{claim.verdict} {claim.kind} withheld" if withheld else ""
    return Child(names.FINDING_SPAN, facts, texts, claim.text, claim.verdict != "supported", error)


def _answer(event: AnswerChecked) -> Description:
    verdicts = Counter(number.verdict for number in event.numbers)
    failed = set(event.failed)
    strengths = Counter(number.strength for at, number in enumerate(event.numbers) if at not in failed)
    facts: Facts = {
        **evaluation_of(event),
        names.NUMBERS_TOOL: verdicts["tool"],
        names.NUMBERS_DERIVED: verdicts["derived"],
        names.NUMBERS_PROMPT: verdicts["prompt"],
        names.NUMBERS_UNSUPPORTED: verdicts["unsupported"],
        names.NUMBERS_FAILED: len(failed),
        names.NUMBERS_STRONG: strengths["strong"],
        names.NUMBERS_MEDIUM: strengths["medium"],
        names.NUMBERS_WEAK: strengths["weak"],
        names.ANSWER_PASSES_WITH: f"sources = {json.dumps(event.passes_with)}" if event.passes_with else "",
        names.THREAD: event.thread,
    }
    return Description(
        facts,
        texts={names.ANSWER_TEXT: event.text},
        children=[
            _number(number, event.outcome if i in failed else "passed") for i, number in enumerate(event.numbers)
        ],
        checked_text=event.text,
        error=explanation_of(event) if event.outcome in HELD_OUTCOMES else "",
    )


def _number(number: TracedNumber, outcome: str) -> Child:
    facts: Facts = {
        names.NUMBER_VERDICT: number.verdict,
        names.NUMBER_OUTCOME: outcome,
        names.NUMBER_START: number.start,
        names.NUMBER_END: number.end,
        names.NUMBER_CALL_IDS: ", ".join(number.call_ids),
        names.NUMBER_STRENGTH: number.strength or "",
    }
    texts = {names.NUMBER_TEXT: number.text, names.NUMBER_SOURCE: number.source, names.NUMBER_EXPECTED: number.expected}
    error = "no accepted source" if outcome in HELD_OUTCOMES else ""
    return Child(names.NUMBER_SPAN, facts, texts, number.text, outcome != "passed", error)


def _decision(event: GateDecided) -> Description:
    facts: Facts = {
        names.TOOL_NAME: event.call.name,
        names.TOOL_CALL_ID: event.call.id,
        names.GATE_EFFECT: event.effect,
        names.GATE_GRANT_ID: event.grant_id,
        names.GATE_APPROVED: event.approved,
        names.GATE_DECIDED_BY: "check_arguments" if event.untraced else "ledger",
    }
    texts = {names.GATE_REASON: event.reason, names.TOOL_ARGUMENTS: event.call.arguments}
    texts |= {names.GATE_APPROVER: event.by} if event.by else {}
    return Description(facts, texts, error="the call was denied" if event.effect == "deny" else "")


def _claim_counts(summary: Summary | SummaryRejected) -> Facts:
    verdicts = Counter(claim.verdict for claim in summary.claims)
    return {
        names.CLAIMS_SUPPORTED: verdicts["supported"],
        names.CLAIMS_UNSUPPORTED: verdicts["unsupported"],
        names.CLAIMS_UNVERIFIED: verdicts["unverified"],
        names.CLAIMS_WITHHELD: _doubtful(summary) if _withholds(summary) else 0,
    }


def _unsupported_numbers(summary: Summary) -> list[TracedNumber]:
    return [number for number in summary.numbers if number.verdict == "unsupported"]


def _place(citation: Citation) -> str:
    return citation.source if citation.message is None else f"{citation.source} message {citation.message}"


def _quotes(citations: Iterable[Citation]) -> str:
    return "\n".join(f"{_place(citation)}: {citation.quote}" for citation in citations)
