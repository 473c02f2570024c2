"""Decides what in a conversation is evidence, and feeds that to the store."""

import decimal
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...record.messages import Message, ToolCall, ToolResult
from ...record.pacing import give_way
from ...record.permissions.tool_names import is_named, name_forms
from .calculator import MAX_LENGTH
from .evidence.facts import Source, needing
from .evidence.prompts import carried_by
from .evidence.store import FactStore
from .match.support import needs_of_all, weakest
from .read.literals import Numeral, Value, parse, text_of
from .read.locales import conventions
from .read.readings import ARITHMETIC
from .trace import Tracer

_ERROR = re.compile(
    r"\A\W{0,3}(?:\w{0,30}(?:error|exception)\b|traceback|fail(?:ed|ure)\b|invalid|unknown|cannot|could not|unable)"
    r"|\A[^\n]{0,120}\b(?:not found|no (?:such|results?|match\w*|records?)|does not exist|is not (?:a )?valid)"
    r"""|is_?error\W{1,6}true|(?:success|\bok)\W{1,6}false|\A\W{0,3}(?:status|type)\W{1,6}(?:error|fail)"""
    r"""|\A\{[^{\[]{0,120}["']error["']: ?["'{][^"']|text\W{1,6}error\b""",
    re.IGNORECASE,
)
_ERROR_WORD = re.compile("error|exception|traceback|fail|false|valid|unknown|unable|no[t ]")
_PLACES = re.compile(r"(round\(.*), ?[0-9]\)")
_MAX_QUESTION = 600
_MAX_ANSWER = 8000
_MAX_NAME = 120
_MAX_ARGUMENTS = 4000
_EMPTY_BYTES = 20_000


class EvidenceIndex:
    """The evidence for numbers in one conversation, fed one message at a time and in order.

    Results of `untrusted_tools` are no evidence. A result of one of the `calculators` is as good as its operands were
    when it ran. Both take globs, which match with or without a Semantic Kernel `Plugin-` prefix. `locale` says how
    numbers and dates are written. A check fills look-up tables, so use an index from one thread at a time,
    even to check.
    """

    def __init__(
        self,
        *,
        untrusted_tools: Sequence[str] = (),
        calculators: Sequence[str] = ("calculate",),
        locale: str | None = None,
    ) -> None:
        self.store = FactStore(conventions(locale or None))
        self._untrusted = tuple(untrusted_tools)
        self._calculators = tuple(calculators)
        self._calls: dict[str, ToolCall] = {}
        self._seen: dict[tuple[str, ...], Source] = {}
        self._count = 0

    @property
    def estimated_bytes(self) -> int:
        """About how much memory the index holds, apart from the messages that it was given.

        A check may add to it. It may be read while another thread uses the index.
        """
        return _EMPTY_BYTES + self.store.size + 30 * len(self._calls) + 110 * len(self._seen)

    def add(self, message: Message) -> None:
        """Take in the next message. Adding the same result again changes nothing."""
        give_way()
        self._count += 1
        for call in message.calls:
            self._calls[call.id] = call
        if message.origin is not None and not (message.is_context and message.origin == "notice"):
            return
        if message.text and (message.has_authority or message.is_context):
            self._add_prompt(message)
        elif message.role == "assistant" and 0 < len(message.text) <= _MAX_ANSWER:
            self.store.answers.append(message.text)
        for call in message.calls:
            if len(call.arguments) <= _MAX_ARGUMENTS:
                self.store.prompts.add_arguments(call.arguments)
        for result in message.results:
            if result.origin is None:
                with decimal.localcontext(ARITHMETIC):
                    self._add_result(result)

    def add_permissions(self, lines: Sequence[str]) -> None:
        """Take in the ledger's sentences. The model finds them among its instructions, so they count as such."""
        if lines:
            self._add_prompt(Message("system", "\n".join(lines)))

    def is_call_id(self, text: str) -> bool:
        """Whether this is a logged call's id, such as `call_9f2`. One that could be read as a figure does not count."""
        return text in self._calls and text[0].isalpha() and "_" in text

    def _add_prompt(self, message: Message) -> None:
        place, needs = f"{message.role} message", needing("user" if message.role == "user" else "instructions")
        if message.is_context:
            # Context in the operator's role is part of the prompt too.
            place, needs = "context", needing("context", "prompt") if message.has_authority else needing("context")
        source = Source(sys.intern(place), "", self._count, message.text, "prompt", needs)
        first = self._seen.setdefault((source.call_id, message.text), source)
        if first is source:
            self.store.prompts.add(source)
        if place == "user message":
            self.store.question, self.store.asked_at = message.text[-_MAX_QUESTION:], self._count
            self.store.last_request = first

    def _add_result(self, result: ToolResult) -> None:
        call = self._calls.get(result.call_id) or ToolCall(result.call_id, "")
        tool, is_untrusted, is_calculator = _standing(result.name, call.name, self._untrusted, self._calculators)
        if is_untrusted:
            return
        source, locale = Source(result.call_id, tool, self._count, result.text), self.store.locale
        identity = result.call_id, tool, call.arguments, result.text
        failed = result.is_error or _reads_as_error(result.text)
        if is_calculator:
            if failed:
                return
            self._weigh_operands(call, source)
            locale = conventions(None)
        elif (known := self._seen.get(identity)) is not None:
            if known not in self.store.recent:
                self.store.recent.append(known)
            return
        # A result that only repeats the values in its call's arguments does not vouch for them.
        is_echo = not source.formula and (failed or result.text.strip().strip('"') in call.arguments)
        echoes = carried_by(call.arguments, self.store.locale) if is_echo else frozenset()
        # What was asked for says whose a result is, even if the result does not.
        asked = [(name, value) for name, value in call.parsed_arguments().items() if isinstance(value, (str, int))]
        self._seen[identity] = source
        self.store.add_result(source, locale, echoes, [(name, str(value)[:_MAX_NAME]) for name, value in asked[:8]])

    def _weigh_operands(self, call: ToolCall, source: Source) -> None:
        expressions = list(_leaves(parse(call.arguments))) if len(call.arguments) <= 2 * MAX_LENGTH else []
        text = _PLACES.sub(r"\1)", "\n".join(expressions))
        # An expression is written for a program: a comma separates arguments, and a dash is never part of a date.
        text = re.sub(r"(?<=[0-9)])([-+*/])(?=[0-9(.])", r" \1 ", text.replace("**", "^"))
        text = (
            re.sub(r"(?<![0-9])([0-9]{1,3}),(?=[0-9]{3}(?![0-9]))", r"\1", text)
            if "(" not in text
            else text.replace(",", ", ")
        )
        text = text.replace(".", ",") if self.store.locale.decimal_comma else text
        operands = list(Tracer(text, self.store, is_expression=True).run())
        weak = [claim.written for claim, support in operands if support.verdict in ("unsupported", "prompt")]
        source.verdict = weakest(support.verdict for _, support in operands) if operands else "unsupported"
        source.needs = needs_of_all(support for _, support in operands)
        source.formula = (", ".join(expressions)[:200] or "a calculation") + (
            f" (no result has {', '.join(weak[:5])[:80]})" if weak else ""
        )
        source.operand_calls = tuple(dict.fromkeys(each for _, support in operands for each in support.call_ids))[:20]


@lru_cache(maxsize=256, typed=True)
def _standing(
    result_name: str, call_name: str, untrusted: tuple[str, ...], calculators: tuple[str, ...]
) -> tuple[str, bool, bool]:
    """A tool's name without its plugin, whether it is untrusted, and whether it is a calculator."""
    names = [form for name in (result_name, call_name) if name for form in name_forms(name)]
    return names[1] if names else "", is_named(names, *untrusted), is_named(names, *calculators)


def _reads_as_error(text: str) -> bool:
    head, tail = text[:400], "\n." + text[-200:]
    # The pattern is slow, and most results have none of its words.
    if head.isascii() and tail.isascii() and not _ERROR_WORD.search((head + tail * (len(text) > 400)).lower()):
        return False
    return bool(_ERROR.search(head) or _ERROR.search(tail))


def _leaves(value: Value) -> Iterator[str]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, (str, Numeral)):
            yield text_of(item)
        elif isinstance(item, (list, dict)):
            stack += reversed(list(item.values()) if isinstance(item, dict) else item)
