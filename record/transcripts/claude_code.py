"""Reads the main conversation of a Claude Code session log."""

import re
from dataclasses import replace
from typing import Any

from ..messages import Message, Origin
from .blocks import Json, type_of
from .conversation import Conversation, is_message
from .documents import Malformed, as_text, inside, kind_of

_LINE_KEYS = {"uuid", "sessionId", "leafUuid", "messageId"}
_AGENT_TOOLS = ("Task", "Agent")
_PROGRAM_OUTPUT = re.compile(r"\s*<(?:local-command-|bash-std|task-notification)")
# The program's own words around a summary. Their order to go on without asking is no claim of the summary.
_SUMMARY_FRAME = re.compile(
    r"\AThis session is being continued from a previous conversation.*"
    r"|^(?:If you need specific details from before compaction|Recent messages are preserved verbatim"
    r"|(?:Please c|C)ontinue the conversation from where (?:we|it) left).*",
    re.MULTILINE,
)


class ClaudeCodeLog:
    """Takes the log's lines in order."""

    def __init__(self) -> None:
        self._main, self._side = Conversation(), Conversation()
        self._seen: set[str] = set()
        self._prompts: dict[str, int] = {}
        self._reply_id: object = None

    @staticmethod
    def opens_with(line: Json) -> bool:
        is_turn = type_of(line) in ("user", "assistant") and "message" in line
        return is_turn or bool(type_of(line) and line.keys() & _LINE_KEYS and not is_message(line))

    def add(self, line: Any) -> None:
        if not isinstance(line, dict) or not type_of(line):
            raise Malformed('this is not a line of a Claude Code log, as it has no "type". Give one log to a file.')
        message, uuid = _message_in(line), as_text(line.get("uuid"))
        if message is None or uuid in self._seen:
            return
        self._seen.update([uuid] if uuid else [])
        is_side = line.get("isSidechain") or line.get("parent_tool_use_id")
        conversation = self._side if is_side else self._main
        start, reply_id = len(conversation.messages), message.get("id")
        with inside("message"):
            # Each block of a reply has a line of its own.
            conversation.add(message, continues=reply_id is not None and reply_id == self._reply_id)
        self._reply_id = reply_id
        added = [_attributed(each, line, "agent" if is_side else None) for each in conversation.messages[start:]]
        parent = as_text(line.get("parentUuid"))
        if parent and type_of(line) == "user" and added and all(each.has_authority and each.text for each in added):
            # A second prompt after the same line is a rewind: the first, and all that followed it, was taken back.
            start = min(start, self._prompts.get(parent, start))
            self._prompts[parent] = start
        conversation.messages[start:] = added

    def conversations(self) -> list[tuple[str, tuple[Message, ...], Any]]:
        """The one conversation, which has no id or tools of its own. A sub-agent's file holds only a side chain."""
        if not (messages := self._main.messages or self._side.messages):
            raise Malformed("this Claude Code log holds no messages. Give the log of a session that has run.")
        return [("", tuple(messages), None)]


def _message_in(line: Json) -> Json | None:
    """None for bookkeeping, and for the errors that the program writes in the assistant's role."""
    match line:
        case {"isApiErrorMessage": True} | {"message": {"model": "<synthetic>"}}:
            return None
        case {"type": "user" | "assistant" as role}:
            if not isinstance(message := line.get("message"), dict):
                raise Malformed(f"the message must be an object, not {kind_of(message)}.", "message")
            return {"role": role, **message}
        case {"attachment": {"type": "queued_command", "prompt": prompt}}:  # Typed while the agent was working.
            return {"role": "user", "content": prompt}
    return None


def _attributed(message: Message, line: Json, prompter: Origin | None) -> Message:
    """The message with its real author. Much that the program writes has the user's role."""
    if line.get("isCompactSummary"):
        return replace(message, text=_SUMMARY_FRAME.sub("", message.text).strip(), origin="summary")
    if message.role != "user":
        results = (replace(r, origin="agent") if r.name in _AGENT_TOOLS else r for r in message.results)
        return replace(message, results=tuple(results))
    marks = line["attachment"] if isinstance(line.get("attachment"), dict) else line
    sender = marks["origin"].get("kind") if isinstance(marks.get("origin"), dict) else "human"
    is_typed = sender == "human" and marks.get("commandMode", "prompt") == "prompt"
    is_marked = marks.get("isMeta") or marks.get("isSynthetic") or marks.get("promptSource") == "system"
    is_notice = is_marked or not is_typed or _PROGRAM_OUTPUT.match(message.text)
    return replace(message, origin=message.origin or ("notice" if is_notice else prompter))
