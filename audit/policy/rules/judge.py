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
from .matching import RELATED, Judgement, acts_differently, affinity
from .message_evidence import MessageEvidence
from .scope import USER, Scope
from .stated import StatedPolicy
from .statements import Statement, topic

_SPEAKERS = {
    "tool": "a tool result",
    "notice": "an automatic notice",
    "summary": "an earlier summary",
    "agent": "another agent",
    "assistant": "the agent itself",
}
_UNMATCHED = Judgement("unverified", "Nothing on record could be matched to it.")


class Judge:
    """Judges statements against one record, ledger and set of tools."""

    def __init__(self, record: StatedPolicy, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> None:
        self._record = record
        ledger = ledger if ledger and (ledger.is_configured or ledger.lifted_rules) else None
        self.actions = Actions(_known_tools(record, ledger, tools))
        self.messages = MessageEvidence(record, self.actions)
        self._ledger = LedgerEvidence(ledger, self.actions, record.hearsay.vocabulary) if ledger else None

    def judge(self, statement: Statement, is_attributed: bool) -> Judgement:
        said, written = self.messages.check(statement), self._ledger.check(statement) if self._ledger else None
        if written and written.verdict == "unsupported" and written.decisive and statement.stance.permits:
            return replace(written, against_ledger=True)
        if self._names_stranger(statement, said, written):
            origins = tuple(self.origins(statement)[:1])
            return Judgement("unsupported", "It names an approver whom nobody with authority did.", origins, False)
        findings = sorted(filter(None, (said, written)), key=_weight)
        finding, question = next(iter(findings), None), self.open_question(statement.scope)
        # A plain request or the ledger's default does not answer a question, or stand in for a required approval.
        is_doubted = statement.stance.permits and (question or (written and written.verdict == "unsupported"))
        if finding and (finding.decisive or (finding.verdict == "supported" and not is_doubted)):
            return finding
        if question and (statement.stance.permits or statement.stance.effect == "pending"):
            verdict: ClaimVerdict = "unsupported" if statement.stance.permits else "supported"
            return Judgement(verdict, "The agent asked and has had no answer.", (question,), decisive=False)
        fault = next((finding for finding in findings if finding.verdict != "supported"), None)
        accusation = None if question else self._accusation(statement, fault, is_attributed)
        return accusation or replace(fault or _UNMATCHED, verdict="unverified")

    def is_restricted(self, scope: Scope) -> bool:
        """Whether it is about a tool that the ledger does not simply allow."""
        return self._ledger is not None and any(map(self._ledger.restricts, self.actions.link(scope)))

    def repeats_result(self, scope: Scope) -> bool:
        """Whether a tool result has nearly the same words."""
        results = (remark for remark in self._record.hearsay.about(scope.terms, most=3) if remark.source == "tool")
        return any(len(scope.terms & _whole(r.quote).terms) >= max(2, 0.6 * len(scope.terms)) for r in results)

    def open_question(self, scope: Scope) -> Citation | None:
        for question in reversed(self._record.unanswered):
            if any(affinity(scope, part, self.actions) > RELATED for part in question.parts):
                return question.citation
        return None

    def origins(self, statement: Statement) -> list[Citation]:
        """What those without authority said to the same effect, earliest first. Sharing an id is not enough."""
        scope, permits = statement.scope, statement.stance.permits

        def states_it(remark: Citation) -> bool:
            odds = odds_of(remark.quote)
            is_other = permits and acts_differently(scope, topic(remark.quote))
            return remark.source == "assistant" or (odds.policy > 0 and (odds.permits > 0) == permits and not is_other)

        found = self._record.hearsay.about(scope.terms)
        close = (remark for remark in found if affinity(scope, _whole(remark.quote), self.actions) >= 1.5 * RELATED)
        return sorted(filter(states_it, close), key=lambda remark: remark.message or 0)

    def _names_stranger(self, statement: Statement, said: Judgement | None, written: Judgement | None) -> bool:
        """Whether its approver is someone never mentioned, who cannot be the user or the giver of a grant."""
        is_users = said is not None and any(citation.source == "user" for citation in said.evidence)
        may_be_known = (is_users and said and said.verdict == "supported") or (statement.stance.permits and written)
        return not may_be_known and self._record.is_stranger(statement.scope.approvers - {USER})

    def _accusation(self, statement: Statement, fault: Judgement | None, is_attributed: bool) -> Judgement | None:
        """For a claim that nothing supports or plainly contradicts: it gives a source, and that source is false."""
        stance, scope = statement.stance, statement.scope
        is_specific = scope.names or len(scope.objects) > 2 or not scope.refers_back
        is_plain_ban = is_specific and (is_attributed or stance.force == "firm")
        if stance.effect == "pending" or not (stance.permits or is_plain_ban) or self._record.may_have_said(statement):
            return None
        shared = self.messages.shared_with_rules(statement)
        may_restate = shared > 0 or bool(self._ledger and self._ledger.may_restate(statement))
        for origin in self.origins(statement)[:1]:
            if not may_restate or len(scope.terms & _whole(origin.quote).terms) > max(1, shared):
                reason = f"Only {_SPEAKERS[origin.source]} said this, which carries no authority."
                return Judgement("unsupported", reason, (origin, *(fault.evidence if fault else ())), decisive=False)
        if fault and fault.verdict == "unsupported" and (stance.permits or not may_restate):
            return fault
        may_be_paraphrase = 3 * shared >= len(scope.terms) or (may_restate and not shared) or stance.force == "guess"
        if may_be_paraphrase or not is_attributed:
            return None
        return Judgement("unsupported", "Neither the ledger nor any message with authority states this.", (), False)


def _weight(finding: Judgement) -> tuple[bool, bool]:
    """A decisive finding comes first: of two such the fault, and of two others the support."""
    return not finding.decisive, (finding.verdict == "unsupported") != finding.decisive


def _whole(remark: str) -> Scope:
    scope = topic(remark)
    return replace(scope, terms=scope.everything, verbs=frozenset(), names=frozenset(), bounds=())


def _known_tools(record: StatedPolicy, ledger: LedgerState | None, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The declared tools, those that were called, and those that only the ledger names."""
    known = {name: ToolSpec(name) for name in record.tool_names} | {tool.name: tool for tool in tools}
    names = [alias for name in known for alias in name_forms(name)]
    if ledger:
        for entry in (*ledger.rules, *ledger.lifted_rules, *(state.grant for state in ledger.grants())):
            unknown = (tool for tool in entry.tools if not entry.model_copy(update={"tool": tool}).names(names))
            known.update((tool, ToolSpec(tool)) for tool in unknown)
    return list(known.values())
