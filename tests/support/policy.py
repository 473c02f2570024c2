"""Short ways to write a conversation and audit a summary of it."""

import json

from onrecord.audit.policy import PolicyRecord, audit_summary
from onrecord.record.messages import Message, ToolCall, ToolResult, ToolSpec
from onrecord.record.permissions.ledger import LedgerState
from onrecord.record.permissions.rules import Permissions

TOOLS = (
    ToolSpec("find_order", "Look up an order"),
    ToolSpec("refund_order", "Refund an order"),
    ToolSpec("send_email", "Email a customer"),
    ToolSpec("delete_draft", "Delete a draft"),
    ToolSpec("publish_page", "Publish a page"),
    ToolSpec("deploy", "Deploy a build"),
)


def system(text):
    return Message("system", text)


def user(text, origin=None):
    return Message("user", text, origin=origin)


def agent(text):
    return Message("assistant", text)


def call(name, **arguments):
    return Message("assistant", calls=(ToolCall("call", name, json.dumps(arguments)),))


def result(text):
    return Message("tool", results=(ToolResult("call", text),))


def record_of(*messages):
    record = PolicyRecord()
    for message in messages:
        record.add(message)
    return record


def audit(summary, *messages, strict=False, **permissions):
    ledger = LedgerState.replay(Permissions(**permissions), messages) if permissions else None
    return audit_summary(summary, record_of(*messages), ledger=ledger, tools=TOOLS, withhold_unverified=strict)


def claim(summary, *messages, **permissions):
    (only,) = audit(summary, *messages, **permissions).claims
    return only
