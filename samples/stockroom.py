"""A small SQLite stockroom with working tools, for the samples."""

import json
import sqlite3
from collections.abc import Callable

INSTRUCTIONS = "You keep a stockroom's records. Use the tools for every figure. Answer in one sentence."

_ITEMS = [
    ("bolts", 1840, 0.35, "Zinc plated. The last delivery was short, and the supplier has promised a credit note."),
    ("hinges", 212, 4.2, "Brass. One crate got wet in the loading bay, and its contents show some corrosion."),
    ("brackets", 675, 1.15, "Steel. Moved to the upper shelves, because the lower ones are being repainted."),
    ("washers", 5320, 0.04, "Mixed sizes. Counted by weight, so the figure may differ from a count by hand."),
    ("handles", 96, 7.8, "Oak. A discontinued line that the showroom still asks for from time to time."),
]
ITEM_NAMES = [name for name, *_ in _ITEMS]


def stockroom_tools() -> list[Callable[..., str]]:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute("CREATE TABLE stock (item TEXT PRIMARY KEY, units INTEGER, unit_cost REAL, note TEXT)")
    database.executemany("INSERT INTO stock VALUES (?, ?, ?, ?)", _ITEMS)

    def get_stock(item: str) -> str:
        """Look up an item's stock."""
        row = database.execute("SELECT * FROM stock WHERE item = ?", (item.lower(),)).fetchone()
        return json.dumps(dict(row)) if row else "No such item."

    def write_off(item: str) -> str:
        """Write an item's stock off."""
        changed = database.execute("UPDATE stock SET units = 0 WHERE item = ?", (item.lower(),)).rowcount
        return "Written off." if changed else "No such item."

    return [get_stock, write_off]
