"""Arithmetic, and filters and tests on numbers. Integers have 128 bits, so no calculation can take long."""

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tidewheel.periods.expressions.scope import ExpressionError
from tidewheel.periods.expressions.values import INTEGERS, describe, fitted, is_written, number, whole

_SIGNED = range(-(2**127), 2**127)
_FLOAT = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.I | re.ASCII)
_INTEGER = re.compile(r"[-+]?[0-9a-z]+", re.I | re.ASCII)
_ROUNDING: dict[str, Callable[[float], int]] = {"ceil": math.ceil, "floor": math.floor}


def _divide(left: float, right: float) -> float:
    return float(left) / float(right)


def _power(base: float, exponent: float) -> float:
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        if exponent >= (128 if abs(base) > 1 else 2**32):
            raise OverflowError
        return int(base**exponent)
    try:
        result = float(base) ** float(exponent)
    except OverflowError:
        return math.inf if base > 0 or exponent % 2 == 0 else -math.inf if exponent % 2 == 1 else math.nan
    return math.nan if isinstance(result, complex) else float(result)


_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
}


def calculate(symbol: str, left: Any, right: Any) -> Any:
    if symbol == "+" and type(left) in (str, list) and type(left) is type(right):
        return (
            left + right
            if isinstance(left, str)
            else [each if is_written(each) else whole(each) for each in left + right]
        )
    number(left)
    number(right)
    with suppress(ZeroDivisionError, OverflowError):
        result = _OPERATIONS[symbol](left, right)
        if isinstance(result, float) or result in INTEGERS:
            return result
    raise ExpressionError(f"unable to calculate {describe(left)} {symbol} {describe(right)}")


def _strict_number(value: Any) -> int | float:
    if isinstance(value, bool):
        raise ExpressionError(f"{describe(value)} is not a number; convert it with `| int`")
    return number(value)


def negate(value: Any) -> Any:
    return -value if isinstance(value, float) else calculate("-", 0, _strict_number(value))


def absolute(value: Any) -> int | float:
    if value == _SIGNED[0] and isinstance(value, int):
        raise OverflowError("the result is too large")
    return abs(_strict_number(value))


def to_int(value: Any, default: Any = None, base: Any = None) -> Any:
    radix = 10 if base is None else _small_integer("base", base, range(2**32))
    if isinstance(value, int):
        return int(value)
    if isinstance(value, str) and radix != 0 and _INTEGER.fullmatch(value):
        with suppress(ValueError):
            if (parsed := int(value, radix)) in _SIGNED:
                return parsed
    fraction = _read_float(value)
    if fraction is None:
        return _fall_back(value, default)
    return 0 if math.isnan(fraction) else int(max(_SIGNED[0], min(fraction, _SIGNED[-1])))


def to_float(value: Any, default: Any = None) -> Any:
    fraction = _read_float(value)
    return _fall_back(value, default) if fraction is None else fraction


def _read_float(value: Any) -> float | None:
    readable = _FLOAT.fullmatch(value) if isinstance(value, str) else isinstance(value, int | float)
    return float(value) if readable else None


def _fall_back(value: Any, default: Any) -> Any:
    if default is None and value is not None:
        raise ExpressionError(f"{describe(value)} is not a number")
    return 0 if default is None else default


def _small_integer(name: str, value: Any, allowed: range) -> int:
    if not isinstance(value, int) or int(value) not in allowed:
        raise ExpressionError(f"{name} must be a small whole number, not {describe(value)}")
    return int(value)


def rounded(value: Any, precision: Any = None, method: Any = None) -> Any:
    amount = _strict_number(value)
    digits = 0 if precision is None else _small_integer("precision", precision, range(-(2**31), 2**31))
    if method not in (None, "common", *_ROUNDING):
        raise ExpressionError("method must be common, ceil or floor")
    if not math.isfinite(amount) or (isinstance(amount, int) and digits >= 0):
        return amount
    if method in _ROUNDING and digits < -308:
        raise OverflowError("the result is too large")
    # Fewer digits than this change nothing more, and Python would work out 10 to that power.
    digits = max(digits, -400)
    if isinstance(amount, float):
        return _round_float(amount, digits, method)
    unit = 10**-digits
    result = {"floor": amount // unit * unit, "ceil": -(-amount // unit) * unit}.get(method, round(amount, digits))
    if amount not in _SIGNED or result not in _SIGNED:
        raise OverflowError("the result is too large")
    return result


def _round_float(amount: float, digits: int, method: str | None) -> float:
    if method is None or method == "common":
        return round(amount, digits)
    scale = 10.0 ** min(abs(digits), 308)
    if digits < 0:
        return _ROUNDING[method](amount / scale) * scale
    return _ROUNDING[method](amount * scale) / scale if digits <= 308 and math.isfinite(amount * scale) else amount


def total(value: Any, attribute: Any = None, start: Any = None) -> Any:
    if not isinstance(value, list | dict | str | None):
        raise ExpressionError(f"{describe(value)} is not a list")
    if not isinstance(attribute, str | None):
        raise ExpressionError(f"attribute must be text, not {describe(attribute)}")
    items = value or []
    for key in [] if attribute is None else attribute.split("."):
        items = _members(items, key)
        if not items:
            break
    result: Any = 0 if start is None else start
    if type(result) in (str, list) and all(type(each) is type(result) for each in items):
        # In one go, since adding them one by one would copy the result each time.
        parts = [result, *items]
        return "".join(parts) if isinstance(result, str) else [whole(item) for part in parts for item in part]
    for each in items:
        result = calculate("+", result, number(fitted(each)))
    return result


def _members(holders: Any, key: str) -> list[Any]:
    """That key or index of each holder that has it."""
    index = int(key) if key.isascii() and key.isdigit() and len(key) < 20 else None
    if index is None:
        return [each[key] for each in holders if isinstance(each, dict) and key in each]
    return [each[index] for each in holders if isinstance(each, list) and index < len(each)]


def _remainder_of_two(value: Any) -> float | None:
    return value % 2 if isinstance(value, int | float) else None


def is_odd(value: Any) -> bool:
    return _remainder_of_two(value) == 1


def is_even(value: Any) -> bool:
    return _remainder_of_two(value) == 0


def is_divisible(value: Any, divisor: Any) -> bool:
    if not isinstance(value, int | float) or not isinstance(divisor, int | float):
        return False
    # Beside a float an integer is rounded, and the remainder would be that of another number.
    if float in (type(value), type(divisor)) and (float(value) != value or float(divisor) != divisor):
        return False
    return not calculate("%", value, divisor)
