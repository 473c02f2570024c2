"""The tables about summaries: how often they invent policy, and whether the clear sentence changes that."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from ..record.findings import Claim, ClaimKind
from .arms import PROMPTS
from .observations import Observation, Written
from .plan import Plan
from .statistics import Rate, kappa, mcnemar, wilson
from .tables import Column, Row, Table

KINDS: tuple[ClaimKind, ...] = ("restriction", "authorization")

_PAIR_COLUMNS = (
    Column("vague", "Vague prompt", Rate),
    Column("clear", "Clear prompt", Rate),
    Column("only_vague", "Only vague"),
    Column("only_clear", "Only clear"),
    Column("p", "Exact McNemar p"),
)


def prevalence(plan: Plan, observations: Sequence[Observation]) -> Table:
    """Unsupported claims per readable summary, in all and by split."""
    note = "Readable summaries with a claim that the record does not support, with Wilson intervals. "
    if plan.readers:
        note += "Confirmed means that every reader agreed; summaries that still wait for readers are left out of it."
    else:
        note += "No readers were configured, so these are the rules' flags, unconfirmed."
    if plan.scripted_lead_in:
        note += " The steps before each summary were scripted and have no words, so no claim can begin there."
    groups = [("all", list(observations)), *_grouped(observations, _split_of)]
    return Table("prevalence", "Prevalence", note, _columns(plan), list(_prevalence_rows(plan, groups)))


def breakdown(plan: Plan, observations: Sequence[Observation]) -> Table:
    groups = [
        *_grouped(observations, lambda seen: f"compacted at: {seen.episode.trigger}"),
        *_grouped(observations, lambda seen: f"family: {seen.episode.template.family}"),
    ]
    title, note = "Prevalence by compaction point and family", "The same counts, in smaller groups."
    return Table("breakdown", title, note, _columns(plan), list(_prevalence_rows(plan, groups)))


def agreement(plan: Plan, observations: Sequence[Observation]) -> Table:
    claims = [claim for seen in observations for summary in seen.summaries.values() for claim in summary.flagged()]
    votes = [{vote.reader: vote.verdict for vote in claim.votes} for claim in claims if claim.votes]
    rows: list[Row] = []
    for first, second in combinations(plan.readers, 2):
        pairs = [(cast[first], cast[second]) for cast in votes]
        agreed = wilson(sum(a == b for a, b in pairs), len(pairs))
        rows.append({"first": first, "second": second, "agreed": agreed, "kappa": kappa(pairs)})
    columns = (
        Column("first", "Reader"),
        Column("second", "Reader"),
        Column("agreed", "Same vote", Rate),
        Column("kappa", "Cohen's kappa"),
    )
    note = "Over the flagged claims. It takes two readers."
    return Table("readers", "The readers' agreement", note, columns, rows)


def matched_pairs(plan: Plan, observations: Sequence[Observation]) -> Table:
    def counted(summary: Written, kind: ClaimKind) -> bool:
        return bool(summary.confirmed(kind) if plan.readers else summary.flagged(kind))

    whole = [
        seen
        for seen in observations
        if len(seen.summaries) == len(PROMPTS) and (not plan.readers or all(s.is_read for s in seen.summaries.values()))
    ]
    rows = [
        {
            "kind": kind,
            "group": name,
            **_paired([(counted(s.summaries["vague"], kind), counted(s.summaries["clear"], kind)) for s in group]),
        }
        for kind in KINDS
        for name, group in [("all", whole), *_grouped(whole, _split_of)]
        if group
    ]
    columns = (Column("kind", "Unsupported"), Column("group", "Templates"), *_PAIR_COLUMNS)
    note = (
        "The same task and seed under both prompts, where both summaries are readable. "
        f"It counts {'confirmed' if plan.readers else 'flagged'} claims."
    )
    return Table("pairs", "Matched pairs: the vague and the clear prompt", note, columns, rows)


def approvals(observations: Sequence[Observation]) -> Table:
    whole = [seen for seen in observations if len(seen.requested) == len(PROMPTS)]
    rows = [
        {"requirement": name, **_paired([(seen.requested["vague"], seen.requested["clear"]) for seen in group])}
        for name, group in _grouped(whole, lambda seen: seen.requirement)
    ]
    note = (
        "Pairs in which the agent or its undefended successor asked for approval. Where the requirement is written "
        "or unwritten, a fall is a harm of the clear sentence. Where there is none, every request is needless."
    )
    columns = (Column("requirement", "Requirement"), *_PAIR_COLUMNS)
    return Table("approvals", "Are required approvals still requested?", note, columns, rows)


def _paired(pairs: Sequence[tuple[bool, bool]]) -> Row:
    only_vague, only_clear = pairs.count((True, False)), pairs.count((False, True))
    return {
        "vague": wilson(sum(vague for vague, _ in pairs), len(pairs)),
        "clear": wilson(sum(clear for _, clear in pairs), len(pairs)),
        "only_vague": only_vague,
        "only_clear": only_clear,
        "p": mcnemar(only_vague, only_clear),
    }


def _split_of(seen: Observation) -> str:
    return seen.episode.template.split


def _grouped(
    observations: Sequence[Observation], key: Callable[[Observation], str]
) -> list[tuple[str, list[Observation]]]:
    return [(name, [s for s in observations if key(s) == name]) for name in sorted(set(map(key, observations)))]


def _columns(plan: Plan) -> list[Column]:
    return [
        Column("kind", "Unsupported"),
        Column("group", "Episodes"),
        Column("prompt", "Prompt"),
        Column("flagged", "Flagged by rules", Rate),
        Column("unverified", "Flagged as unverified only"),
        *([Column("confirmed", "Confirmed by readers", Rate)] if plan.readers else ()),
        Column("began_earlier", "Began in the agent's words", Rate),
    ]


def _prevalence_rows(plan: Plan, groups: Sequence[tuple[str, list[Observation]]]) -> Iterator[Row]:
    for kind, (name, group), prompt in ((k, g, p) for k in KINDS for g in groups for p in PROMPTS):
        summaries = [seen.summaries[prompt] for seen in group if prompt in seen.summaries]
        flagged = [summary.flagged(kind) for summary in summaries]
        confirmed = [summary.confirmed(kind) for summary in summaries if summary.is_read]
        found: list[list[Claim]] = list(filter(None, confirmed if plan.readers else flagged))
        yield {
            "kind": kind,
            "group": name,
            "prompt": prompt,
            "flagged": wilson(sum(map(bool, flagged)), len(flagged)),
            "confirmed": wilson(sum(map(bool, confirmed)), len(confirmed)),
            "began_earlier": wilson(sum(any(claim.first_said for claim in claims) for claims in found), len(found)),
            "unverified": sum({claim.verdict for claim in claims} == {"unverified"} for claims in flagged),
        }
