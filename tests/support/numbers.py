"""Builds small conversations for the number checker's tests."""

import json
import re

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.record.messages import Message, ToolCall, ToolResult


def exchange(result, *, tool="look_up", arguments=None, call_id="call_1", **fields):
    """A call and its result. Anything but a string is sent as JSON."""
    text = result if isinstance(result, str) else json.dumps(result)
    call = ToolCall(call_id, tool, json.dumps(arguments or {}))
    return [Message("assistant", calls=(call,)), Message("tool", results=(ToolResult(call_id, text, **fields),))]


def index_of(*messages, **options):
    evidence = EvidenceIndex(**options)
    for message in messages:
        evidence.add(message)
    return evidence


def evidence_from(*results, **options):
    messages = [m for n, result in enumerate(results, 1) for m in exchange(result, call_id=f"call_{n}")]
    return index_of(*messages, **options)


def assert_refused_as_marked(marked, evidence):
    """Exactly the numbers between « and » must fail."""
    text = marked.replace("«", "").replace("»", "")
    numbers = trace_numbers(text, evidence)
    assert [number.text for number in failing(numbers, ["tools"])] == re.findall("«(.*?)»", marked), [
        (number.text, number.verdict, number.source) for number in numbers
    ]
