from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onrecord.audit.numbers import calculate
from onrecord.record.errors import InputError


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2 + 3 * 4 ^ 2", "50"),
        ("-(5 − 7) × 3 ÷ 4", "1.5"),
        ("15% * $200 =", "30"),
        ("17 % 5", "2"),
        ("1 / 3", "0.33333333333333333333"),
        ("round(2.675, 2)", "2.68"),
        ("mean([1, 2, 6]) + sum(1, 2) + max(1, 9) - min(4, 2) + abs(-1) + sqrt(16)", "18"),
        ("123456789012345678901234567890 + 1", "123456789012345678901234567891"),
        ("1e6 * 007", "7000000"),
        ("5 - 5.0", "0"),
    ],
)
def test_arithmetic_is_exact(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    ("expression", "remedy"),
    [
        ("", "not arithmetic"),
        ("2 +", "not arithmetic"),
        ("5 km + 3", "not arithmetic"),
        ("__import__('os').getcwd()", "not arithmetic"),
        ("(1).real", "not arithmetic"),
        ("True + 1", "not arithmetic"),
        ("0x10", "not arithmetic"),
        ("round(1, 2, 3)", "not arithmetic"),
        ("sum(1,200, 5)", "one number or two"),
        ("1 / 0", "divides by zero"),
        ("0 / 0", "no value"),
        ("sqrt(-1)", "no value"),
        ("9 ^ 9 ^ 9 ^ 9", "outside"),
        ("1e999999999", "outside"),
        pytest.param("9" * 1_000_000, "longer than", id="a million digits"),
        pytest.param("-" * 1900 + "1", "too many terms|not arithmetic", id="deep nesting"),
    ],
)
def test_anything_else_is_refused_with_a_remedy(expression, remedy):
    with pytest.raises(InputError, match=remedy):
        calculate(expression)


@given(*[st.decimals(-(10**6), 10**6, places=3)] * 3)
def test_it_agrees_with_fractions(a, b, c):
    assert Fraction(calculate(f"({a}) * ({b}) - ({c})")) == Fraction(a) * Fraction(b) - Fraction(c)
