"""What the stand-ins share: a request in one form, the checks on it, and the script that answers it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import ClassVar

from onrecord.plugins.testing import ModelRequest


@dataclass
class WireTurn:
    """One message as it was sent. A call is (id, name, arguments) and a result is (id, text)."""

    role: str
    texts: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    results: list = field(default_factory=list)
    signatures: list = field(default_factory=list)


@dataclass
class WireRequest:
    path: str
    body: dict
    turns: list
    """The instructions come first, as a system turn, wherever the provider takes them."""
    tools: object = None
    cap: int | None = None
    stream: bool = False

    @property
    def dialogue(self):
        return [turn for turn in self.turns if turn.role != "system"]

    @property
    def tokens(self):
        return len(json.dumps([self.as_chat(), self.tools])) // 4

    def as_chat(self):
        messages = []
        for turn in self.turns:
            messages += [{"role": "tool", "tool_call_id": id, "content": text} for id, text in turn.results]
            if turn.texts or turn.calls:
                calls = [{"id": id, "function": {"name": name, "arguments": args}} for id, name, args in turn.calls]
                messages.append({"role": turn.role, "content": "".join(turn.texts), "tool_calls": calls})
        return messages


class StandIn:
    """A provider translates with `read`, `write` and `error`. Its `RULES` map a name to a check and an error's text."""

    MODEL: ClassVar[str]
    RULES: ClassVar[dict]
    CUT_OFF: ClassVar[tuple]
    """Each finish reason of a reply that is not whole."""

    def __init__(self, model):
        self.model = model
        self.window, self.output_limit = 200_000, 8192
        self.received = []
        self.refused = []
        """The name of each rule that a request broke."""

    def answer(self, path, body):
        request = self.read(path, body)
        self.received.append(request)
        for name, (is_broken, text) in self.RULES.items():
            if is_broken(request, self):
                self.refused.append(name)
                sizes = {"tokens": request.tokens, "window": self.window, "excess": request.tokens - self.window}
                return self.error(request, name, text.format(**sizes, cap=request.cap, limit=self.output_limit))
        reply, number = self.model._take(ModelRequest(path, {"messages": request.as_chat()}))
        return self.write(request, reply, number) if reply.status == 200 else self.error(request, "", reply.text)


def pieces_of(text):
    """Short enough that a stream splits its numbers."""
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def system_turns(*texts):
    return [WireTurn("system", list(texts))] if any(texts) else []


def numbered(turns):
    """For a provider without call ids: the nth result answers the nth call."""
    calls, results = count(), count()
    for turn in turns:
        turn.calls = [(f"n{next(calls)}", *call[1:]) for call in turn.calls]
        turn.results = [(f"n{next(results)}", text) for _, text in turn.results]
    return turns


def joined_results(turns):
    """For a provider that takes the results of one reply in several messages."""
    joined = []
    for turn in turns:
        if turn.results and joined and joined[-1].results and not joined[-1].texts:
            joined[-1] = WireTurn(turn.role, turn.texts, results=[*joined[-1].results, *turn.results])
        else:
            joined.append(turn)
    return joined


def too_long(request, stand_in):
    return request.tokens > stand_in.window


def cap_too_high(request, stand_in):
    return (request.cap or 0) > stand_in.output_limit


def opens_without_user(request, _):
    return not request.dialogue or request.dialogue[0].role != "user"


def repeats_a_role(request, _):
    return any(first.role == second.role for first, second in pairwise(request.dialogue))


def ends_with_assistant(request, _):
    return request.turns[-1].role == "assistant"


def has_late_system(request, _):
    return any(turn.role == "system" for turn in request.turns[1:])


def has_blank_text(request, _):
    return any(not text.strip() for turn in request.turns for text in turn.texts)


def is_unpaired(request, _):
    """Whether the turn after some calls fails to hold their results, each once, and no others."""
    turns = [WireTurn("user"), *request.dialogue, WireTurn("user")]
    return any(Counter(c[0] for c in a.calls) != Counter(r[0] for r in b.results) for a, b in pairwise(turns))


def thinking_signature(request, turns):
    """Claude's: it covers the tools and all the turns before it, and names the thinking block before it."""
    content = [(t.role, part) for t in turns for part in (*t.texts, *t.calls, *t.results)]
    before = [signature for turn in turns for signature in turn.signatures]
    prefix = hashlib.sha256(json.dumps([request.tools, content], sort_keys=True).encode()).hexdigest()[:16]
    return f"{prefix}.{before[-1][:16] if before else ''}"


# https://platform.claude.com/docs/en/build-with-claude/preserved-thinking: a block is valid only while `system`,
# `tools` and the messages before it are unchanged. Blocks may be left out at the start or the end, but not between.
def has_unbound_thinking(request, _):
    is_first = True
    for at, turn in enumerate(request.turns):
        for signature in turn.signatures:
            expected = thinking_signature(request, request.turns[:at])
            if signature[:16] != expected[:16] or (signature != expected and not is_first):
                return True
            is_first = False
    return False


UNBOUND_THINKING = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
