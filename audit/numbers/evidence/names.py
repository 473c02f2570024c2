"""The names by which a text can refer to a record."""

from collections.abc import Iterator

from ..read.moments import implied_keys
from ..read.naming import name_tokens
from .facts import Node


def names_in(node: Node) -> Iterator[tuple[str, str, frozenset[str]]]:
    """The field, text and tokens of a node's key, text values, dates and identifiers, and of its parts' too."""
    if isinstance(node.key, str) and node.key and node.parent and not node.key.startswith("line "):
        yield f"in {node.parent.key}", node.key, name_tokens(node.key) | _date_tokens(f"@{node.key}")
    for part in node.parts():
        yield from ((field, text, _value_tokens(field, text)) for field, text in part.names)
        dated = next((fact for fact in part.facts[:30] if fact.form.startswith("@")), None)
        for at, fact in enumerate(part.facts[:30] if part.length is None else ()):
            if fact.form:
                yield str(fact.key), fact.shown(), _date_tokens(fact.form) if fact is dated else frozenset([fact.form])
            elif not fact.in_prose and not fact.value % 1 and (at == 0 or fact.label.lower() == "year"):
                yield fact.label, f"{fact.label} {fact.shown()}", _value_tokens(fact.label, fact.shown())


def _value_tokens(field: str, text: str) -> frozenset[str]:
    """A value too short to be a name is one together with its field, as in "Line C" or "Sample 4"."""
    return name_tokens(text) or name_tokens(f"{field} {text}") - name_tokens(field)


def _date_tokens(key: str) -> frozenset[str]:
    """A record is named by its first date, or by that date's month or year."""
    return frozenset((*implied_keys(key), f"@{key[5:8]}", key[1:5]) if key[1:5].isdigit() else (key,))
