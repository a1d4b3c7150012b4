"""Dates as people and spreadsheets write them. Where day and month could be either way round, nothing is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_NAME = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(?:星期|周).)"
_TIME = r"(?:[t ]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_FORMS = (
    r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d? ?日?",
    r"\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)",
    r"(?:19|20)\d{6}",
    rf"{_DAY}[-. /]*(?:{_NAME})[-., /]+(?:\d{{4}}|\d\d)",
    rf"(?:{_NAME})[-. ]+{_DAY}[-, ]+\d{{4}}",
)
_ONE = rf"(?:{_WEEKDAY},? )?({'|'.join(_FORMS)}){_TIME}?(?:,? ?\(?{_WEEKDAY}\)?)?"
_CELL = re.compile(rf"{_ONE}(?: ?(?:\.\.|[-~/至到]|to|until) ?{_ONE})?")
_SPREADSHEET_NUMBER = re.compile(r"[3-6]\d{4}(\.0+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def tidy(cell: str) -> str:
    """Without full-width forms, odd spaces and dashes, or the marks that make a spreadsheet keep text."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", cell))
    return " ".join(re.sub("[\u200b-\u200f\ufeff]", "", text).split()).strip("='\"")


def dates_in(cell: str, *, numbers_too: bool = False) -> list[str]:
    """None, one, or the two ends of a range, still as text."""
    if numbers_too and _SPREADSHEET_NUMBER.fullmatch(cell):
        return [str(_SPREADSHEET_EPOCH + timedelta(days=float(cell)))]
    found = _CELL.fullmatch(cell.lower())
    return [text for text in found.groups() if text] if found else []


def order_shown_by(texts: Iterable[str]) -> str | None:
    """A day above 12 anywhere in a list settles it for the whole list."""
    orders = set()
    for text in texts:
        if found := re.fullmatch(r"(\d\d?)\D+(\d\d?)\D+\d{4}", text):
            orders |= {order for order, day in (("dmy", found[1]), ("mdy", found[2])) if int(day) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_date(text: str, order: str | None) -> date:
    """Of a text from `dates_in`. Raises ValueError with the cause and the fix."""
    numbers = re.findall(r"\d+", text) if not text.isdecimal() else [text[:4], text[4:6], text[6:]]
    if name := re.search(_NAME, text):
        order = "dmy"
        numbers.insert(1, str([month[:3] for month in _MONTHS].index(name[0][:3]) + 1))
    elif len(numbers[0]) == 4:
        order = "ymd"
    elif order is None and len(numbers[2]) == 4 and ("." in text or int(numbers[0]) == int(numbers[1])):
        order = "dmy"  # nobody writes the month first with dots
    if order is None:
        raise ValueError(f"{text!r} can be read in more than one way; give --date-order dmy, mdy or ymd")
    year, month, day = (int(numbers[order.index(part)]) for part in "ymd")
    try:
        return date(year + 2000 if year < 100 else year, month, day)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date ({error})") from None
