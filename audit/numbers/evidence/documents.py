"""Turns the text of a result into facts: JSON, reprs, tables and prose, nested inside each other to any mix."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple, TypeVar

from ..read.identifiers import MAX_LENGTH
from ..read.literals import MAX_DEPTH, Numeral, Value, parse, parse_json_at, unescape
from ..read.locales import Conventions
from ..read.markers import without_markers
from ..read.moments import epoch_key
from ..read.quantities import MAX_DIGITS
from ..read.readings import Reading
from ..read.scan import normalise, read_numbers
from ..read.units import PERCENT, Unit, hinted_unit, unit_of_field
from .facts import Fact, Node, Source
from .fields import declared_scales, is_identifier_field, is_name, slot_of, stated_unit, surroundings, unit_for
from .tables import block_names, column_names, table_at

_T = TypeVar("_T")
_NAME_LENGTH = 120
_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,3})?")
_MOMENT_FIELD = re.compile(r"time|date|created|updated|modified|expir|epoch|(?:^|_)(?:at|ts|dt)$|At$", re.IGNORECASE)
_NUMBER_IN_KEY = re.compile("[0-9]|(?:[Tt]wo|hree|our|ive|ix|even|[Tt]en|welve|ty)_?(?i:day|week|month|year)")
_KEY_WORD = re.compile("[A-Z]?[a-z]+|[0-9]+")
_EMBEDDED_JSON = re.compile(r'\{\s*"|\[\s*[{\[]')
_SERIES = ("minutes", "hours", "days", "nights", "weeks", "months", "years")
_BULLET = re.compile(r"(?:[-*•]|[0-9]{1,3}[.)]) ")


class IndexedFact(NamedTuple):
    """A fact with what the store needs to file it: its keys, and the identifier as written."""

    fact: Fact
    keys: tuple[str, ...] = ()
    written: str = ""


class Document:
    """One result or prompt, taken apart. `entries` and `lists` are complete once it is constructed."""

    def __init__(self, text: str, source: Source, locale: Conventions, echoes: frozenset[object] = frozenset()) -> None:
        self.root = Node(source)
        self.entries: list[IndexedFact] = []
        self.lists: list[Node] = []
        self._locale = locale
        self._echoes = echoes
        self._decimals: dict[str, Decimal] = {}
        self.names: dict[tuple[str, str], tuple[str, str]] = {}
        source.scales = declared_scales(text)
        self._add(self.root, "", "", text, None, 0)
        source.size = len(self.entries)

    def _add(self, node: Node, key: str | int, label: str, value: Value, unit: Unit | None, depth: int) -> None:
        if depth > 2 * MAX_DEPTH or value is None:
            return
        if isinstance(value, bool):
            state = label.removeprefix("is_")
            for name in (state,) if value else (f"un{state}", f"in{state}"):
                self._name(node, label, name)
        elif isinstance(value, dict):
            self._add_object(self._child(node, key), label, value, unit, depth + 1)
        elif isinstance(value, list):
            self._add_list(self._child(node, key), label, value, unit, depth + 1)
        elif isinstance(value, Numeral) or _NUMERAL.fullmatch(value.strip()):
            self._add_numeral(node, key, label, value.strip(), unit)
        elif (parsed := parse(value)) is not value:
            self._add(node, key, label, parsed, unit, depth + 1)
        elif value.count("\\n") > 1 and "\n" not in value and ":\\" not in value:  # The text was JSON-escaped twice.
            self._add(node, key, label, unescape(value), unit, depth + 1)
        elif "\n" in value.strip() or _EMBEDDED_JSON.search(value):
            self._add_text(self._child(node, key), value, depth + 1)
        else:
            self._add_line(node, key, label, value, unit)

    def _child(self, parent: Node, key: str | int) -> Node:
        child = Node(parent.source, parent, key)
        parent.children = _appended(parent.children, child)
        return child

    def _name(self, node: Node, field: str, text: str) -> None:
        if len(node.names) < 16:
            node.names = (*node.names, self.names.setdefault((field, text), (field, text)))

    def _count(self, node: Node, length: int) -> None:
        node.length = length
        self.lists.append(node)

    def _add_object(self, node: Node, label: str, fields: dict[str, Value], unit: Unit | None, depth: int) -> None:
        # The fields of `latency_ms` are times, but those of the items in `days` are not.
        inherited = None if label.lower() in _SERIES else unit_of_field(label) or unit
        stated = stated_unit(fields)
        header = fields.get("columns") or fields.get("headers")
        for key, value in fields.items():
            if _NUMBER_IN_KEY.search(key):
                self._add_key(node, key)
            if isinstance(header, list) and value is not header and isinstance(value, list) and _is_grid(value):
                self._add_rows(self._child(node, key), dict(enumerate(value)), list(map(str, header)), 0, depth)
            else:
                self._add(node, key, key, value, unit_for(key, stated, inherited), depth)
        node.is_object = True
        shapes = {key: value.keys() for key, value in fields.items() if isinstance(value, dict)}
        shared = Counter(name for names in shapes.values() for name in names)
        for child in node.children:
            names = shapes.get(str(child.key), ())
            child.has_twin = sum(shared[name] > 1 for name in names) >= max(len(names) / 2, min(len(names), 2), 1)
        if len(shapes) == len(fields) > 0 and (node.children[0].has_twin if len(fields) > 1 else label):
            self._count(node, len(fields))

    def _add_key(self, node: Node, key: str) -> None:
        """Keys are data too when they are dates or identifiers."""
        if key.isdecimal() and len(key) < MAX_LENGTH:
            self._file(Fact(node, key, "id", form=key), (key, f"@{key}") if len(key) == 4 else (key,), key)
        else:
            for reading in _read_short(normalise(key[:MAX_LENGTH]), self._locale):
                if reading.kind != "number":
                    self._add_reading(Fact(node, key, ""), key, reading)
            # Answers quote the number in a field's name, as in `sma_50` or `fiftyTwoWeekHigh`, so it is evidence.
            for reading in _read_short(" ".join(_KEY_WORD.findall(key[:80])).lower(), self._locale):
                if reading.amounts and key[0].isalpha() and not key[-4:].isdigit():
                    value, _, unit, _ = reading.amounts[0]
                    self.entries.append(IndexedFact(Fact(node, key, key, value, unit, in_prose=True, slot=key)))

    def _add_list(self, node: Node, label: str, items: list[Value], unit: Unit | None, depth: int) -> None:
        if len(items) > 1 and _is_grid(items):
            cells = [
                [cell if isinstance(cell, str) else "" for cell in row] for row in items[:6] if isinstance(row, list)
            ]
            has_header = not any(isinstance(cell, Numeral) for cell in cells[0])
            count, names = column_names(cells) if has_header else (0, [])
            self._add_rows(node, dict(enumerate(items)), names, count, depth)
            return
        for index, item in enumerate(items):
            self._add(node, index, label, item, unit, depth)
        # The content blocks of an MCP result are packaging, unless each block is one item.
        if label != "content" or len(items) > 1:
            self._count(node, len(items))

    def _add_rows(
        self, node: Node, rows: Mapping[int, object], names: list[str], headers: int, depth: int, in_text: bool = False
    ) -> None:
        node.is_table = True
        for name in filter(_NUMBER_IN_KEY.search, names if in_text else ()):
            self._add_key(node, name)
        for position, (number, cells) in enumerate(rows.items()):
            row = self._child(node, f"line {number + 1}" if in_text else number)
            for index, cell in enumerate(cells if isinstance(cells, list) else ()):
                name = names[index] if index < len(names) and position >= headers else ""
                self._add(row, name if in_text and name else index, name, cell, unit_of_field(name), depth + 1)
            if position < headers:
                row.names = ()
        self._count(node, len(rows) - headers)

    def _add_numeral(self, node: Node, key: str | int, label: str, written: str, unit: Unit | None) -> None:
        if len(written) > MAX_DIGITS or not _NUMERAL.fullmatch(written) or is_identifier_field(label):
            self._file(Fact(node, key, label, form=written), (written.lower(),), written)
            return
        value = self._decimals.get(written) or self._decimals.setdefault(written, Decimal(written))
        # A field named for a percentage often holds a ratio, so a value below 1 may be either.
        self._file(Fact(node, key, label, value, None if unit is PERCENT and abs(value) < 1 else unit))
        if len(written) >= 10 and _MOMENT_FIELD.search(label) and (moment := epoch_key(value)):
            self._file(Fact(node, key, label, form=moment), (moment,))

    def _add_text(self, node: Node, text: str, depth: int) -> None:
        lines = self._without_json(node, text, depth).splitlines()
        items = bullets = number = 0
        blocks = block_names(lines)
        while number < len(lines):
            line = lines[number]
            if rows := table_at(lines, number) if line.strip() else {}:
                self._add_rows(self._child(node, ""), rows, rows[number], 1, depth, in_text=True)
                number = max(rows)
            elif line.strip():
                self._add_line(row := self._child(node, f"line {number + 1}"), "", "", line, None)
                row.names += blocks.get(number, ())
                items += not line.rstrip().endswith(":")
                bullets += bool(_BULLET.match(line))
            number += 1
        if items > 1:
            self._count(node, bullets or items)

    def _without_json(self, node: Node, text: str, depth: int) -> str:
        """Take out the JSON values inside a text, such as JSON Lines or a fenced block. Line numbers are kept."""
        values: list[Value] = []
        rest: list[str] = []
        kept = position = failures = 0
        while failures < 20 and (opening := _EMBEDDED_JSON.search(text, position)):
            if found := parse_json_at(text, opening.start()):
                values.append(found[0])
                rest += (text[kept : opening.start()], "\n" * text.count("\n", opening.start(), found[1]) or " ")
                kept = position = found[1]
            else:
                position, failures = opening.end(), failures + 1
        if values:
            self._add(node, "", "", values if len(values) > 1 else values[0], None, depth)
        return "".join(rest) + text[kept:]

    def _add_line(self, node: Node, key: str | int, label: str, text: str, unit: Unit | None) -> None:
        text = normalise(text.strip())
        readings = (_read_short if len(text) < 40 else _read)(text, self._locale)
        is_whole = len(readings) == 1 and len(text) - (readings[0].end - readings[0].start) <= 2
        if text and not (is_whole and readings[0].kind == "number"):
            self._name(node, label, text[:_NAME_LENGTH])
        for at, reading in enumerate(readings):
            if is_whole and label:
                self._add_reading(Fact(node, key, label, unit=unit), text, reading)
            else:
                words, field = surroundings(text, reading)
                slot = "" if field else f"{label} {at}/{len(readings)} {slot_of(text, reading)}"
                name = field or f"{label} {words}".strip()
                place = Fact(node, key, name, unit=unit_of_field(field), in_prose=not field, slot=slot)
                self._add_reading(place, text, reading)

    def _add_reading(self, place: Fact, text: str, reading: Reading) -> None:
        written = text[reading.start : reading.end]
        named = written.isdigit() and is_name(text, reading, place)
        if reading.kind != "number" or named or (reading.keys and not written.replace(".", "", 1).isdigit()):
            fact = Fact(
                place.node, place.key, place.label, form=reading.keys[0], in_prose=place.in_prose, slot=place.slot
            )
            self._file(fact, reading.keys, "" if reading.kind in ("date", "time") or reading.parts else written)
        if named or (reading.kind == "time" and not (place.unit and place.unit.dimension == "time")):
            return
        if reading.optional and reading.kind == "number" and not written[0].isdigit():
            return
        # Output in columns, such as "862 502", looks like one number with spaces between its thousands.
        groups = written.split() if " " in written and written.replace(" ", "").isdigit() else ()
        parts = (*reading.parts, *(part for group in groups for part in _read_short(group, self._locale)))
        for amount in (*reading.amounts, *(amount for part in parts for amount in part.amounts[:1])):
            # In a table, (55) is a negative number; in a sentence it may be an aside.
            unsure = reading.sign == "?"
            value = -amount.value if unsure and not place.in_prose else amount.value
            unit = amount.unit or place.unit
            self._file(Fact(place.node, place.key, place.label, value, unit, "", place.in_prose, unsure, place.slot))

    def _file(self, fact: Fact, keys: tuple[str, ...] = (), written: str = "") -> None:
        if self._echoes and (fact.form or abs(fact.value)) in self._echoes:
            return
        fact.node.facts = _appended(fact.node.facts, fact)
        if len(written) <= MAX_LENGTH:
            self.entries.append(IndexedFact(fact, keys, written))
        if not keys and not fact.in_prose and (hinted := hinted_unit(fact.label)) and hinted is not fact.unit:
            self.entries.append(IndexedFact(replace(fact, unit=hinted)))


def _appended(items: Sequence[_T], item: _T) -> list[_T]:
    """Nodes start with a shared empty tuple, since most never need a list."""
    if isinstance(items, list):
        items.append(item)
        return items
    return [item]


def _read(text: str, locale: Conventions) -> list[Reading]:
    readings = read_numbers(text, locale)
    return without_markers(text, readings) if len(text) > 8 else readings


_read_short = lru_cache(maxsize=2048)(_read)


def _is_grid(items: list[Value]) -> bool:
    return all(isinstance(row, list) and not any(isinstance(cell, (list, dict)) for cell in row) for row in items)
