"""The pack's spans of a fetched trace, in words: one line each."""

from collections.abc import Iterable, Iterator

from ..spans import names
from .reassembly import FetchedSpan

# For each span: its depth (None: one below the operation before it), its label, and phrases by attribute.
_LINES: dict[str, tuple[int | None, str, dict[str, str]]] = {
    names.SPANS["compact"]: (
        0,
        "compact",
        {
            names.TRIGGER: "trigger {}",
            names.TOKENS_BEFORE: "{} tokens before",
            names.TOKENS_AFTER: "{} after",
            names.MESSAGES_HIDDEN: "{} messages hidden",
            names.PROBLEMS: "{}",
        },
    ),
    names.SPANS["summarize"]: (1, "summarize", {names.REJECTION: "{}"}),
    names.SPANS["audit"]: (
        2,
        "audit",
        {
            names.CLAIMS_SUPPORTED: "{} supported",
            names.CLAIMS_UNSUPPORTED: "{} unsupported",
            names.CLAIMS_UNVERIFIED: "{} unverified",
        },
    ),
    names.FINDING_SPAN: (
        None,
        "claim",
        {names.FINDING_VERDICT: "{}", names.FINDING_KIND: "{}", names.FINDING_TEXT: '"{}"', names.FINDING_REASON: "{}"},
    ),
    names.SPANS["ground"]: (0, "ground", {names.ANSWER_ATTEMPT: "attempt {}"}),
    names.NUMBER_SPAN: (
        None,
        "number",
        {names.NUMBER_TEXT: "{}", names.NUMBER_VERDICT: "{}", names.NUMBER_SOURCE: "from {}"},
    ),
    names.SPANS["gate"]: (
        0,
        "gate",
        {names.TOOL_NAME: "{}", names.TOOL_ARGUMENTS: "{}", names.GATE_GRANT_ID: "grant {}", names.GATE_REASON: "{}"},
    ),
}


def timeline(spans: Iterable[FetchedSpan]) -> Iterator[str]:
    conversation, operation_depth = None, 0
    for span in sorted(spans, key=lambda span: span.start_ns):
        if span.name not in _LINES:
            continue
        if span.attributes.get(names.CONVERSATION_ID, conversation) != conversation:
            conversation = span.attributes[names.CONVERSATION_ID]
            yield _one_line(f"Conversation {conversation}")
        depth, label, phrases = _LINES[span.name]
        if depth is None:
            depth = operation_depth + 1
        else:
            operation_depth = depth
        phrases = {names.OUTCOME: "{}", names.ENFORCED: "not enforced", names.EXCEPTION: "{}", **phrases}
        said = [phrase.format(span.attributes[key]) for key, phrase in phrases.items() if key in span.attributes]
        yield "  " * (depth + 1) + _one_line(f"{label}: {'; '.join(said)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
