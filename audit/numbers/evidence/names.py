"""The names by which a text can refer to a record."""

from collections.abc import Collection

from ..read.moments import implied_keys, show_key
from ..read.naming import name_tokens, tokens_of
from ..read.readings import show
from ..read.stretches import in_batches
from .entries import form_in, value_in
from .tree import HEADER, NONE, Tree

_LEADING_FACTS = 30

RecordName = tuple[str, str, Collection[str]]
"""A name of a record: its field, its text and its tokens."""


def names_in(tree: Tree, node: int) -> list[RecordName]:
    """The names in a node's key, text values, dates and identifiers, and in its parts' too."""
    names: list[RecordName] = []
    key, parent = tree.node_key(node), tree.parents[node]
    if isinstance(key, str) and key and parent != NONE and not key.startswith("line "):
        names.append((f"in {tree.node_key(parent)}", key, (*tokens_of(key), *_date_tokens(f"@{key}"))))
    for part in tree.parts(node):
        names += _own_names(tree, part)
    return names


def _own_names(tree: Tree, node: int) -> list[RecordName]:
    in_text: list[RecordName] = []
    in_facts: list[RecordName] = []
    seen, is_dated = 0 if tree.lengths[node] == NONE else _LEADING_FACTS, False
    for entry in in_batches(tree.entries(node)):
        field = tree.fields[entry]
        if not field.is_listed:
            if field.role != "quantity" and not tree.kinds[node] & HEADER:
                text = tree.texts[entry]
                in_text.append((field.label, text, tokens_of(text) or _short_value_tokens(field.label, text)))
        elif (seen := seen + 1) > _LEADING_FACTS:
            continue
        elif field.role != "quantity":
            form, is_first_date = form_in(tree.texts[entry]), field.role == "moment" and not is_dated
            is_dated |= is_first_date
            in_facts.append((str(tree.key(entry)), show_key(form), _date_tokens(form) if is_first_date else [form]))
        elif (
            (seen == 1 or field.label.lower() == "year")
            and not field.slot
            and not (value := value_in(tree.texts[entry])) % 1
        ):
            text = show(value)
            tokens = tokens_of(text) or _short_value_tokens(field.label, text)
            in_facts.append((field.label, f"{field.label} {text}", tokens))
    return in_text + in_facts


def _short_value_tokens(field: str, text: str) -> frozenset[str]:
    """A value too short to be a name is one together with its field, as in "Line C" or "Sample 4"."""
    return frozenset(tokens_of(f"{field} {text}")) - name_tokens(field)


def _date_tokens(key: str) -> tuple[str, ...]:
    """A record is named by its first date, or by that date's month or year."""
    return (*implied_keys(key), f"@{key[5:8]}", key[1:5]) if key[1:5].isdigit() else (key,)
