"""Verifies a count against the list that it counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from ....record.pacing import giving_way
from ...text.words import stem
from ..evidence.facts import Node
from ..evidence.store import FactStore
from ..match.support import Support, combined
from ..read.claims import Mention
from ..read.units import DAY, Unit
from ..read.vocabulary import label_terms, terms
from .answer import AnswerTrace

_MAX_ITEMS = 5000
"""Longer lists are only counted whole."""
_NEXT_CLAIM = re.compile(r"[0-9:,;(]| (?:and|but|of which) ")
_OUT_OF = re.compile(r"(?: out)? of |/")
_LIST_ITEM = re.compile(r"([ \t]*)(?:[-*•+]|[0-9]{1,3}[.)]|#{1,4}) |\|")


def count(claim: Mention, store: FactStore, roots: Sequence[Node]) -> Support | None:
    """A whole number as the length of a list, or the number of its items that are of a kind the sentence names."""
    amount = claim.amounts[0]
    if amount.step != 1 or amount.value < 0 or claim.is_year:
        return None
    if amount.unit:
        return _count_periods(amount.value, amount.unit, roots)
    for node, is_named in _lists(claim, store, roots):
        for size, formula in _sizes(claim, node, is_named):
            if size == amount.value:
                return _support(node, size, formula)
    return None


def _support(node: Node, size: int, formula: str) -> Support:
    return Support("derived", Decimal(size), None, formula, (node.where(),), (node.source.call_id,))


def _lists(claim: Mention, store: FactStore, roots: Sequence[Node]) -> Iterator[tuple[Node, bool]]:
    """The lists that could be meant, and whether the claim's noun is their name."""
    nouns = claim.counted[-1:] or sorted(claim.terms if _OUT_OF.match(claim.after) else claim.near)[:12]
    named = [node for noun in nouns for node in store.lists_named(noun)]
    yield from ((node, True) for node in named)
    for root in roots[:3]:
        outer = list(_outer_lists(root, 3))
        # Tools and people call things differently, so a list of any name may be meant if none has this one.
        is_meant = bool(claim.counted) or not claim.is_english or claim.written.isalpha()
        yield from ((node, is_meant and not named and len(outer) <= 2) for node in outer if node not in named)


def _outer_lists(node: Node, depth: int) -> Iterator[Node]:
    if node.length is not None:
        yield node
    elif depth:
        for child in node.children[:20]:
            yield from _outer_lists(child, depth - (child.key != ""))


def _sizes(claim: Mention, node: Node, is_named: bool) -> Iterator[tuple[int, str]]:
    assert node.length is not None
    items = node.children if len(node.children) <= _MAX_ITEMS else ()
    tally = Counter(name for child in giving_way(items) for name in dict.fromkeys(child.names))
    said = claim.terms if _OUT_OF.match(claim.after) else claim.near
    kinds = {
        name: size
        for name, size in giving_way(tally.items())
        if name[0] and (words := label_terms(name[1])) and words <= said
    }
    # "3 overdue invoices" is not the whole list if only some of its items are overdue.
    own_words = terms(_NEXT_CLAIM.split(claim.after, 1)[0] + " " + claim.label) - node.title()
    narrowed = any(size < node.length and label_terms(name[1]) & own_words for name, size in kinds.items())
    if is_named and (not narrowed or claim.before.endswith((" of", " of the", "/"))):
        yield node.length, "count"
    for (field, value), size in kinds.items():
        yield size, f"count where {field} is {_state(field, value)}"


def _state(field: str, name: str) -> str:
    """A true or false field is filed under the word that people use for it, such as "active" or "inactive"."""
    word = field.removeprefix("is_")
    return {word: "true", f"un{word}": "false", f"in{word}": "false"}.get(name, name[:60])


def _count_periods(value: Decimal, unit: Unit, roots: Sequence[Node]) -> Support | None:
    """A number of months, say, as the length of a series that has a row for each month."""
    names = {stem(unit.name), stem("date")} if unit is DAY else {stem(unit.name)}
    for node in (node for root in roots[:3] for node in _outer_lists(root, 3) if node.length == value):
        row = node.children[-1] if node.children else node
        tree = row.reader.tree
        fields = {*(tree.fields[at].label for at in row.facts.numbers if not tree.fields[at].slot), *dict(row.names)}
        if unit.dimension == "time" and any(label_terms(field) & names for field in fields):
            return _support(node, int(value), "count")
    return None


def count_cited(answer: AnswerTrace, claim: Mention) -> Support | None:
    """A count of what the answer goes on to list, or of the items of one list or results of one tool that it cites."""
    if not claim.counted or not 1 < (size := claim.amounts[0].value) <= 50:
        return None
    listed = listed_lines(answer.layout.lines, claim.line)
    lists: dict[object, dict[object, Support]] = defaultdict(dict)
    for at, support in islice(answer.supports.items(), 400):
        lists["calls"] |= dict.fromkeys(support.call_ids, support) if support.fact is None else {}
        if support.fact and support.verdict == "tool":
            lists[None] |= {item: support for item in listed if answer.claims[at].line in item}
            for node in support.fact.node.lineage():
                if not node.parent or (node.parent.length and node.key != ""):
                    lists[node.parent or node.source.tool].setdefault(node, support)
    items = next((list(items.values()) for items in lists.values() if len(items) == size), None)
    return combined(size, None, "count of the items cited", items) if items else None


def listed_lines(lines: Sequence[str], after: int) -> list[range]:
    """The lines of each item of the list or table that follows a line."""
    starts: list[int] = []
    style, end = None, after + 1
    for end in range(after + 1, min(len(lines), after + 400) + 1):
        line = lines[end] if end < len(lines) else "."
        item = _LIST_ITEM.match(line)
        kind = item and re.sub("[0-9]+", "1", item[0])
        if kind and kind == (style := style or kind):
            starts.append(end)
        elif line.strip() and not item and not line.startswith((" ", "\t")):
            break
    starts = starts[2:] if style == "|" else starts
    return [range(start, stop) for start, stop in zip(starts, [*starts[1:], end], strict=False)]
