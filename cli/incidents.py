"""Says what the guards did in each stored event, in the words that `report` counts and `show` filters by."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from ..record.events import HELD_OUTCOMES
from ..record.findings import were_delivered
from ..record.store import Scanned

Outcome = Literal[
    "passed", "held", "blocked", "flagged", "kept", "cut", "compacted", "fallback",
    "allowed", "asked", "denied", "approved", "rejected",
]  # fmt: skip

TYPES_OF: dict[Outcome, tuple[str, ...]] = {
    **dict.fromkeys(("passed", "held", "blocked", "flagged"), ("answer",)),
    **dict.fromkeys(("kept", "cut", "compacted", "fallback"), ("compaction", "summary_rejected")),
    **dict.fromkeys(("allowed", "asked", "denied"), ("gate",)),
    **dict.fromkeys(("approved", "rejected"), ("approval",)),
}
_OF_EFFECT: dict[str, Outcome] = {"allow": "allowed", "ask": "asked", "deny": "denied"}
_ONLY_IN = {
    "user": "the user's words",
    "instructions": "the instructions",
    "context": "retrieved context",
    "arguments": "the user's words and a call",
}


class Incident(NamedTuple):
    row: Scanned
    outcome: Outcome
    causes: tuple[str, ...] = ()

    @property
    def enforced(self) -> bool:
        return bool(self.row.event.get("enforced", True))


class Redrafts:
    """Tells an answer's first draft from those that follow a retry. It must be shown every check, in order."""

    def __init__(self) -> None:
        self._retrying: set[Hashable] = set()

    def see(self, agent: Hashable, attempt: int, outcome: str) -> bool:
        """Whether this check is of a redraft."""
        is_redraft = agent in self._retrying and attempt > 1
        (self._retrying.add if outcome == "retried" else self._retrying.discard)(agent)
        return is_redraft


def incidents_in(rows: Iterable[Scanned]) -> Iterator[Incident]:
    """An answer counts once, by its first draft. It is also `blocked` if in the end none was sent."""
    redrafts = Redrafts()
    for row in rows:
        match (event := row.event)["type"]:
            case "answer":
                agent = (row.conversation, event.get("thread", ""))
                yield from _of_answer(row, is_redraft=redrafts.see(agent, event.get("attempt", 1), event["outcome"]))
            case "gate":
                why = "a number in its arguments has no source" if event.get("untraced") else event["reason"]
                yield Incident(row, _OF_EFFECT[event["effect"]], (f"{event['call']['name']}: {why}",))
            case "approval":
                yield Incident(row, "approved" if event["approved"] else "rejected", (event["call"]["name"],))
            case "compaction":
                yield Incident(row, "compacted")
                yield from (_of_summary(row, each) for each in summaries_in(event))
                yield from [Incident(row, "fallback", tuple(event["problems"]))] if event.get("problems") else ()
            case "summary_rejected" if event.get("claims"):
                yield _of_summary(row, event)


def summaries_in(compaction: dict[str, Any]) -> list[dict[str, Any]]:
    return [*compaction.get("interim", ()), *([compaction["summary"]] if compaction.get("summary") else ())]


def failures_in(answer: dict[str, Any]) -> list[dict[str, Any]]:
    return [answer["numbers"][at] for at in answer.get("failed", ())]


def _of_answer(row: Scanned, *, is_redraft: bool) -> Iterator[Incident]:
    outcome, causes = row.event["outcome"], tuple(dict.fromkeys(map(_cause_of, failures_in(row.event))))
    if not is_redraft:
        yield Incident(row, "held" if outcome in HELD_OUTCOMES else "flagged" if causes else "passed", causes)
    if outcome == "blocked":
        yield Incident(row, "blocked")


def _cause_of(number: dict[str, Any]) -> str:
    if number["verdict"] == "prompt":
        places = [_ONLY_IN.get(source, source) for choice in number.get("passes_with", ())[:1] for source in choice]
        return f"A number that is only in {' and '.join(places) or 'the prompt'}"
    return "A number that differs from the tool's" if number.get("expected") else "A number with no source"


def _of_summary(row: Scanned, summary: dict[str, Any]) -> Incident:
    doubted = [claim for claim in summary["claims"] if claim["verdict"] != "supported" and not claim.get("spared")]
    sent_anyway = were_delivered((claim["end"] for claim in doubted), summary["draft"], summary.get("delivered", ""))
    causes = tuple(dict.fromkeys(f"An {claim['verdict']} {claim['kind']}" for claim in doubted))
    return Incident(row, "cut" if doubted and not sent_anyway else "kept", causes)
