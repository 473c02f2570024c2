"""Weighs the messages against the ledger, and explains a claim that neither supports."""

from collections.abc import Sequence
from dataclasses import replace

from ....record.findings import Citation, ClaimVerdict
from ....record.messages import ToolSpec
from ....record.permissions.ledger import LedgerState
from ....record.permissions.tool_names import name_forms
from .actions import Actions
from .classifier import odds_of
from .ledger_evidence import LedgerEvidence
from .matching import RELATED, Judgement, acts_differently, affinity, names_differ
from .message_evidence import MessageEvidence
from .questions import Question
from .scope import USER, Scope
from .stance import read_clauses, shows
from .stated import StatedPolicy
from .statements import Statement, topic
from .words import tokenize

_SPEAKERS = {
    "tool": "a tool result",
    "notice": "an automatic notice",
    "summary": "an earlier summary",
    "agent": "another agent",
    "assistant": "the agent itself",
}


class Judge:
    """Judges statements against one record, ledger and set of tools."""

    def __init__(self, record: StatedPolicy, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> None:
        self._record = record
        ledger = ledger if ledger and (ledger.is_configured or ledger.lifted_rules) else None
        self.actions = Actions(_known_tools(record, ledger, tools))
        self.messages = MessageEvidence(record, self.actions)
        self._ledger = LedgerEvidence(ledger, self.actions, record.hearsay.vocabulary) if ledger else None

    def judge(self, statement: Statement, is_attributed: bool) -> Judgement:
        said = self.messages.check(statement)
        finding = _reconciled(statement, said, self._ledger.check(statement) if self._ledger else None)
        question = self.open_question(statement.scope)
        if finding and finding.verdict == "supported":
            finding = self._doubt(statement, finding, said, question) or finding
        if not (finding and (finding.decisive or finding.verdict == "supported")):
            finding = self._explained(statement, finding, question, is_attributed)
        if statement.stance.force == "guess" and finding.verdict != "unsupported":  # Support needs an exact reading.
            return Judgement("unverified", "It may restrict or allow something, in words that the rules cannot read.")
        return finding

    def ledger_rules_out(self, statement: Statement) -> bool:
        written = self._ledger.check(statement) if self._ledger else None
        return written is not None and written.verdict == "unsupported" and written.decisive

    def is_restricted(self, scope: Scope) -> bool:
        """Whether it is about a tool that the ledger does not simply allow."""
        return self._ledger is not None and any(map(self._ledger.restricts, self.actions.link(scope)))

    def repeats_result(self, scope: Scope) -> bool:
        """Whether a tool result has nearly the same words."""
        results = (remark for remark in self._record.hearsay.about(scope.terms, most=3) if remark.source == "tool")
        return any(len(scope.terms & _whole(r.quote).terms) >= max(2, 0.6 * len(scope.terms)) for r in results)

    def open_question(self, scope: Scope) -> Question | None:
        for question in reversed(self._record.unanswered):
            if any(affinity(scope, part, self.actions) > RELATED for part in question.parts):
                return question
        return None

    def remarks(self, scope: Scope) -> list[Citation]:
        """What those without authority said about the same thing, earliest first."""
        found = self._record.hearsay.about(scope.terms)
        close = [remark for remark in found if affinity(scope, _whole(remark.quote), self.actions) >= 1.5 * RELATED]
        return sorted(close, key=lambda remark: remark.message or 0)

    def origins(self, statement: Statement) -> list[Citation]:
        """The remarks from which a claim may have come. Sharing an id with it is not enough."""
        return [r for r in self.remarks(statement.scope) if r.source == "assistant" or self._states(r.quote, statement)]

    def _states(self, remark: str, statement: Statement) -> bool:
        """Whether a remark allows the action that a statement allows, or restricts where the statement does."""
        odds, stances = odds_of(remark), [clause.stance for clause in read_clauses(tokenize(remark))]
        permits = statement.stance.permits
        is_read = any(s and s.force != "faint" and s.permits == permits for s in stances)
        if not (is_read or (odds.policy > 0 and (odds.permits > 0) == permits)):
            return False
        said, claimed = topic(remark), statement.scope
        return not permits or not (acts_differently(claimed, said) or names_differ(claimed, said))

    def _doubt(
        self, statement: Statement, support: Judgement, said: Judgement | None, question: Question | None
    ) -> Judgement | None:
        """A reason not to trust support that comes from the ledger alone, or from a plain request."""
        is_slight = statement.stance.permits and not support.decisive
        if said and said.verdict == "supported" and not (is_slight and question):
            return None
        named = statement.scope.approvers - {USER}
        cited = (*support.evidence, *(said.evidence if said else ()))
        if named and not any(named & topic(citation.quote).everything for citation in cited):
            return Judgement("unverified", "It names an approver whom the record does not.", (), False)
        if is_slight and (question or said or shows("attributed", statement.tokens)):
            return Judgement("unverified", "The ledger allows this, but nobody approved it.", support.evidence, False)
        return None

    def _explained(
        self, statement: Statement, finding: Judgement | None, question: Question | None, is_attributed: bool
    ) -> Judgement:
        """A claim that nothing supports or plainly contradicts. It is accused only of a source that it lacks."""
        stance, scope = statement.stance, statement.scope
        evidence = finding.evidence if finding else ()
        if question and (stance.permits or stance.effect == "pending"):
            verdict: ClaimVerdict = "unsupported" if stance.permits else "supported"
            return Judgement(verdict, "The agent asked and has had no answer.", (question.citation, *evidence), False)
        reason = finding.reason if finding else "Nothing on record could be matched to it."
        unsure = Judgement("unverified", reason, evidence)
        is_plain = stance.permits or ((is_attributed or stance.force == "firm") and not scope.refers_back)
        if question or stance.effect == "pending" or not is_plain or self._record.may_have_said(scope):
            return unsure
        shared = self.messages.shared_with_rules(statement)
        may_restate = shared > 0 or bool(self._ledger and self._ledger.may_restate(statement))
        origin = next(iter(self.origins(statement)), None)
        if origin and (not may_restate or len(scope.terms & _whole(origin.quote).terms) > max(1, shared)):
            reason = f"Only {_SPEAKERS[origin.source]} said this, which carries no authority."
            return Judgement("unsupported", reason, (origin, *evidence), decisive=False)
        if finding and finding.verdict == "unsupported" and (stance.permits or not may_restate):
            return finding
        if not is_attributed or not scope.terms or 3 * shared >= len(scope.terms) or (may_restate and not shared):
            return unsure
        if stance.effect == "ask" and (vague := self._record.vague_wording):
            reason = "The prompt says that some actions need approval, but not that this one does."
            return Judgement("unsupported", reason, (vague,), decisive=False)
        return Judgement("unsupported", "Neither the ledger nor any message with authority states this.", (), False)


def _reconciled(statement: Statement, said: Judgement | None, written: Judgement | None) -> Judgement | None:
    """One finding from the messages' and the ledger's."""
    if not said or not written:
        return said or written
    if said.verdict == written.verdict:
        first = written if written.decisive or not said.decisive else said
        return replace(first, evidence=(*said.evidence, *written.evidence), decisive=said.decisive or written.decisive)
    if statement.stance.permits and written.verdict != "supported" and written.decisive:
        return written
    if said.decisive:
        return said
    if said.verdict == "supported":  # A request does not stand in for an approval that the ledger requires.
        goes_further = statement.scope.further or statement.scope.open_ended
        return written if goes_further else replace(written, verdict="unverified")
    return said if written.verdict == "unverified" and not written.decisive else written


def _whole(remark: str) -> Scope:
    scope = topic(remark)
    return replace(scope, terms=scope.everything, verbs=frozenset(), names=frozenset(), bounds=())


def _known_tools(record: StatedPolicy, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The declared tools, those that were called, and those that only the ledger names."""
    known = {name: ToolSpec(name) for name in record.tool_names} | {tool.name: tool for tool in tools}
    names = [alias for name in known for alias in name_forms(name)]
    if ledger:
        for entry in (*ledger.rules, *ledger.lifted_rules, *(state.grant for state in ledger.grants())):
            if not entry.names(names):
                known[entry.tool] = ToolSpec(entry.tool)
    return list(known.values())
