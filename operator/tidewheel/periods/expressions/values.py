"""Values as text, and filters on text and lists. A filter whose result can outgrow its input checks the size first."""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from tidewheel.periods.expressions.scope import ExpressionError

# Linux passes no longer environment variable to a process.
MAX_TEXT = 128 << 10
MAX_ITEMS = 10_000
INTEGERS = range(-(2**127), 2**128)

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_BETWEEN_WORDS = re.compile(r"((?:[-({\[<]|[^\S\x1c-\x1f])+)")
_PLACEHOLDER = re.compile(r"%(%|[-+0 ]?[0-9]{0,2}(?:\.[0-9]{1,2})?[sdifxX])?")


@dataclass(frozen=True)
class Missing:
    """An unknown name or key. `default` and `is defined` accept it, and any other use raises its error."""

    error: Callable[[], ExpressionError]


def whole(value: Any) -> Any:
    """A float without a fraction becomes an integer, if 64 bits hold it, so that 4 / 2 renders as 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**63:
        return min(int(value), 2**63 - 1)
    return fitted(value)


class _WrittenFloat(float):
    def __repr__(self) -> str:
        return re.sub(r"e\+?(-?)0*", r"e\1", super().__repr__())


def as_written(value: Any) -> Any:
    """For an item of a list or map in the expression itself, where `spelled` gives 2.0 and 1e19, not 2 and 1e+19."""
    return _WrittenFloat(value) if isinstance(value, float) else value


def is_written(value: Any) -> bool:
    return isinstance(value, _WrittenFloat)


def fitted(value: Any) -> Any:
    """An integer in the data that 128 bits do not hold becomes a float, so that it can be calculated with."""
    if type(value) is int and value not in INTEGERS and abs(value) <= sys.float_info.max:
        return float(value)
    return value


def describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a map"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return f"the text {value[:40]!r}" if isinstance(value, str) else as_json(value)


def as_json(value: Any) -> str:
    return _ENCODER.encode(whole(value))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def _item_text(value: Any) -> str:
    """An item keeps the form that it has in its list's JSON, where 2.0 stays 2.0."""
    return value if isinstance(value, str) else _ENCODER.encode(value)


def spelled(value: Any) -> str:
    """The text that the case filters and the searches in text work on: `True`, `None` and `2.0`, not JSON."""
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    digits = format(Decimal(repr(value)), "f")
    return digits if "." in digits else f"{digits}.0"


def bounded(text: str) -> str:
    _check_size(len(text))
    return text


def _check_size(size: int) -> None:
    if size > MAX_TEXT:
        raise ExpressionError(f"the result would have {size} characters, and the limit is {MAX_TEXT}")


def _check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise ExpressionError(f"the list would have {count} items, and the limit is {MAX_ITEMS}")


def number(value: Any) -> int | float:
    if not isinstance(value, int | float):
        raise ExpressionError(f"{describe(value)} is not a number; convert text with `| int` or `| float`")
    return value


def item(items: list[Any] | str, index: int) -> Any:
    if -len(items) <= index < len(items):
        return items[index]
    return Missing(lambda: ExpressionError(f"there is no item {index} among {len(items)}"))


def default(value: Any, default_value: Any = "", boolean: Any = False) -> Any:
    return default_value if isinstance(value, Missing) or (boolean is True and not value) else value


def urlencode(value: Any) -> str:
    return quote(bounded(as_text(value)))


def title(value: Any) -> str:
    parts = _BETWEEN_WORDS.split(spelled(value))
    titled = {part: part[:1].upper() + part.lower()[len(part[:1].lower()) :] for part in set(parts)}
    return "".join(map(titled.__getitem__, parts))


def trim(value: Any, chars: Any = None) -> str:
    if chars is not None and len(as_text(chars)) > 64:
        raise ExpressionError("give at most 64 characters to remove")
    return as_text(value).strip(chars)


def replace(value: Any, old: Any, new: Any, count: Any = -1) -> str:
    text, old, new = as_text(value), as_text(old), as_text(new)
    found = text.count(old)
    _check_size(len(text) + (found if count < 0 else min(found, count)) * (len(new) - len(old)))
    return text.replace(old, new, count)


def split(value: Any, separator: Any = None, count: Any = -1) -> list[str]:
    parts = as_text(value).split(separator, count)
    _check_items(len(parts))
    return parts


def as_list(value: Any) -> list[Any]:
    if not isinstance(value, list | dict | str):
        raise ExpressionError(f"{describe(value)} is not a list")
    _check_items(len(value))
    return list(value)


def length(value: Any) -> int:
    if not isinstance(value, list | dict | str):
        raise ExpressionError(f"{describe(value)} has no length")
    return len(value)


def reverse(value: Any) -> list[Any] | str:
    if not isinstance(value, list | dict | str):
        raise ExpressionError(f"{describe(value)} is not text or a list")
    return value[::-1] if isinstance(value, str) else [whole(each) for each in reversed(value)]


def sort(value: Any, reverse: Any = False) -> list[Any]:
    return sorted(as_list(value), reverse=bool(reverse))


def unique(value: Any) -> list[Any]:
    return list({_ENCODER.encode(each): each for each in as_list(value)}.values())


def join(value: Any, separator: Any = "") -> str:
    parts, between = [_item_text(each) for each in as_list(value)], as_text(separator)
    _check_size(sum(map(len, parts)) + len(between) * (len(parts) - 1))
    return between.join(parts)


def printf(value: Any, *values: Any) -> str:
    pattern = as_text(value)
    if len(pattern) > 2048 or "" in _PLACEHOLDER.findall(pattern):
        raise ExpressionError("use placeholders such as %s, %05d and %.2f, at most 99 wide, in up to 2 KiB of text")
    return bounded(pattern % tuple(each if type(each) in (int, float) else as_text(each) for each in values))
