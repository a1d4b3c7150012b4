"""The comparison operators. Text and a number never compare, since the answer would be the same for every value."""

from collections.abc import Callable
from typing import Any

from tidewheel.periods.expressions.scope import ExpressionError
from tidewheel.periods.expressions.values import describe, number, spelled


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _refuse_text_and_number(left: Any, right: Any) -> None:
    if (isinstance(left, str) and _is_number(right)) or (_is_number(left) and isinstance(right, str)):
        raise ExpressionError(
            f"{describe(left)} cannot be compared with {describe(right)}; "
            "convert the text with `| int` or `| float`, or the number with `| string`"
        )


def _equal(left: Any, right: Any) -> bool:
    _refuse_text_and_number(left, right)
    return bool(left == right)


def _order(left: Any, right: Any) -> int:
    if isinstance(left, str) and isinstance(right, str):
        return (left > right) - (left < right)
    return (number(left) > number(right)) - (number(left) < number(right))


def _is_in(value: Any, container: Any) -> bool:
    if isinstance(container, str):
        return spelled(value) in container
    if not isinstance(container, list | dict):
        raise ExpressionError(f"`in` looks in text, a list or a map, not in {describe(container)}")
    if any(value == each for each in container):
        return True
    # A list that mixes text and numbers may be searched for either.
    if not any(isinstance(each, str) if isinstance(value, str) else _is_number(each) for each in container):
        for each in container:
            _refuse_text_and_number(value, each)
    return False


# By Jinja2's names for the operators.
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ne": lambda left, right: not _equal(left, right),
    "lt": lambda left, right: _order(left, right) < 0,
    "lteq": lambda left, right: _order(left, right) <= 0,
    "gt": lambda left, right: _order(left, right) > 0,
    "gteq": lambda left, right: _order(left, right) >= 0,
    "in": _is_in,
    "notin": lambda left, right: not _is_in(left, right),
}
