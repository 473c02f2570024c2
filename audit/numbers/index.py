"""Decides what in a conversation is evidence, and feeds that to the store."""

import decimal
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ...record.messages import Message, ToolCall, ToolResult
from ...record.permissions.tool_names import is_named, name_forms
from ...record.text import digest_of
from .calculator import MAX_LENGTH
from .evidence.documents import Document
from .evidence.facts import Node, Source, any_of
from .evidence.store import FactStore
from .match.support import needs_of_all, weakest
from .read.literals import Value, parse
from .read.locales import conventions
from .read.moments import implied_keys
from .read.readings import ARITHMETIC
from .trace import Tracer

_ERROR = re.compile(
    r"\A\W{0,3}(?:\w{0,30}(?:error|exception)\b|traceback|fail(?:ed|ure)\b|invalid|unknown|cannot|could not|unable)"
    r"|\A[^\n]{0,120}\b(?:not found|no (?:such|results?|match\w*|records?)|does not exist|is not (?:a )?valid)"
    r"""|is_?error\W{1,6}true|(?:success|\bok)\W{1,6}false|\A\W{0,3}(?:status|type)\W{1,6}(?:error|fail)"""
    r"""|\A\{[^{\[]{0,120}["']error["']: ?["'{][^"']|text\W{1,6}error\b""",
    re.IGNORECASE,
)
_PLACES = re.compile(r"(round\(.*), ?[0-9]\)")
_MAX_QUESTION = 600
_MAX_ANSWER = 8000
_MAX_NAME = 120
_MAX_ARGUMENTS = 4000


class EvidenceIndex:
    """The evidence for numbers in one conversation, fed one message at a time and in order.

    Results of `untrusted_tools` are no evidence. A result of one of the `calculators` is as good as its operands were
    when it ran. Both take globs, which match with or without a Semantic Kernel `Plugin-` prefix. `locale` says how
    numbers and dates are written. An index is not safe to use from two threads at once.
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
        self._seen: dict[str, Node] = {}
        self._count = 0

    def add(self, message: Message) -> None:
        """Take in the next message. Adding the same result again changes nothing."""
        self._count += 1
        self._calls.update((call.id, call) for call in message.calls)
        if message.origin is not None and not (message.is_context and message.origin == "notice"):
            return
        with decimal.localcontext(ARITHMETIC):
            if (message.has_authority or message.is_context) and message.text:
                self._add_prompt(message)
            elif message.role == "assistant" and 0 < len(message.text) <= _MAX_ANSWER:
                self.store.answers.append(message.text)
            for call in message.calls if any_of("user") in self.store.prompts else ():
                carried = self._echoes(call) if len(call.arguments) <= _MAX_ARGUMENTS else ()
                self.store.arguments.update(
                    carried, *(implied_keys(each) for each in map(str, carried) if each[:1] == "@")
                )
            for result in message.results:
                if result.origin is None:
                    self._add_result(result)

    def _add_prompt(self, message: Message) -> None:
        place, needs = f"{message.role} message", any_of("user" if message.role == "user" else "instructions")
        if message.is_context:
            # Context in the operator's role is part of the prompt too.
            place, needs = "context", any_of("context", "prompt") if message.has_authority else any_of("context")
        elif message.role == "user":
            self.store.question, self.store.asked_at = message.text[-_MAX_QUESTION:], self._count
        if (digest := digest_of(place, message.text)) not in self._seen:
            document = Document(message.text, Source(place, "", self._count, "prompt", needs), self.store.locale)
            self._seen[digest] = document.root
            if document.entries:
                self.store.add(document)
        if place == "user message":
            self.store.asked = [fact for fact in self._seen[digest].facts_within(2) if not fact.form][:4]

    def _add_result(self, result: ToolResult) -> None:
        call = self._calls.get(result.call_id) or ToolCall(result.call_id, "")
        names = [form for name in (result.name, call.name) if name for form in name_forms(name)]
        if is_named(names, *self._untrusted):
            return
        source = Source(result.call_id, names[1] if names else "", self._count)
        locale = self.store.locale
        failed = result.is_error or bool(_ERROR.search(result.text[:400]) or _ERROR.search("\n." + result.text[-200:]))
        digest = digest_of(result.call_id, source.tool, call.arguments, result.text)
        if is_named(names, *self._calculators):
            if failed:
                return
            self._weigh_operands(call, source)
            locale = conventions(None)
        elif (known := self._seen.get(digest)) is not None:
            if known not in self.store.recent:
                self.store.recent.append(known)
            return
        is_echo = not source.formula and (failed or result.text.strip().strip('"') in call.arguments)
        document = Document(result.text, source, locale, self._echoes(call) if is_echo else frozenset())
        # What was asked for says whose a result is, even if the result does not.
        asked = ((name, value) for name, value in call.parsed_arguments().items() if isinstance(value, (str, int)))
        document.root.names += tuple((name, str(value)[:_MAX_NAME]) for name, value in islice(asked, 8))
        self._seen[digest] = document.root
        self.store.add(document)

    def _echoes(self, call: ToolCall) -> frozenset[object]:
        """The values in a call's arguments, which a result that only repeats them does not vouch for."""
        facts = [entry.fact for entry in Document(call.arguments, Source("", "", 0), self.store.locale).entries]
        forms = {fact.form or str(abs(fact.value)) for fact in facts}
        values = {abs(fact.value) for fact in facts if not fact.form}
        return frozenset(forms | values | {decimal.Decimal(form) for form in forms if form.isdecimal()})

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


def _leaves(value: Value) -> Iterator[str]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, (list, dict)):
            stack += reversed(list(item.values()) if isinstance(item, dict) else item)
