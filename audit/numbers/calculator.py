"""A decimal calculator for agents. The expression is parsed and walked, never executed."""

import ast
import decimal
import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal

from ...record.errors import InputError

MAX_LENGTH = 2000
MAX_EXPONENT = 100

_CONTEXT = decimal.Context(
    prec=60,
    Emax=MAX_EXPONENT,
    Emin=-MAX_EXPONENT,
    rounding=decimal.ROUND_HALF_UP,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, decimal.Underflow],
)
_SIGNIFICANT_DIGITS = 20
_REMEDY = (
    "Use plain numbers without units or thousands separators, + - * / ^, parentheses, "
    "and sum, mean, min, max, abs, sqrt or round, as in (1250.5 - 980) / 980 * 100."
)
_SPELLINGS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "\n": " ", "\r": " "} | dict.fromkeys("$€£¥")
)
_ALLOWED = re.compile(r"[0-9a-zA-Z_+\-*/%().,\[\] \t]*")
_PERCENT = re.compile(r"(?<![\w.])([0-9.]+) ?%(?!\s*[0-9.(])")
_GROUPED = re.compile(r"(?<![0-9.])[0-9]{1,3},[0-9]{3}(?![0-9])")
_LEADING_ZEROS = re.compile(r"(?<![\w.])0+(?=[0-9])")


def _round(values: Sequence[Decimal]) -> Decimal:
    value, places = values if len(values) > 1 else (values[0], Decimal(0))
    return value.quantize(Decimal(1).scaleb(-places))


def _only(values: Sequence[Decimal]) -> Decimal:
    (value,) = values
    return value


_OPERATORS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[[Sequence[Decimal]], Decimal]] = {
    "sum": lambda values: sum(values, Decimal(0)),
    "mean": lambda values: sum(values, Decimal(0)) / len(values),
    "min": min,
    "max": max,
    "abs": lambda values: abs(_only(values)),
    "sqrt": lambda values: _only(values).sqrt(),
    "round": _round,
}


def calculate(expression: str) -> str:
    """The value of an arithmetic expression, as a plain decimal. Raises `InputError` with a remedy."""
    value = evaluate(expression)
    if not value:
        return "0"
    # Digits before the point are never dropped; only a long or endless fraction is cut.
    shown = decimal.Context(prec=max(_SIGNIFICANT_DIGITS, value.adjusted() + 7), rounding=decimal.ROUND_HALF_UP)
    return f"{shown.normalize(value):f}"


def evaluate(expression: str) -> Decimal:
    """The value of an expression to 60 digits. Raises `InputError` with a remedy."""
    if len(expression) > MAX_LENGTH:
        raise InputError(f"The expression is longer than {MAX_LENGTH} characters. Split it into several steps.")
    text = unicodedata.normalize("NFKC", expression.replace("²", "^2").replace("³", "^3"))
    text = text.translate(_SPELLINGS).strip().rstrip("= ")
    if grouped := _GROUPED.search(text):
        raise InputError(
            f"{grouped[0]} could be one number or two. Drop the thousands separator, or put a space after the comma."
        )
    text = _PERCENT.sub(r"(\1/100)", _LEADING_ZEROS.sub("", text))
    try:
        if not _ALLOWED.fullmatch(text) or re.search("[0-9.][a-df-zA-DF-Z]", text):
            raise ValueError(text)
        with decimal.localcontext(_CONTEXT):
            value = _value_of(ast.parse(text, mode="eval").body, text)
    except ZeroDivisionError:
        raise InputError("The expression divides by zero. Check the divisor.") from None
    except (decimal.Overflow, decimal.Underflow):
        raise InputError(f"A value is outside 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}. Use smaller numbers.") from None
    except decimal.InvalidOperation:
        value = Decimal("NaN")
    except (RecursionError, MemoryError):
        raise InputError("The expression has too many terms. Use sum(a, b, c), or several steps.") from None
    except (SyntaxError, ValueError):
        raise InputError(f"The expression is not arithmetic. {_REMEDY}") from None
    if not value.is_finite():
        raise InputError("The expression has no value. Look for a zero divisor or the root of a negative number.")
    return value


def _value_of(node: ast.expr, text: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
            # The literal is read again from the text, as the parser has already made a float of it.
            return +Decimal(text[node.col_offset : node.end_col_offset])
        case ast.UnaryOp(op=ast.USub()):
            return -_value_of(node.operand, text)
        case ast.UnaryOp(op=ast.UAdd()):
            return _value_of(node.operand, text)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_value_of(node.left, text), _value_of(node.right, text))
        case ast.Call(func=ast.Name(id=name), args=[first, *rest], keywords=[]) if name in _FUNCTIONS:
            arguments = first.elts if isinstance(first, ast.List) and first.elts and not rest else node.args
            return _FUNCTIONS[name]([_value_of(argument, text) for argument in arguments])
    raise ValueError(type(node).__name__)
