"""Stores results as a tree in flat arrays, where a node or an entry is only a number."""

from bisect import bisect_right
from collections.abc import Sequence

from ....record.pacing import give_way
from ..read.stretches import in_batches
from .entries import Column, Field
from .packed import Numbers, Strings, numbers

OBJECT, TABLE, HEADER, TWIN = 1, 2, 4, 8
"""What a node may be. A twin is an object whose parent has another with the same fields, as with `home` and `away`."""
NONE = -1
"""The parent of a root, and the length of what is not a list."""


class Tree:
    """Nodes and entries are numbered in the order of the text, so all that lies within a node is one range of each."""

    def __init__(self) -> None:
        self.fields: list[Field] = []
        self.texts = Strings()
        self.positions = numbers()

        self.parents, self.lengths, self.kinds = numbers(), numbers(), bytearray()
        self._keys: list[str | int] = []
        self._starts, self._ends, self._next_nodes = numbers(), numbers(), numbers()

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return 13 * len(self.fields) + 56 * len(self.parents) + self.texts.size

    def open(self, parent: int, key: str | int, kind: int = 0) -> int:
        """Start a node, which has the entries added until it is closed. A negative key is a line's number."""
        self.parents.append(parent)
        self.lengths.append(NONE)
        self.kinds.append(kind)
        self._keys.append(key)
        self._starts.append(len(self.fields))
        self._ends.append(0)
        self._next_nodes.append(0)
        give_way()
        return len(self.parents) - 1

    def close(self, node: int) -> None:
        self._ends[node], self._next_nodes[node] = len(self.fields), len(self.parents)

    def add(self, field: Field, text: str, position: int = 0) -> None:
        self.fields.append(field)
        self.texts.append(text)
        self.positions.append(position)

    def node_key(self, node: int) -> str | int:
        key = self._keys[node]
        return f"line {-key}" if isinstance(key, int) and key < 0 else key

    def has_children(self, node: int) -> bool:
        return self._next_nodes[node] > node + 1

    def children(self, node: int) -> Numbers:
        found, child, end = numbers(), node + 1, self._next_nodes[node]
        while child < end:
            found.append(child)
            child = self._next_nodes[child]
            if not len(found) % 1024:
                give_way()
        return found

    def depth(self, node: int) -> int:
        depth = 1
        while (node := self.parents[node]) != NONE:
            depth += 1
        return depth

    def parts(self, node: int) -> list[int]:
        """A node and the objects that describe it, such as its `address`. Items of a collection are records apart."""
        parts = [node]
        if self.has_children(node) and self.lengths[node] == NONE and self.kinds[node] & OBJECT:
            for child in self.children(node)[:12]:
                if self.lengths[child] == NONE and not self.kinds[child] & TWIN:
                    parts += self.parts(child)
        return parts

    def entries(self, node: int) -> Sequence[int]:
        """A node's own entries: those between its children's."""
        if not self.has_children(node):
            return range(self._starts[node], self._ends[node])
        found, start = numbers(), self._starts[node]
        for child in in_batches(self.children(node)):
            if start < self._starts[child]:
                found.extend(range(start, self._starts[child]))
            start = self._ends[child]
        found.extend(range(start, self._ends[node]))
        return found

    def owner(self, entry: int) -> int:
        node = bisect_right(self._starts, entry) - 1
        while self._ends[node] <= entry:
            node = self.parents[node]
        return node

    def key(self, entry: int) -> str | int:
        key = self.fields[entry].key
        return self.positions[entry] if key is None else key

    def column(self, entry: int) -> Column:
        return self.fields[entry].column(self.positions[entry])
