"""Writes the text of a result into a tree: JSON, reprs, tables and prose, nested inside each other to any mix."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ....record.pacing import give_way, giving_way
from ..read.literals import MAX_DEPTH, Numeral, Value, may_be_structured, parse, parse_json_at, text_of, unescape
from ..read.locales import Conventions
from ..read.stretches import lines_of, search
from ..read.units import Unit, unit_of_field
from .entries import Entry, form_in, shared_field, value_in
from .fields import stated_unit, unit_for
from .tables import block_names, column_names, table_at
from .tree import HEADER, NONE, OBJECT, TABLE, TWIN, Tree
from .values import NUMERAL, FieldPlace, of_common_shape, of_flag, of_key, of_line, of_numeral, place_at

_MAX_NAMES = 16
_MAX_KEY = 500
_SHORT_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,7}+)(?:\.[0-9]{1,20}+)?")
_EMBEDDED_JSON = re.compile(r'\{\s*+"|\[\s*+[{\[]')
_SERIES = ("minutes", "hours", "days", "nights", "weeks", "months", "years")
_BULLET = re.compile(r"(?:[-*•]|[0-9]{1,3}[.)]) ")
_NOWHERE = FieldPlace("", "", None, False)


class Document:
    """Writes one result or prompt as it is constructed. Values among the `echoes` are left out.

    `aliases` are further names for it, as (field, text). `lists` has its nodes that can be counted, innermost first.
    """

    def __init__(
        self,
        tree: Tree,
        text: str,
        locale: Conventions,
        echoes: frozenset[object] = frozenset(),
        aliases: Iterable[tuple[str, str]] = (),
    ) -> None:
        self._tree, self._locale, self._echoes = tree, locale, echoes
        self._node, self._name_counts = NONE, [0]
        self.lists: list[int] = []
        first = len(tree.fields)
        self.root = self._open("")
        self._add(_NOWHERE, 0, text, 0)
        self._add_aliases(aliases)
        self._close()
        self.entries = range(first, len(tree.fields))

    def _open(self, key: str | int, kind: int = 0) -> int:
        self._node = self._tree.open(self._node, key, kind)
        self._name_counts.append(0)
        return self._node

    def _close(self, length: int = NONE) -> None:
        tree, node = self._tree, self._node
        tree.close(node)
        if length != NONE:
            tree.lengths[node] = length
            self.lists.append(node)
        self._node = tree.parents[node]
        self._name_counts.pop()

    def _add(self, place: FieldPlace, position: int, value: Value, depth: int) -> None:
        if depth > 2 * MAX_DEPTH or value is None:
            give_way()
        elif isinstance(value, (str, Numeral)):
            text = value if isinstance(value, str) else value.decode()
            if place.is_plain and not self._echoes and _SHORT_NUMERAL.fullmatch(text):
                self._tree.add(place.quantity, text, position)
            elif len(value) < 40 and (entries := _of_short(place, value, self._locale)):
                self._file(entries, position)
            elif text is not value:
                self._file(of_numeral(place, text), position)
            else:
                self._add_string(place, position, text, depth)
        elif isinstance(value, dict):
            self._add_object(position if place.key is None else place.key, place, value, depth + 1)
        elif isinstance(value, list):
            self._add_list(position if place.key is None else place.key, place, value, depth + 1)
        else:
            self._file(of_flag(place, value), position)

    def _add_string(self, place: FieldPlace, position: int, value: str, depth: int) -> None:
        if NUMERAL.fullmatch(value.strip()):
            self._file(of_numeral(place, value.strip()), position)
        elif (parsed := parse(value)) is not value:
            self._add(place, position, parsed, depth + 1)
        elif "\n" not in value and value.count("\\n") > 1 and ":\\" not in value:  # The text was JSON-escaped twice.
            self._add(place, position, unescape(value), depth + 1)
        elif "\n" in value.strip() or search(_EMBEDDED_JSON, value, 0):
            self._add_text(position if place.key is None else place.key, value, depth + 1)
        else:
            self._file(of_line(place, value, self._locale), position)

    def _file(self, entries: Iterable[Entry], position: int = 0) -> None:
        for field, text in entries:
            if field.role == "name":
                self._name_counts[-1] += 1
                if self._name_counts[-1] > _MAX_NAMES:
                    give_way()
                    continue
            elif self._echoes and (field.is_listed or not field.slot):
                value = abs(value_in(text)) if field.role == "quantity" else form_in(text)
                if value in self._echoes:
                    continue
            self._tree.add(field, text, position)

    def _add_aliases(self, aliases: Iterable[tuple[str, str]]) -> None:
        for label, text in aliases:
            self._tree.add(shared_field("alias", "", _shortened(label), is_listed=False, is_indexed=False), text)

    def _add_object(self, key: str | int, place: FieldPlace, fields: dict[str, Value], depth: int) -> None:
        node, stated = self._open(key, OBJECT), stated_unit(fields)
        header = fields.get("columns") or fields.get("headers")
        columns = _columns(map(text_of, header), in_text=False) if isinstance(header, list) else None
        shapes = {}
        for name, value in fields.items():
            within = _place_in(place, label := _shortened(name), stated)
            if within.has_number_in_key:
                self._file(of_key(label, self._locale))
            if columns is not None and value is not header and isinstance(value, list) and _is_grid(value):
                self._open(label, TABLE)
                self._add_rows(enumerate(value), columns, 0, depth)
                continue
            if isinstance(value, dict) and depth <= 2 * MAX_DEPTH:
                shapes[len(self._tree.parents)] = value
            self._add(within, 0, value, depth)
        is_map = len(shapes) == len(fields) > 0
        if len(shapes) > 1:
            self._mark_twins(shapes)
        is_counted = is_map and (self._tree.kinds[node + 1] & TWIN if len(fields) > 1 else place.label)
        self._close(len(fields) if is_counted else NONE)

    def _mark_twins(self, shapes: dict[int, dict[str, Value]]) -> None:
        shared = Counter(name for names in giving_way(shapes.values()) for name in names)
        for child, names in shapes.items():
            give_way()
            if sum(shared[name] > 1 for name in names) >= max(len(names) / 2, min(len(names), 2), 1):
                self._tree.kinds[child] |= TWIN

    def _add_list(self, key: str | int, place: FieldPlace, items: list[Value], depth: int) -> None:
        if len(items) > 1 and _is_grid(items):
            top = [row for row in items[:6] if isinstance(row, list)]
            cells = ([text_of(cell) if isinstance(cell, (str, Numeral)) else "" for cell in row] for row in top)
            has_header = not any(isinstance(cell, Numeral) for cell in top[0])
            count, names = column_names(list(cells)) if has_header else (0, [])
            self._open(key, TABLE)
            self._add_rows(enumerate(items), _columns(names, in_text=False), count, depth)
            return
        self._open(key)
        within = place_at(None, place.label, place.unit, False)
        for position, item in enumerate(items):
            items[position] = None  # Freeing a long list all at once would hold the interpreter.
            self._add(within, position, item, depth)
        # The content blocks of an MCP result are packaging, unless each block is one item.
        self._close(len(items) if place.label != "content" or len(items) > 1 else NONE)

    def _add_rows(
        self, rows: Iterable[tuple[int, object]], columns: Sequence[FieldPlace], headers: int, depth: int
    ) -> None:
        """Fill the table that is open, and close it."""
        unnamed, count = place_at(None, "", None, True), 0
        for key, cells in rows:
            self._open(key, HEADER if count < headers else 0)
            named = 0 if count < headers else len(columns)
            for position, cell in enumerate(cells if isinstance(cells, (list, tuple)) else ()):
                self._add(columns[position] if position < named else unnamed, position, cell, depth + 1)
            self._close()
            count += 1
        self._close(count - headers)

    def _add_text(self, key: str | int, text: str, depth: int) -> None:
        self._open(key)
        lines = lines_of(self._without_json(text, depth))
        items = bullets = number = 0
        blocks = block_names(lines)
        while number < len(lines):
            line = lines[number]
            if rows := table_at(lines, number) if line.strip() else {}:
                columns = _columns(rows[number], in_text=True)
                self._open("", TABLE)
                for column in (column for column in columns if column.has_number_in_key):
                    self._file(of_key(column.label, self._locale))
                number = next(reversed(rows))
                self._add_rows(((-1 - at, rows.pop(at)) for at in list(rows)), columns, 1, depth)
            elif line.strip():
                self._open(-1 - number)
                self._file(of_line(_NOWHERE, line, self._locale))
                self._add_aliases(blocks.get(number, ()))
                self._close()
                items += not line.rstrip().endswith(":")
                bullets += bool(_BULLET.match(line))
            number += 1
        self._close(bullets or items if items > 1 else NONE)

    def _without_json(self, text: str, depth: int) -> str:
        """Take out the JSON values inside a text, such as JSON Lines or a fenced block. Line numbers are kept."""
        values: list[Value] = []
        rest: list[str] = []
        kept = position = failures = 0
        while failures < 20 and (opening := search(_EMBEDDED_JSON, text, position)):
            if found := parse_json_at(text, opening.start()):
                values.append(found[0])
                rest += (text[kept : opening.start()], "\n" * text.count("\n", opening.start(), found[1]) or " ")
                kept = position = found[1]
            else:
                position, failures = opening.end(), failures + 1
        if values:
            self._add(_NOWHERE, 0, values if len(values) > 1 else values[0], depth)
        return "".join(rest) + text[kept:]


@lru_cache(maxsize=256, typed=True)
def _of_short(place: FieldPlace, value: str | Numeral, locale: Conventions) -> list[Entry] | None:
    """The entries of a short value, which often repeats. None if it may have a structure."""
    if isinstance(value, Numeral):
        return of_numeral(place, value.decode())
    if entries := of_common_shape(place, value, locale):
        return entries
    if NUMERAL.fullmatch(value.strip()):
        return of_numeral(place, value.strip())
    if may_be_structured(value) or any(mark in value for mark in "\n\\{["):
        return None
    return list(of_line(place, value, locale))


@lru_cache(maxsize=4096)
def _place_in(parent: FieldPlace, key: str, stated: Unit | None) -> FieldPlace:
    # The fields of `latency_ms` are times, but those of the items in `days` are not.
    inherited = None if parent.label.lower() in _SERIES else unit_of_field(parent.label) or parent.unit
    return place_at(key, key, unit_for(key, stated, inherited), False)


def _columns(names: Iterable[str], *, in_text: bool) -> list[FieldPlace]:
    labels = map(_shortened, giving_way(names))
    return [place_at(label if in_text and label else None, label, unit_of_field(label), True) for label in labels]


def _shortened(key: str) -> str:
    """A key is worked on for each of its values, so only the two ends of a very long one are kept."""
    return key if len(key) <= _MAX_KEY else key[: _MAX_KEY // 2] + key[-_MAX_KEY // 2 :]


def _is_grid(items: list[Value]) -> bool:
    rows = giving_way(items)
    return all(isinstance(row, list) and not any(isinstance(cell, (list, dict)) for cell in row) for row in rows)
