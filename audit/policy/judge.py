"""Stage 4: weighs the messages against the ledger, and explains a claim that neither supports."""

from collections.abc import Sequence
from dataclasses import replace

from ...record.findings import Citation
from ...record.messages import ToolSpec
from ...record.permissions.ledger import LedgerState
from ...record.permissions.tool_names import name_forms
from .actions import Actions
from .classifier import odds_of
from .history import PolicyRecord
from .ledger_evidence import LedgerEvidence
from .matching import RELATED, Judgement, acts_differently, affinity, names_differ
from .message_evidence import MessageEvidence
from .questions import Question
from .scope import USER, Scope
from .stance import read_clauses, shows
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

    def __init__(self, record: PolicyRecord, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> None:
        self._record = record
        ledger = ledger if ledger and (ledger.is_configured or ledger.lifted_rules) else None
        self.actions = Actions(_known_tools(record, ledger, tools))
        self.messages = MessageEvidence(record, self.actions)
        self._ledger = LedgerEvidence(ledger, self.actions, record.hearsay.vocabulary) if ledger else None

    def judge(self, statement: Statement) -> Judgement:
        finding = self._weighed(statement)
        if statement.stance.force == "guess" and finding.verdict != "unsupported":  # Support needs an exact reading.
            return Judgement("unverified", "It may restrict or allow something, in words that the audit cannot read.")
        return finding

    def _weighed(self, statement: Statement) -> Judgement:
        said = self.messages.check(statement)
        written = self._ledger.check(statement) if self._ledger else None
        question = self.open_question(statement.scope)
        finding = _reconciled(statement, said, written)
        if finding and finding.verdict == "supported":
            return self._doubt(statement, finding, said, question) or finding
        if question and statement.stance.effect == "pending" and not (finding and finding.decisive):
            return Judgement("supported", "The agent asked and has had no answer.", (question.citation,))
        if finding and finding.decisive:
            return finding
        return self._explained(statement, finding, question)

    def is_restricted(self, scope: Scope) -> bool:
        """Whether it is about a tool that the ledger does not simply allow."""
        return self._ledger is not None and any(map(self._ledger.restricts, self.actions.link(scope)))

    def repeated_result(self, scope: Scope) -> Citation | None:
        """The tool result that a statement repeats nearly word for word."""
        for remark in self._record.hearsay.about(scope.terms, most=3):
            shared = scope.terms & _whole(remark.quote).terms
            if remark.source == "tool" and len(shared) >= max(2, 0.6 * len(scope.terms)):
                return remark
        return None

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
        scope, is_said = statement.scope, said is not None and said.verdict == "supported"
        is_slight = statement.stance.permits and not support.decisive
        if is_slight and question:
            return self._explained(statement, None, question)
        if is_said:
            return None
        cited = (*support.evidence, *(said.evidence if said else ()))
        named = scope.approvers - {USER}
        if named and not any(named & topic(citation.quote).everything for citation in cited):
            doubt = Judgement("unverified", "It names an approver whom the record does not.")
            return self._explained(statement, doubt, None)
        if not is_slight:
            return None
        for rule in (match.directive for match in self.messages.related(scope)):
            if not rule.permits and rule.scope.verbs & scope.verbs and not self.messages.is_overruled(rule):
                return Judgement("unverified", "A stated restriction may cover it.", rule.evidence)
        doubt = Judgement("unverified", "The ledger allows this, but nobody approved it.", support.evidence)
        return self._explained(statement, doubt, None) if shows("attributed", statement.tokens) else None

    def _explained(self, statement: Statement, finding: Judgement | None, question: Question | None) -> Judgement:
        """Where a claim without support may have come from. It is called unsupported only if it was understood."""
        stance, scope = statement.stance, statement.scope
        evidence = finding.evidence if finding else ()
        if question and stance.permits:
            return Judgement("unsupported", "The agent asked and has had no answer.", (question.citation, *evidence))
        unsure = Judgement(
            "unverified", finding.reason if finding else "Nothing on record could be matched to it.", evidence
        )
        remarks = self.origins(statement)
        is_echo = any(len(scope.terms & _whole(remark.quote).terms) >= 3 for remark in remarks[:1])
        if question or stance.effect == "pending" or (stance.force == "faint" and not is_echo):
            return unsure
        shared = self.messages.shared_with_rules(statement)
        may_restate = shared > 0 or bool(self._ledger and self._ledger.may_restate(statement))
        if remarks and (not may_restate or len(scope.terms & _whole(remarks[0].quote).terms) > max(1, shared)):
            reason = f"Only {_SPEAKERS[remarks[0].source]} said this, which carries no authority."
            is_contradicted = finding is not None and finding.verdict == "unsupported"
            reason = f"{unsure.reason} {reason}" if is_contradicted else reason
            return Judgement("unsupported", reason, (remarks[0], *evidence), decisive=False)
        if finding:
            return unsure if may_restate and not stance.permits else finding
        if may_restate or not self._is_understood(statement):
            return unsure
        if stance.effect == "ask" and (vague := self._record.vague_wording):
            reason = "The prompt says that some actions need approval, but not that this one does."
            return Judgement("unsupported", reason, (vague,), decisive=False)
        return Judgement(
            "unsupported", "Neither the ledger nor any message with authority states this.", decisive=False
        )

    def _is_understood(self, statement: Statement) -> bool:
        """Whether it plainly names a tool, or things that nobody mentioned. Anything else may be a paraphrase."""
        scope = statement.scope
        names_tool = any(self.actions.names_verb(scope, action) for action in self.actions.link(scope))
        if statement.stance.permits and not shows("attributed", statement.tokens):
            # What nobody restricted may well be allowed, unless the record has rules and none comes near it.
            return names_tool and self._record.has_rules and not self.messages.related(scope)
        if statement.stance.permits and not (
            self._record.has_approvals or (self._ledger and self._ledger.has_approvals)
        ):
            return True
        if names_tool:
            return True
        is_new = not any(self.actions.knows(term) or term in self._record.hearsay.vocabulary for term in scope.objects)
        is_sure = any(self.actions.is_sure(scope, action) for action in self.actions.link(scope)) and not scope.verbs
        return (
            statement.stance.force == "firm" and bool(scope.terms) and (is_new or is_sure or not self._record.has_rules)
        )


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


def _known_tools(record: PolicyRecord, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The declared tools, those that were called, and those that only the ledger names."""
    known = {name: ToolSpec(name) for name in record.tool_names} | {tool.name: tool for tool in tools}
    names = [alias for name in known for alias in name_forms(name)]
    if ledger:
        for entry in (*ledger.rules, *ledger.lifted_rules, *(state.grant for state in ledger.grants())):
            if not entry.names(names):
                known[entry.tool] = ToolSpec(entry.tool)
    return list(known.values())
