# ruff: noqa: E402
import pytest

from support import require_module

require_module("scipy")

from onrecord.study.statistics import clustered_difference, clustered_rate, kappa, mcnemar, wilson


@pytest.mark.parametrize(("first", "second", "p"), [(76, 14, "1.778e-11"), (59, 9, "3.914e-10"), (9, 59, "3.914e-10")])
def test_exact_mcnemar(first, second, p):
    assert f"{mcnemar(first, second):.3e}" == p


def test_mcnemar_without_a_difference():
    assert mcnemar(0, 0) == mcnemar(4, 4) == 1


@pytest.mark.parametrize(
    ("count", "total", "interval"),
    [(13, 1044, "0.73% 2.12%"), (26, 1094, "1.63% 3.46%"), (1, 1044, "0.02% 0.54%"), (14, 1094, "0.76% 2.14%")],
)
def test_wilson(count, total, interval):
    rate = wilson(count, total)
    assert f"{rate.low:.2%} {rate.high:.2%}" == interval


def test_nothing_counted_gives_no_estimate():
    assert wilson(0, 0) is clustered_rate([]) is clustered_difference([]) is kappa([]) is None


def test_kappa():
    assert kappa([("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15) == pytest.approx(0.4)
    assert kappa([("y", "y")] * 3) is None


def test_repeats_of_one_summary_do_not_narrow_the_interval():
    once = clustered_rate([[True]] * 10 + [[False]] * 10)
    repeated = clustered_rate([[True] * 20] * 10 + [[False] * 20] * 10)
    independent = clustered_rate([[True]] * 200 + [[False]] * 200)
    assert (repeated.count, repeated.total) == (independent.count, independent.total) == (200, 400)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert independent.high - independent.low < 0.11 < 0.35 < repeated.high - repeated.low


def test_a_difference_keeps_each_summarys_arms_together():
    alike = [([True], [True])] * 45 + [([False], [False])] * 45
    change = clustered_difference([*alike, *[([True], [False])] * 10])
    assert change.value == pytest.approx(0.1)
    assert 0.03 < change.low < change.high < 0.18  # Resampled apart, the arms would give -0.04 to 0.24.


def test_runs_that_all_agree_do_not_claim_certainty():
    bound = wilson(0, 6).high
    assert clustered_rate([[False, False]] * 6).high == pytest.approx(bound)
    assert clustered_rate([[True]] * 6).low == pytest.approx(1 - bound)
    change = clustered_difference([([True], [True])] * 6)
    assert (change.low, change.high) == pytest.approx((-bound, bound))
    assert clustered_rate([[True]]).low < 0.25
