"""Every span, attribute, event and metric name. Queries and dashboards depend on them, so none may be renamed."""

from typing import Literal, NamedTuple

Operation = Literal["compact", "summarize", "audit", "ground", "gate"]
TextKind = Literal["delivered", "draft", "rules", "work_log"]
Capture = Literal["full", "redacted", "off", "redaction_failed"]

SCOPE = "onrecord"

SPANS: dict[Operation, str] = {
    "compact": "onrecord.compact",
    "summarize": "onrecord.summarize",
    "audit": "onrecord.audit",
    "ground": "onrecord.ground",
    "gate": "onrecord.gate",
}
EVALUATIONS: dict[Operation, str] = {"audit": "onrecord.summary_policy", "ground": "onrecord.number_grounding"}
SUMMARY_PART_SPAN = "onrecord.summary.part"
RULES_PART_SPAN = "onrecord.rules.part"
WORK_LOG_PART_SPAN = "onrecord.work_log.part"
FINDING_SPAN = "onrecord.finding"
NUMBER_SPAN = "onrecord.number"

# From OpenTelemetry's conventions.
CONVERSATION_ID = "gen_ai.conversation.id"
CONVERSATION_COMPACTED = "gen_ai.conversation.compacted"
EVALUATION_EVENT = "gen_ai.evaluation.result"
EVALUATION_NAME = "gen_ai.evaluation.name"
EVALUATION_SCORE = "gen_ai.evaluation.score.value"
EVALUATION_EXPLANATION = "gen_ai.evaluation.explanation"
EVALUATION_LABEL = "gen_ai.evaluation.score.label"
TOOL_NAME = "gen_ai.tool.name"
TOOL_CALL_ID = "gen_ai.tool.call.id"
TOOL_ARGUMENTS = "gen_ai.tool.call.arguments"
ERROR_TYPE = "error.type"

OPERATION = "onrecord.operation"
OUTCOME = "onrecord.outcome"
EXCEPTION = "onrecord.exception"  # Azure's exporter drops error.type and the status description.
THREAD = "onrecord.thread"
ENFORCED = "onrecord.enforced"
CAPTURE = "onrecord.capture"
CHILDREN_OMITTED = "onrecord.children_omitted"

TRIGGER = "onrecord.compaction.trigger"
STRATEGIES = "onrecord.compaction.strategies"
PROBLEMS = "onrecord.compaction.problems"
SUMMARY_IN_VIEW = "onrecord.compaction.summary_id"
MESSAGES_SEEN = "onrecord.messages.seen"
MESSAGES_HIDDEN = "onrecord.messages.hidden"
MESSAGES_EDITED = "onrecord.messages.edited"
MESSAGES_COVERED = "onrecord.messages.covered"
WORDS_LEFT_OUT = "onrecord.messages.user_left_out"
TOKENS_BEFORE = "onrecord.tokens.before"
TOKENS_AFTER = "onrecord.tokens.after"


class TextKeys(NamedTuple):
    """How a head span describes one long text, and how its parts are found."""

    id: str
    sha256: str
    bytes: str
    parts: str
    part_span: str
    part_id: str


SUMMARY_ID = "onrecord.summary.id"
RULES_ID = "onrecord.rules.id"
DRAFT_ID = "onrecord.draft.id"


def _text_keys(prefix: str, part_span: str, part_id: str) -> TextKeys:
    return TextKeys(f"{prefix}.id", f"{prefix}.sha256", f"{prefix}.bytes", f"{prefix}.parts", part_span, part_id)


TEXTS: dict[TextKind, TextKeys] = {
    "draft": _text_keys("onrecord.draft", SUMMARY_PART_SPAN, SUMMARY_ID),
    "delivered": _text_keys("onrecord.summary", SUMMARY_PART_SPAN, SUMMARY_ID),
    "rules": _text_keys("onrecord.rules", RULES_PART_SPAN, RULES_ID),
    "work_log": _text_keys("onrecord.work_log", WORK_LOG_PART_SPAN, "onrecord.work_log.id"),
}
PART_INDEX = "onrecord.part.index"
PART_TEXT = "onrecord.part.text"
# Each part repeats these three, so a text can be verified even if its head span was lost.
PART_KIND = "onrecord.part.kind"
PART_COUNT = "onrecord.part.count"
PART_WHOLE_SHA256 = "onrecord.part.whole_sha256"

REJECTION = "onrecord.rejection.reason"
CLAIMS_SUPPORTED = "onrecord.claims.supported"
CLAIMS_UNSUPPORTED = "onrecord.claims.unsupported"
CLAIMS_UNVERIFIED = "onrecord.claims.unverified"
CLAIMS_WITHHELD = "onrecord.claims.withheld"
DECIDED_BY = "onrecord.audit.decided_by"
READINGS = "onrecord.reader.outcomes"
READINGS_DROPPED = "onrecord.reader.dropped"
READER_INPUT_TOKENS = "onrecord.reader.input_tokens"
READER_OUTPUT_TOKENS = "onrecord.reader.output_tokens"
OMITTED_RULES = "onrecord.omitted_rules.text"
OMITTED_RULES_COUNT = "onrecord.omitted_rules.count"
WARNINGS = "onrecord.warnings.text"
WARNINGS_COUNT = "onrecord.warnings.count"

FINDING_KIND = "onrecord.finding.kind"
FINDING_VERDICT = "onrecord.finding.verdict"
FINDING_WITHHELD = "onrecord.finding.withheld"
FINDING_START = "onrecord.finding.start"
FINDING_END = "onrecord.finding.end"
FINDING_TEXT = "onrecord.finding.text"
FINDING_REASON = "onrecord.finding.reason"
FINDING_SOURCES = "onrecord.finding.sources"
FINDING_EVIDENCE = "onrecord.finding.evidence"
FINDING_FIRST_SAID = "onrecord.finding.first_said"
FINDING_VOTES = "onrecord.finding.votes"
FINDING_VOTE_NOTES = "onrecord.finding.vote_notes"

ANSWER_TEXT = "onrecord.answer.text"
ANSWER_ATTEMPT = "onrecord.answer.attempt"
NUMBERS_TOOL = "onrecord.numbers.tool"
NUMBERS_DERIVED = "onrecord.numbers.derived"
NUMBERS_PROMPT = "onrecord.numbers.prompt"
NUMBERS_UNSUPPORTED = "onrecord.numbers.unsupported"
NUMBERS_FAILED = "onrecord.numbers.failed"
NUMBERS_STRONG = "onrecord.numbers.strong"
NUMBERS_MEDIUM = "onrecord.numbers.medium"
NUMBERS_WEAK = "onrecord.numbers.weak"
ANSWER_PASSES_WITH = "onrecord.answer.passes_with"

NUMBER_VERDICT = "onrecord.number.verdict"
NUMBER_OUTCOME = "onrecord.number.outcome"
NUMBER_START = "onrecord.number.start"
NUMBER_END = "onrecord.number.end"
NUMBER_TEXT = "onrecord.number.text"
NUMBER_SOURCE = "onrecord.number.source"
NUMBER_CALL_IDS = "onrecord.number.call_ids"
NUMBER_STRENGTH = "onrecord.number.strength"
NUMBER_EXPECTED = "onrecord.number.expected"

GATE_EFFECT = "onrecord.gate.effect"
GATE_REASON = "onrecord.gate.reason"
GATE_GRANT_ID = "onrecord.gate.grant_id"
GATE_APPROVED = "onrecord.gate.approved"
GATE_APPROVER = "onrecord.gate.approver"
GATE_DECIDED_BY = "onrecord.gate.decided_by"

DURATION_METRIC = "onrecord.operation.duration"
TOKENS_METRIC = "onrecord.compaction.tokens"
MESSAGES_METRIC = "onrecord.compaction.hidden_messages"
CLAIMS_METRIC = "onrecord.audit.claims"
NUMBERS_METRIC = "onrecord.ground.numbers"
DECISIONS_METRIC = "onrecord.gate.decisions"
STAGE = "onrecord.compaction.stage"
