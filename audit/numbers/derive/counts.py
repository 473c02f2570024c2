"""Verifies a count against the list that it counts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from ...text.words import stem
from ..evidence.facts import GENERIC_TERMS, Node
from ..evidence.store import FactStore
from ..match.support import Support, combined
from ..read.claims import Mention
from ..read.units import DAY, Unit
from ..read.vocabulary import cue, label_terms, split_words, terms
from .answer import AnswerTrace

_MAX_ITEMS = 5000
"""Longer lists are only counted whole."""
_ANY_THING = GENERIC_TERMS | terms("options things ones lines")
_REPORTS = cue(r"f[io]u?nd there\b ha(?:ve|s)\b return list show match got\b contain all\b across total here\b")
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
    return _count_results(claim, roots)


def list_length(value: Decimal, roots: Sequence[Node]) -> Support | None:
    """An operand, such as the 3 of "3 * 50", as the length of a list in a recent result."""
    lists = (node for root in roots[:6] for node in _outer_lists(root, 2))
    return next((_support(node, int(value), "count") for node in lists if node.length == value), None)


def _support(node: Node, size: int, formula: str) -> Support:
    return Support("derived", Decimal(size), None, formula, (node.where(),), (node.source.call_id,))


def _lists(claim: Mention, store: FactStore, roots: Sequence[Node]) -> Iterator[tuple[Node, bool]]:
    """The lists that could be meant, and whether the claim's noun is their name."""
    nouns = claim.counted[-1:] or sorted(claim.terms if _OUT_OF.match(claim.after) else claim.near)[:12]
    named = [node for noun in nouns for node in store.lists_named(noun)]
    if not claim.counted and not named and "how many" in store.question.lower():
        named = [node for noun in sorted(terms(store.question))[:30] for node in store.lists_named(noun)]
    if claim.counted and not named:
        named = [node for noun in claim.counted[:-1] for node in store.lists_named(noun) if len(node.title()) == 1]
    yield from ((node, True) for node in named)
    for root in roots[:3]:
        outer = list(_outer_lists(root, 3))
        for node in outer:
            has_own_name = any(isinstance(each.key, str) and terms(each.key) - _ANY_THING for each in node.lineage())
            is_foreign = store.locale.language != "en" or not claim.sentence.isascii()
            is_open = not has_own_name or is_foreign or not _ANY_THING.isdisjoint(claim.counted[-1:])
            is_meant = is_foreign or (claim.counted and (not node.title() or _REPORTS.search(claim.sentence.lower())))
            if node not in named:
                yield node, not named and is_open and len(outer) == 1 and bool(is_meant)


def _outer_lists(node: Node, depth: int) -> Iterator[Node]:
    if node.length is not None:
        yield node
    elif depth:
        for child in node.children[:20]:
            yield from _outer_lists(child, depth - (child.key != ""))


def _sizes(claim: Mention, node: Node, is_named: bool) -> Iterator[tuple[int, str]]:
    assert node.length is not None
    names = [name for child in node.children[:_MAX_ITEMS] for name in dict.fromkeys(child.names)]
    tally = Counter(names) if len(node.children) <= _MAX_ITEMS else Counter()
    said = claim.terms if _OUT_OF.match(claim.after) else claim.near
    kinds = {
        name: size for name, size in tally.items() if name[0] and (words := label_terms(name[1])) and words <= said
    }
    # "3 overdue invoices" is not the whole list if only some of its items are overdue.
    own_words = terms(_NEXT_CLAIM.split(claim.after, 1)[0] + " " + claim.label) - node.title()
    narrowed = any(size < node.length and label_terms(name[1]) & own_words for name, size in kinds.items())
    if is_named and (not narrowed or claim.before.endswith((" of", " of the", "/"))):
        yield node.length, "count"
    for (field, value), size in kinds.items():
        yield size, f"count where {field} is {_state(field, value)}"
    if len(kinds) > 1:
        yield sum(kinds.keys() <= set(child.names) for child in node.children), "count of the items named"
    # Lines of text have no fields, so they are told apart by a word.
    for word in claim.counted:
        if size := sum(size for (field, line), size in tally.items() if not field and word in label_terms(line)):
            yield size, "count of the lines with that word"
    fields = Counter(field for field, _ in tally if _is_field_of(claim, field))
    yield from ((size, f"count of distinct {field}") for field, size in fields.items())


def _state(field: str, name: str) -> str:
    """A true or false field is filed under the word that people use for it, such as "active" or "inactive"."""
    word = field.removeprefix("is_")
    return {word: "true", f"un{word}": "false", f"in{word}": "false"}.get(name, name[:60])


def _is_field_of(claim: Mention, field: str) -> bool:
    words = split_words(field)
    return bool(words) and claim.counted[-1:] == (stem(words[0]),) and words[1:] in ([], ["id"], ["name"])


def _count_periods(value: Decimal, unit: Unit, roots: Sequence[Node]) -> Support | None:
    """A number of months, say, as the length of a series that has a row for each month."""
    names = {stem(unit.name), stem("date")} if unit is DAY else {stem(unit.name)}
    for node in (node for root in roots[:3] for node in _outer_lists(root, 3) if node.length == value):
        fields = [label for row in node.children[-1:] for label in (*(f.label for f in row.facts), *dict(row.names))]
        if unit.dimension == "time" and any(label_terms(field) & names for field in fields):
            return _support(node, int(value), "count")
    return None


def _count_results(claim: Mention, roots: Sequence[Node]) -> Support | None:
    """Things that were looked up one by one, as in "your 2 accounts"."""
    found = {
        name: root for root in roots for top in root.children[:1] for name in top.names if _is_field_of(claim, name[0])
    }
    if len(found) < 2 or len(found) != claim.amounts[0].value or len(claim.counted) > 1:
        return None
    parts = [_support(root, 1, "") for root in found.values()]
    return combined(claim.amounts[0].value, None, f"count of distinct {next(iter(found))[0]}", parts)


def count_listed(answer: AnswerTrace, index: int) -> Support | None:
    """A count of the things that the answer goes on to list, if each of them is supported."""
    claim = answer.claims[index]
    if not claim.counted or not 1 < (size := claim.amounts[0].value) <= 50:
        return None
    around = range(max(0, index - 20), min(len(answer.claims), index + 400))
    cited = [(answer.claims[i], found) for i in around if (found := answer.supports.get(i)) and found.verdict == "tool"]
    by_line = {other.line: support for other, support in reversed(cited)}
    items = listed_lines(answer.layout.lines, claim.line)
    below = [next((by_line[line] for line in item if line in by_line), None) for item in items]
    inline = {c.written: support for c, support in cited if c.line == claim.line and c.reading.kind == "identifier"}
    for listed in (below, list(inline.values())):
        distinct = {support.places: support for support in listed if support}
        if len(distinct) == len(listed) == size:
            return combined(size, None, "count of the items listed", list(distinct.values()))
    return None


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
