"""What the reader returns: a span of text and the values it can stand for."""

import decimal
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from .units import ONE, Unit

ARITHMETIC = decimal.Context(prec=60, traps=[])
"""The context of every check, so that the host's own decimal settings cannot change a verdict."""

Kind = Literal["number", "date", "time", "identifier"]
Sign = Literal["", "+", "-", "?"]
""""?" is a sign that may be none: parentheses, or a dash that could be a bullet."""


class Amount(NamedTuple):
    """For "$1.2 million": the value 1200000, stated in steps of 100000, in dollars, at a scale of 1000000."""

    value: Decimal
    step: Decimal
    unit: Unit | None = None
    scale: Decimal = ONE


@dataclass(slots=True)
class Reading:
    """One number, date, time or identifier.

    `amounts` holds each way to read it as a quantity, likeliest first; `keys` holds each spelling-free form in which
    it is compared as a whole. `parts` are tried when the whole is not found, as for 3/4. An `optional` reading is
    usually just a word, such as "one" or "S3".
    """

    start: int
    end: int
    kind: Kind = "number"
    amounts: tuple[Amount, ...] = ()
    keys: tuple[str, ...] = ()
    sign: Sign = ""
    optional: bool = False
    parts: tuple["Reading", ...] = ()
    in_range: bool = False


def show(value: Decimal) -> str:
    """A value as it appears in a formula."""
    rounded = decimal.Context(prec=max(12, min(value.adjusted() + 3, 40))).normalize(value)
    return f"{rounded:f}" if abs(rounded.adjusted()) < 30 else str(rounded)
