"""The stored form of a value or a name: a field, which many entries share, and a short text of its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from ..read.units import PERCENT, Unit

Role = Literal["quantity", "moment", "code", "name", "alias"]
"""A code is an identifier. An alias is a name that a record takes from elsewhere, such as the call's arguments."""

Column = tuple[str | int, Unit | None, bool]
"""The same for the values of one field in all records. In prose, the words on either side stand for a field."""


@dataclass(slots=True, eq=False)
class Field:
    """All that is known of an entry but its text. Without a `key`, the entry's position in its list is its key."""

    role: Role
    key: str | None
    label: str
    unit: Unit | None = None
    in_table: bool = False
    slot: str = ""
    """Set in prose only."""
    sign_unsure: bool = False
    is_listed: bool = True
    """Whether it is among its node's facts. A second reading of a value is not, nor is the number in a key."""
    is_indexed: bool = True
    """Whether a look-up finds it."""
    has_moment: bool = False
    """Whether a date or time is among its keys, as with the code 3/4."""

    def column(self, position: int) -> Column:
        # A table may mark the currency in its first row only, and a small percentage is filed without its unit.
        is_unmarked = self.in_table or (self.unit is PERCENT and not self.slot)
        name = self.slot or self.label or (position if self.key is None else self.key)
        return name, None if is_unmarked else self.unit, self.role == "moment"


shared_field = lru_cache(maxsize=4096)(Field)

Entry = tuple[Field, str]
"""A name's text is the name. A value's has up to three lines, which the functions below take apart.

They are the number or the keys (between tabs), the words around it in prose, and an identifier as it was written.
"""


def keyed_text(keys: tuple[str, ...], words: str, written: str) -> str:
    return "\t".join(keys) + f"\n{words}\n{written}"


def value_in(text: str) -> Decimal:
    return Decimal(text.partition("\n")[0])


def values_in(texts: Iterable[str]) -> list[Decimal]:
    return [Decimal(text.partition("\n")[0]) for text in texts]


def form_in(text: str) -> str:
    """The first of the keys."""
    return text.partition("\n")[0].partition("\t")[0]


def keys_in(text: str) -> list[str]:
    return text.partition("\n")[0].split("\t")


def written_in(text: str) -> str:
    return text.rpartition("\n")[2]


def label_of(field: Field, text: str) -> str:
    if not field.slot or not field.is_listed:
        return field.label
    words = text.split("\n")[1]
    return f"{field.label} {words}".strip()
