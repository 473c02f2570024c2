"""Wilson and t intervals, exact McNemar, Cohen's kappa and the clustered bootstrap. All intervals are 95%."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

_RESAMPLES = 4999
_BATCH = 500


@dataclass(frozen=True)
class Rate:
    count: int
    total: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One rate less another."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Mean:
    value: float
    low: float
    high: float


Estimate = Rate | Difference | Mean


def mean(values: Sequence[float]) -> Mean | None:
    """With Student's t interval, which needs two values."""
    if len(values) < 2:
        return None
    value, margin = float(np.mean(values)), float(stats.sem(values) * stats.t.ppf(0.975, len(values) - 1))
    return Mean(value, value - margin, value + margin)


def wilson(count: int, total: int) -> Rate | None:
    if not total:
        return None
    interval = stats.binomtest(count, total).proportion_ci(method="wilson")
    return Rate(count, total, count / total, float(interval.low), float(interval.high))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the two kinds of discordant pair."""
    discordant = only_first + only_second
    return float(stats.binomtest(only_first, discordant).pvalue) if discordant else 1.0


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Agreement beyond chance. None if both readers only ever gave the same one answer."""
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    total, by_chance = len(pairs), sum(first[label] * second[label] for label in first)
    if by_chance == total**2:
        return None
    return (total * sum(a == b for a, b in pairs) - by_chance) / (total**2 - by_chance)


def clustered_rate(clusters: Sequence[Sequence[bool]]) -> Rate | None:
    """The share of runs that are true, with an interval from resampling whole clusters."""
    if not clusters:
        return None
    counts, sizes = [sum(runs) for runs in clusters], [len(runs) for runs in clusters]
    return Rate(sum(counts), sum(sizes), *_bootstrap(counts, sizes, least=0))


def clustered_difference(clusters: Sequence[tuple[Sequence[bool], Sequence[bool]]]) -> Difference | None:
    """The mean of each cluster's first rate less its second. A cluster is resampled with both its arms."""
    if not clusters:
        return None
    gaps = [sum(first) / len(first) - sum(second) / len(second) for first, second in clusters]
    return Difference(*_bootstrap(gaps, [1] * len(gaps), least=-1))


def _bootstrap(sums: Sequence[float], sizes: Sequence[int], *, least: float) -> tuple[float, float, float]:
    value = sum(sums) / sum(sizes)
    if np.allclose(np.divide(sums, sizes), value):
        # Every resample is then the same, which would claim certainty. Bound the share of clusters that could differ.
        unseen = float(stats.binomtest(0, len(sums)).proportion_ci(method="wilson").high)
        return value, value - unseen * (value - least), value + unseen * (1 - value)

    def ratio(resampled_sums: Any, resampled_sizes: Any, axis: int) -> Any:
        return resampled_sums.sum(axis) / resampled_sizes.sum(axis)

    interval = stats.bootstrap(
        (sums, sizes),
        ratio,
        paired=True,
        vectorized=True,
        method="percentile",
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return value, float(interval.low), float(interval.high)
