"""Rates with their intervals, drawn as SVG."""

import io
import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .statistics import Rate
from .tables import Table

_COLOURS = ("#1f5fa8", "#c2571a")
_RULE = "#d5d9de"
_ACROSS = 3


def plot(table: Table, *, labels: Sequence[str], colour_by: str, shared_scale: bool = False) -> bytes | None:
    """One panel for each of the table's rates, and one line for each row. `labels` are the columns that name a row."""
    rows = table.rows
    panels = [column for column in table.columns if any(isinstance(row.get(column.key), Rate) for row in rows)]
    if not panels:
        return None
    shades = list(dict.fromkeys(row[colour_by] for row in rows))
    across, down = min(len(panels), _ACROSS), math.ceil(len(panels) / _ACROSS)
    figure = Figure(figsize=(3 + 2.7 * across, down * (0.8 + 0.28 * len(rows))), layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False, gridspec_kw={"wspace": 0.1}).flatten()
    for unused in grid[len(panels) :]:
        unused.remove()
    for column, axes in zip(panels, grid, strict=False):
        for place, row in enumerate(rows):
            if isinstance(rate := row.get(column.key), Rate):
                colour = _COLOURS[shades.index(row[colour_by]) % len(_COLOURS)]
                axes.plot([rate.low, rate.high], [place, place], color=colour, linewidth=1.6)
                axes.plot(rate.value, place, "o", color=colour, markersize=5.5)
        # Rare events need a scale of their own to be seen at all.
        top = max(rate.high for row in rows if isinstance(rate := row.get(column.key), Rate))
        end = 1 if shared_scale or top > 0.5 else top * 1.1
        axes.set_xlim(-0.04 * end, 1.04 * end)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_yticks(range(len(rows)), [", ".join(str(row[key]) for key in labels) for row in rows])
        axes.set_title(column.heading, fontsize=10, loc="left")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(length=0, labelsize=9)
        axes.grid(axis="x", color=_RULE, linewidth=0.6)
        axes.spines[:].set_visible(False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
