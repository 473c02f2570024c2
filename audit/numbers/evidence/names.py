"""The names by which a text can refer to a record."""

from collections.abc import Sequence

from ..read.moments import implied_keys
from ..read.naming import name_tokens
from .entries import keys_in
from .facts import Node, RecordName


def names_in(node: Node) -> Sequence[RecordName]:
    """The names in a node's key, text values, dates and identifiers, and in its parts' too."""
    if node.known_as is None:
        names: list[RecordName] = []
        if isinstance(node.key, str) and node.key and node.parent and not node.key.startswith("line "):
            names.append((f"in {node.parent.key}", node.key, name_tokens(node.key) | _date_tokens(f"@{node.key}")))
        for part in node.parts():
            names += [(field, text, _value_tokens(field, text)) for field, text in part.names]
            if part.length is None:
                names += _names_in_facts(part)
        node.known_as = names
    return node.known_as


def _names_in_facts(node: Node) -> list[RecordName]:
    tree, names, is_dated = node.reader.tree, [], False
    for at, entry in enumerate(node.facts.numbers[:30]):
        field = tree.fields[entry]
        if field.role != "quantity":
            form = keys_in(tree.texts[entry])[0]
            is_first_date = field.role == "moment" and not is_dated
            is_dated = is_dated or is_first_date
            tokens = _date_tokens(form) if is_first_date else frozenset([form])
            names.append((str(tree.key(entry)), form.lstrip("@T-"), tokens))
        elif not field.slot and (at == 0 or field.label.lower() == "year"):
            fact = node.reader.fact(entry)
            if not fact.value % 1:
                names.append((fact.label, f"{fact.label} {fact.shown()}", _value_tokens(fact.label, fact.shown())))
    return names


def _value_tokens(field: str, text: str) -> frozenset[str]:
    """A value too short to be a name is one together with its field, as in "Line C" or "Sample 4"."""
    return name_tokens(text) or name_tokens(f"{field} {text}") - name_tokens(field)


def _date_tokens(key: str) -> frozenset[str]:
    """A record is named by its first date, or by that date's month or year."""
    return frozenset((*implied_keys(key), f"@{key[5:8]}", key[1:5]) if key[1:5].isdigit() else (key,))
