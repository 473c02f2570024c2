"""The geometry of the plot of stored against sent tokens. Coordinates are percentages of the plot's area."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .story import ShownCall

_MAX_PLOTS = 4
_MAX_POINTS = 400
_MAX_MARKERS = 60


@dataclass(frozen=True, slots=True)
class Marker:
    x: float
    y: float
    anchor: str
    title: str


@dataclass(frozen=True, slots=True)
class Plot:
    thread: str
    calls: int
    stored: str
    sent: str
    """Each line as the `points` of a polyline."""
    most_stored: int
    most_sent: int
    ticks: list[tuple[float, str]]
    markers: list[Marker]


def plots_of(requests: Sequence[ShownCall]) -> list[Plot]:
    """Each agent has a history of its own, so the busiest each get a plot."""
    threads: dict[str, list[ShownCall]] = defaultdict(list)
    for request in requests:
        threads[request.sizes.thread].append(request)
    return [_plot(own) for own in sorted(threads.values(), key=len, reverse=True)[:_MAX_PLOTS]]


def _plot(requests: Sequence[ShownCall]) -> Plot:
    stored = [request.sizes.stored_tokens for request in requests]
    sent = [request.sizes.sent_tokens for request in requests]
    highest = max(*stored, *sent, 4)
    step = _round_step(highest / 4)
    top = step * math.ceil(highest / step)

    def x(call: int) -> float:
        return round(100 * call / max(1, len(requests) - 1), 2)

    def y(tokens: int) -> float:
        return round(100 - 100 * tokens / top, 2)

    def line(values: Sequence[int]) -> str:
        if len(values) == 1:
            return f"0,{y(values[0])} 100,{y(values[0])}"
        return " ".join(f"{x(call)},{y(values[call])}" for call in _outline(values))

    markers = []
    for call, request in enumerate(requests):
        if request.compaction:
            sequence, event = request.compaction
            title = f"Compaction #{sequence}: {event.tokens_before:,} to {event.tokens_after:,} tokens"
            markers.append(Marker(x(call), y(sent[call]), f"e{sequence}", title))
    return Plot(
        thread=requests[0].sizes.thread,
        calls=len(requests),
        stored=line(stored),
        sent=line(sent),
        most_stored=max(stored),
        most_sent=max(sent),
        ticks=[(y(tokens), _label(tokens)) for tokens in range(0, top + 1, step)],
        markers=markers if len(markers) <= _MAX_MARKERS else [],
    )


def _round_step(least: float) -> int:
    magnitude: int = 10 ** math.floor(math.log10(least))
    return next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= least)


def _label(tokens: int) -> str:
    return f"{tokens / 1e6:g}M" if tokens >= 1e6 else f"{tokens / 1e3:g}k" if tokens >= 1e3 else str(tokens)


def _outline(values: Sequence[int]) -> list[int]:
    """The positions to draw: the lowest and highest of each stretch, so that thinning hides no spike."""
    width = math.ceil(len(values) / _MAX_POINTS)
    stretches = [range(start, min(start + width, len(values))) for start in range(0, len(values), width)]
    extremes = {pick(stretch, key=values.__getitem__) for stretch in stretches for pick in (min, max)}
    return sorted({0, len(values) - 1, *extremes})
