"""The filters and tests that an expression may use."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tidewheel.api.base import Invalid
from tidewheel.periods.expressions import dates, numbers, values
from tidewheel.periods.expressions.evaluation import Evaluation
from tidewheel.periods.expressions.scope import ExpressionError, unknown

# A calendar works out its holidays a year at a time, which is slow beside everything else.
CALENDAR_COST = 32 << 10
WORKDAY_COST = 1 << 10


@dataclass(frozen=True)
class Filter:
    function: Callable[..., Any]
    takes_scope: bool = False
    takes_missing: bool = False
    cost: int = 0


FILTERS = {
    "shift": Filter(dates.shift, takes_scope=True),
    "strftime": Filter(dates.strftime, takes_scope=True),
    "year": Filter(lambda scope, value: dates.moment(scope, value).year, takes_scope=True),
    "month": Filter(lambda scope, value: dates.moment(scope, value).month, takes_scope=True),
    "day": Filter(lambda scope, value: dates.moment(scope, value).day, takes_scope=True),
    "hour": Filter(lambda scope, value: dates.moment(scope, value).hour, takes_scope=True),
    "minute": Filter(lambda scope, value: dates.moment(scope, value).minute, takes_scope=True),
    "weekday": Filter(dates.weekday, takes_scope=True),
    "isWorkday": Filter(dates.is_workday, takes_scope=True, cost=CALENDAR_COST),
    "hasTag": Filter(dates.has_tag, takes_scope=True),
    "default": Filter(values.default, takes_missing=True),
    "d": Filter(values.default, takes_missing=True),
    "string": Filter(values.as_text),
    "tojson": Filter(values.as_json),
    "urlencode": Filter(values.urlencode),
    "lower": Filter(lambda value: values.spelled(value).lower()),
    "upper": Filter(lambda value: values.spelled(value).upper()),
    "capitalize": Filter(lambda value: values.spelled(value).capitalize()),
    "title": Filter(values.title),
    "trim": Filter(values.trim),
    "replace": Filter(values.replace),
    "split": Filter(values.split),
    "join": Filter(values.join),
    "format": Filter(values.printf),
    "int": Filter(numbers.to_int),
    "float": Filter(numbers.to_float),
    "abs": Filter(numbers.absolute),
    "round": Filter(numbers.rounded),
    "sum": Filter(numbers.total),
    "length": Filter(values.length),
    "count": Filter(values.length),
    "list": Filter(values.as_list),
    "sort": Filter(values.sort),
    "reverse": Filter(values.reverse),
    "unique": Filter(values.unique),
    "first": Filter(lambda value: values.item(values.as_list(value), 0)),
    "last": Filter(lambda value: values.item(values.as_list(value), -1)),
    "min": Filter(lambda value: values.item(values.sort(value), 0)),
    "max": Filter(lambda value: values.item(values.sort(value), -1)),
}
TESTS_OF_MISSING: dict[str, Callable[..., bool]] = {
    "defined": lambda value: not isinstance(value, values.Missing),
    "undefined": lambda value: isinstance(value, values.Missing),
}
TESTS_WITH_ARGUMENT: dict[str, Callable[..., bool]] = {
    "divisibleby": numbers.is_divisible,
    "startingwith": lambda value, prefix: values.spelled(value).startswith(values.spelled(prefix)),
    "endingwith": lambda value, suffix: values.spelled(value).endswith(values.spelled(suffix)),
}
TESTS: dict[str, Callable[..., bool]] = {
    **TESTS_OF_MISSING,
    "none": lambda value: value is None,
    "boolean": lambda value: isinstance(value, bool),
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "number": lambda value: isinstance(value, int | float),
    "string": lambda value: isinstance(value, str),
    "mapping": lambda value: isinstance(value, dict),
    "sequence": lambda value: isinstance(value, list),
    "odd": numbers.is_odd,
    "even": numbers.is_even,
    **TESTS_WITH_ARGUMENT,
}
# The filters and tests that work on `values.spelled`.
SPELLING = frozenset({"lower", "upper", "capitalize", "title", "startingwith", "endingwith"})


@lru_cache(maxsize=512)
def find_filter(name: str, positional: int, keywords: tuple[str, ...]) -> Filter:
    """The filter of that name, if it takes such arguments."""
    if name not in FILTERS:
        raise unknown("filter", name, sorted(FILTERS))
    chosen = FILTERS[name]
    signature = inspect.signature(chosen.function)
    leading = chosen.takes_scope + 1
    try:
        signature.bind(*[None] * (leading + positional), **dict.fromkeys(keywords))
    except TypeError as error:
        accepted = list(signature.parameters)[leading:]
        raise ExpressionError(f"{name} takes {', '.join(accepted) or 'no arguments'}: {error}") from None
    return chosen


def apply_filter(evaluation: Evaluation, name: str, value: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    chosen = FILTERS[name]
    evaluation.spend(chosen.cost)
    if isinstance(workdays := keywords.get("workdays"), int) and abs(workdays) <= dates.MAX_WORKDAYS:
        evaluation.spend(CALENDAR_COST + WORKDAY_COST * abs(workdays))
    leading = (evaluation.scope, value) if chosen.takes_scope else (value,)
    try:
        return chosen.function(*leading, *arguments, **keywords)
    except (ExpressionError, Invalid, TypeError, ValueError, OverflowError) as error:
        raise ExpressionError(f"{name}: {error}") from None
