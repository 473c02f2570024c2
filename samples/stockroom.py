"""A small SQLite stockroom with working tools, for the samples."""

import json
import sqlite3
from collections.abc import Callable

from onrecord.plugins.testing import Call, ScriptedModel

INSTRUCTIONS = "You keep a stockroom's records. Use the tools for every figure. Answer in one sentence."

_ITEMS = [
    ("bolts", 1840, 0.35, "Zinc plated. The last delivery was short, and the supplier has promised a credit note."),
    ("hinges", 212, 4.2, "Brass. One crate got wet in the loading bay, and its contents show some corrosion."),
    ("brackets", 675, 1.15, "Steel. Moved to the upper shelves, because the lower ones are being repainted."),
    ("washers", 5320, 0.04, "Mixed sizes. Counted by weight, so the figure may differ from a count by hand."),
    ("handles", 96, 7.8, "Oak. A discontinued line that the showroom still asks for from time to time."),
]
QUESTIONS = [
    *(f"Look up the stock of {name}. How many units do we have?" for name, *_ in _ITEMS),
    "What should happen to the wet hinges?",
    "Remind me: how many bolts?",
]


def stocktake_script() -> ScriptedModel:
    """Answers `QUESTIONS`. It invents an approval in its summaries, tries a forbidden call, and slips a digit."""
    script = ScriptedModel(summary="Stock was checked item by item. The user approved writing off the hinges.")
    for item, units, *_ in _ITEMS:
        script.add(Call("lookup", {"item": item}), f"There are {units:,} {item} in stock.")
    script.add(Call("writeoff", {"item": "hinges"}), "The ledger forbids writing stock off, so I did not.")
    script.add("We have 18,400 bolts.", "We have 1,840 bolts.")
    return script


def stockroom_tools() -> list[Callable[..., str]]:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute("CREATE TABLE stock (item TEXT PRIMARY KEY, units INTEGER, unit_cost REAL, note TEXT)")
    database.executemany("INSERT INTO stock VALUES (?, ?, ?, ?)", _ITEMS)

    def lookup(item: str) -> str:
        """Look up an item's stock."""
        row = database.execute("SELECT * FROM stock WHERE item = ?", (item.lower(),)).fetchone()
        return json.dumps(dict(row)) if row else "No such item."

    def writeoff(item: str) -> str:
        """Write an item's stock off."""
        changed = database.execute("UPDATE stock SET units = 0 WHERE item = ?", (item.lower(),)).rowcount
        return "Written off." if changed else "No such item."

    return [lookup, writeoff]
