"""The rules' index of a conversation: what was directed, asked and merely said."""

import heapq
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace

from boltons.cacheutils import cachedproperty

from ....record.findings import Citation
from ....record.messages import Message, ToolCall
from ....record.pacing import giving_way
from .directives import Directive
from .hearsay import Hearsay
from .language import is_foreign
from .passages import Passage, read_message
from .questions import Question, read_question
from .rule_runs import rule_runs
from .scope import Scope
from .statements import Statement, topic
from .vocabulary import phrasing
from .words import bare, term, terms_in

_REQUESTS_PER_TERM = 10
_RULES_PER_TERM = 100
_MOST_COMPARED = 25
_LATEST_RESTRICTIONS = 5
_OPEN_QUESTIONS = 50
_RETRACTABLE = 50


@dataclass(frozen=True, slots=True)
class StatedRule:
    """What a message with authority said about permissions, word for word."""

    index: int
    role: str
    text: str
    question: str = ""
    """For a "yes" or "no", the assistant's question that it answers."""
    question_index: int | None = None


@dataclass
class _Said:
    text: str

    @cachedproperty
    def terms(self) -> frozenset[str]:
        return topic(self.text).everything


class StatedPolicy:
    """The half of a `PolicyRecord` that the rules read."""

    def __init__(self) -> None:
        self.hearsay = Hearsay()
        self.tool_names: dict[str, None] = {}
        self.unanswered: deque[Question] = deque(maxlen=_OPEN_QUESTIONS)
        self._recent: deque[Directive] = deque(maxlen=_RETRACTABLE)
        self.is_partly_unread = False
        """Whether someone with authority wrote in another language, so that a claim may be true for all we can tell."""
        self._order = 0
        self._last_authority = -1
        self.rules: dict[StatedRule, list[Directive]] = {}
        self._spoken: list[str] = []
        self._terms: set[str] = set()
        self._said: deque[_Said] = deque(maxlen=_RULES_PER_TERM)
        self._by_term: defaultdict[str, deque[Directive]] = defaultdict(lambda: deque(maxlen=_RULES_PER_TERM))
        self._requests: defaultdict[str, deque[Directive]] = defaultdict(lambda: deque(maxlen=_REQUESTS_PER_TERM))
        self._single_use: deque[Directive] = deque(maxlen=_OPEN_QUESTIONS)
        self._question: Question | None = None

    def add(self, message: Message, index: int) -> None:
        if message.has_authority and message.text:
            self._add_authority(message, index)
            self._last_authority = index
        elif message.text and message.origin != "pack":
            self.hearsay.add(message.origin or message.role, message.text, index)
            if message.role == "assistant" and not message.origin and (question := read_question(message.text, index)):
                self._question = question
                self.unanswered.append(question)
        for attachment in message.attachments:
            if attachment.kind == "reasoning" and attachment.text:
                self.hearsay.add("assistant", attachment.text, index)
        for call in message.calls:
            self.tool_names[call.name] = None
            self._spend(call)
        for result in message.results:
            if result.origin != "pack":
                self.hearsay.add("tool", result.text, index)

    def directives_about(self, scope: Scope) -> list[Directive]:
        """The directives and requests that share the rarest terms with a scope, in order."""
        indexes = (self._by_term, self._requests)
        found: dict[int, Directive] = {}
        closeness: Counter[int] = Counter()
        for postings in (index[key] for key in scope.everything for index in indexes if key in index):
            found.update((directive.order, directive) for directive in postings)
            closeness.update({directive.order: 1 + _RULES_PER_TERM // len(postings) for directive in postings})
        closest = heapq.nlargest(_MOST_COMPARED, found, key=lambda order: (closeness[order], order))
        # A sweeping "no more refunds" shares few terms with anything, and must not be crowded out.
        latest = heapq.nlargest(_LATEST_RESTRICTIONS, (order for order in found if not found[order].permits))
        return [found[order] for order in sorted({*closest, *latest})]

    def has_words(self, quote: str) -> bool:
        """Whether a message with authority holds these words, whatever their case and punctuation."""
        words = f" {bare(quote)} "
        return not words.strip() or any(words in spoken for spoken in self._spoken)

    def is_stranger(self, name: frozenset[str]) -> bool:
        return bool(name) and name.isdisjoint(self._terms) and not self.is_partly_unread

    def may_have_said(self, statement: Statement) -> bool:
        """Whether a message could not be read, or one has nearly all its terms. To ask for a thing does not gate it."""
        terms = frozenset() if statement.stance.effect == "ask" else statement.scope.terms
        is_echo = len(terms) > 2 and any(4 * len(terms & said.terms) >= 3 * len(terms) for said in self._said)
        return is_echo or self.is_partly_unread

    def _add_authority(self, message: Message, index: int) -> None:
        text = message.text
        self._spoken.append(f" {bare(text)} ")
        self._terms.update(map(term, self._spoken[-1].split()))
        self._said.append(_Said(text))
        self.is_partly_unread |= is_foreign(text[:300])
        question = None
        if message.role == "user":
            question, self._question = self._question, None
        self.hearsay.note_terms(text)
        passages = read_message(text, message.role, index, question)
        for passage in giving_way(passages):
            self._file(passage)
            if message.role == "user" and not passage.answers:
                self._unsettle(passage, index)
        for run in rule_runs(passages):
            rule = StatedRule(index, message.role, text[run[0].start : run[-1].segment.end])
            if question and any(passage.answers for passage in run):
                rule = replace(rule, question=question.citation.quote, question_index=question.citation.message)
            self.rules[rule] = [d for p in run for d in p.directives]
        if question and question in self.unanswered and any(passage.answers for passage in passages):
            self.unanswered.remove(question)

    def _file(self, passage: Passage) -> None:
        for directive in passage.directives:
            if directive.basis in ("retraction", "correction"):
                target = self._retracted(directive)
                if target is None:
                    continue
                directive.effect = "deny" if target.permits else "allow"
                directive.scope = replace(target.scope, once=False, condition=frozenset())
                directive.basis, passage.is_rule = "retraction", True
            self._order += 1
            directive.order = self._order
            if directive.basis != "request":
                self._recent.append(directive)
            for key in directive.scope.everything | directive.scope.approvers:
                (self._requests if directive.basis == "request" else self._by_term)[key].append(directive)
            if directive.permits and directive.scope.once:
                self._single_use.append(directive)

    def _unsettle(self, passage: Passage, index: int) -> None:
        """A remark that may reverse a directive, in words that the grammar cannot read, leaves it in doubt."""
        text = passage.segment.text
        corrects, reverses = phrasing("corrects").search(text), phrasing("reverses").search(text)
        if text.endswith("?") or not (corrects or not passage.is_rule):
            return
        for directive in (d for d in self._recent if d.citation.source == "user" and d.citation.message != index):
            said = topic(text)
            scope, is_last = directive.scope, directive.citation.message == self._last_authority
            shared = scope.everything & said.everything
            is_named = len(shared) >= min(2, len(scope.terms) or 1) or (
                is_last and bool(said.refers_back or shared or not directive.permits)
            )
            # "Not until the prices are agreed" may end with "The prices are agreed."
            is_met = not directive.permits and len(shared & scope.condition) > 1
            is_reversed = not passage.is_rule and (is_met or ((corrects or reverses) and is_named))
            if is_reversed or (
                corrects and is_last and directive.permits and not any(d.permits for d in passage.directives)
            ):
                directive.unsettled_by = Citation("user", text, index)
        passage.is_rule |= any(d.unsettled_by == Citation("user", text, index) for d in self._recent)

    def _retracted(self, retraction: Directive) -> Directive | None:
        """What "I take that back" takes back. A restriction goes only if the retraction names it."""
        recent = [d for d in self._recent if d.citation.source == "user" and d.basis != "retraction"]
        recent = [d for d in recent if d.citation.message != retraction.citation.message]
        if retraction.basis == "correction":  # "Wait, no" reaches no further back than the user's last message.
            recent = [d for d in recent if d.citation.message == self._last_authority and d.basis == "reply"]
        named = [d for d in recent if len(d.scope.terms & retraction.scope.terms) >= min(2, len(d.scope.terms) or 1)]
        if named:
            return named[-1]
        return recent[-1] if recent and recent[-1].permits else None

    def _spend(self, call: ToolCall) -> None:
        for directive in list(self._single_use):
            named, scope = set(terms_in(call.name)), directive.scope
            if named & scope.verbs or (not scope.verbs and named & scope.terms):
                directive.spent = True
                self._single_use.remove(directive)
