"""The geometry of the report's bar charts. Coordinates are percentages of a chart's area."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..incidents import Outcome
from .totals import Totals

_MOST_BARS = 72
_STEPS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1), "month": timedelta(days=30)}
_WIDEST = 8.0


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    height: float
    title: str


@dataclass(frozen=True)
class Trend:
    unit: str
    first: str
    last: str
    highest: int
    bars: list[Bar]


def trend_of(totals: Totals, outcome: Outcome) -> Trend | None:
    """None if nothing of the kind happened. Every trend of a report has the same time axis."""
    if not totals.sum_of(outcome):
        return None
    hours = {datetime.fromisoformat(hour): counts[outcome] for hour, counts in totals.by_hour.items()}
    span = max(hours) - min(hours)
    unit = next((unit for unit, step in _STEPS.items() if span < step * _MOST_BARS), "month")
    step, start = _STEPS[unit], min(hours) if unit == "hour" else min(hours).replace(hour=0)
    counts: Counter[int] = Counter()
    for hour, count in hours.items():
        counts[(hour - start) // step] += count
    slots, highest = max(counts) + 1, max(counts.values())

    def when(slot: int) -> str:
        return f"{start + step * slot:%Y-%m-%d %H:00}" if unit == "hour" else f"{start + step * slot:%Y-%m-%d}"

    width = min(_WIDEST, 80 / slots)
    bars = [
        Bar(round((slot + 0.5) * 100 / slots - width / 2, 2), round(width, 2), round(100 * count / highest, 2), title)
        for slot, count in sorted(counts.items())
        if count and (title := f"{when(slot)}: {count:,}")
    ]
    return Trend(unit, when(0), when(slots - 1) if slots > 1 else "", highest, bars)
