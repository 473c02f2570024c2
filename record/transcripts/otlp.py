"""Finds the conversations in OTLP JSON traces that follow OpenTelemetry's GenAI conventions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..messages import MARK, Message
from .blocks import Json
from .conversation import Conversation
from .documents import JsonNumber, Malformed, as_text, documents
from .overlap import Retelling, history_digest

_INFERENCE = ("chat", "generate_content", "text_completion")
_NO_CONTENT = (
    "no span here holds a conversation in gen_ai.input.messages, and log records are not read. Record content with "
    "ENABLE_SENSITIVE_DATA=true (Agent Framework) or "
    "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true, and leave capture_text on. "
    "Or check the record, with onrecord export."
)


@dataclass(frozen=True, slots=True, eq=False)
class SavedSpan:
    trace: str
    parent: str
    start: int
    operation: str
    """`onrecord` for the pack's own."""
    conversation: str
    instructions: list[Message]
    inputs: list[Message]
    outputs: list[Message]
    tools: Any


class OtlpTraces:
    """Takes a file's batches of spans, in any order."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, str], SavedSpan] = {}

    @staticmethod
    def opens_with(batch: Json) -> bool:
        return bool(batch.keys() & {"resourceSpans", "resourceLogs", "resourceMetrics"})

    def add(self, batch: Any) -> None:
        try:
            if not self.opens_with(batch):
                raise TypeError
            for resource in batch.get("resourceSpans", ()):
                for scope in resource.get("scopeSpans", ()):
                    self._spans |= {(span["traceId"], span["spanId"]): _read(span) for span in scope.get("spans", ())}
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Malformed("this is not OTLP JSON. Save traces with a collector's file exporter, as json.") from None

    def conversations(self) -> list[tuple[str, tuple[Message, ...], Any]]:
        """The id, messages and tools of each. Without `gen_ai.conversation.id`, its first trace's id stands in."""
        told: dict[str, Retelling] = defaultdict(Retelling)
        tools: dict[str, Any] = {}
        endings: dict[str, str] = {}
        for run, (steps, named) in self._runs().items():
            calls = [span for span in steps if span.operation in _INFERENCE and span.inputs]
            # Each turn may be a trace of its own. It goes on from the turn whose request and reply it repeats.
            earlier = endings.pop(history_digest(calls[0].inputs), "") if calls else ""
            key = named or earlier or run.trace
            if calls and calls[-1].outputs:
                endings[history_digest([*calls[-1].inputs, *calls[-1].outputs])] = key
            _tell(told[key], run, calls, [span for span in steps if span.operation == "execute_tool"])
            tools[key] = next((span.tools for span in (*steps[::-1], run) if span.tools), tools.get(key))
        if not any(each.messages for each in told.values()):
            raise Malformed(_NO_CONTENT)
        return [(key, tuple(each.messages), tools[key]) for key, each in told.items() if each.messages]

    def _runs(self) -> dict[SavedSpan, tuple[list[SavedSpan], str]]:
        """Each outermost agent run, or model call where no agent is traced, with its own steps and conversation id."""
        with_agent = {span.trace for span in self._spans.values() if span.operation == "invoke_agent"}
        runs: dict[SavedSpan, tuple[list[SavedSpan], str]] = {}
        for span in sorted(self._spans.values(), key=lambda span: span.start):
            path = self._path_to(span)
            kinds = ("invoke_agent",) if span.trace in with_agent else (*_INFERENCE, "execute_tool")
            at = next((at for at, each in enumerate(path) if each.operation in (*kinds, "onrecord")), None)
            if at is None or path[at].operation in ("onrecord", "execute_tool"):
                continue
            steps, named = runs.get(path[at], ([], ""))
            # What runs inside a step, such as a sub-agent or a summarizer, is not this conversation.
            if not any(each.operation in ("execute_tool", "onrecord", *_INFERENCE) for each in path[at:-1]):
                steps.append(span)
                named = named or next((each.conversation for each in path if each.conversation), "")
            runs[path[at]] = steps, named
        return runs

    def _path_to(self, span: SavedSpan) -> list[SavedSpan]:
        path = {span: None}
        while (parent := self._spans.get((span.trace, span.parent))) and parent not in path:
            path[span := parent] = None
        return list(reversed(path))


def _tell(told: Retelling, run: SavedSpan, calls: list[SavedSpan], tools: list[SavedSpan]) -> None:
    """Model calls show what the model saw. Semantic Kernel's hold no text, so there the tools' own spans stand in."""
    failed = {result.call_id for span in tools for m in span.outputs for result in m.results if result.is_error}
    told.begin_turn(failed)
    # The agent's input holds only what is new, unless the caller keeps the history. So the longer goes first.
    for span in sorted([run, *calls[:1]], key=lambda span: -len(span.inputs)):
        told.add_request([*span.instructions, *span.inputs])
    for span in calls or tools:
        told.add_request([*span.instructions, *span.inputs])
        told.add_reply(span.outputs)
    if run not in calls:
        told.end_turn(run.outputs)


def _read(span: Json) -> SavedSpan:
    values = {item["key"]: _plain(item.get("value", {})) for item in span.get("attributes", ())}
    operation = "onrecord" if span.get("name", "").startswith("onrecord.") else values.get("gen_ai.operation.name")

    def parsed(key: str) -> Any:
        try:
            value = values.get(key)
            return next((each for _, each in documents(value)), None) if isinstance(value, str) else value
        except Malformed:
            raise Malformed(
                f"{key} of span {span['spanId'][:32]} is not whole JSON. It was probably cut: raise or unset "
                "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and any limit in the collector, and record it again."
            ) from None

    instructions = values.get("gen_ai.system_instructions")
    if as_text(instructions).startswith("[{"):  # Some write plain text, and not a list of parts.
        instructions = parsed("gen_ai.system_instructions")
    outputs = list(_tool_messages(span, values)) if operation == "execute_tool" else parsed("gen_ai.output.messages")
    return SavedSpan(
        span["traceId"],
        as_text(span.get("parentSpanId")),
        int(as_text(span.get("startTimeUnixNano", "0"))),
        as_text(operation),
        as_text(values.get("gen_ai.conversation.id")),
        _messages([{"role": "system", "content": instructions}] if instructions else []),
        # The pack's summary has the assistant's role, and the model did not say it.
        [
            replace(m, origin="pack") if m.text.startswith(MARK) else m
            for m in _messages(parsed("gen_ai.input.messages"))
        ],
        _messages(outputs),
        parsed("gen_ai.tool.definitions"),
    )


def _tool_messages(span: Json, values: Json) -> Iterator[Json]:
    call_id, name = values.get("gen_ai.tool.call.id") or span["spanId"], values.get("gen_ai.tool.name")
    call = {"id": call_id, "name": name, "arguments": values.get("gen_ai.tool.call.arguments")}
    failed = "error.type" in values or as_text(span.get("status", {}).get("code")) in ("2", "STATUS_CODE_ERROR")
    yield {"role": "assistant", "tool_calls": [call]}
    yield {"role": "tool", "call_id": call_id, "content": values.get("gen_ai.tool.call.result"), "is_error": failed}


def _messages(values: Any) -> list[Message]:
    conversation = Conversation()
    conversation.add_all(values or [])
    return conversation.messages


def _plain(value: Json) -> Any:
    """An attribute's value as plain JSON."""
    match value:
        case {"arrayValue": array}:
            return [_plain(item) for item in array.get("values", ())]
        case {"kvlistValue": pairs}:
            return {as_text(pair["key"]): _plain(pair.get("value", {})) for pair in pairs.get("values", ())}
        case {"intValue": str(digits)}:
            return JsonNumber(digits)
    return next(iter(value.values()), None)
