"""What the `holidays` package knows of a country or market: its weekends, holidays and make-up workdays."""

import warnings
from collections.abc import Iterable
from datetime import date
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tidewheel.api.base import Invalid
from tidewheel.api.calendar import PublicHolidays
from tidewheel.api.reasons import Reason

if TYPE_CHECKING:
    from holidays import HolidayBase

# A country that has had make-up workdays in these years is taken to announce them for every year.
_RECENT_YEARS = range(2024, 2040)
_GAVE_UP_MAKE_UP_WORKDAYS = ("TW",)


class PublicYear(NamedTuple):
    exceptions: dict[int, bool]  # by ordinal: make-up workdays (True) and holidays (False)
    first_day: int
    weekends: bytes  # a flag for each day, since a country may change its weekend within a year

    def is_weekend(self, day: int) -> bool:
        return bool(self.weekends[day - self.first_day])


class Announcements(NamedTuple):
    last_year: int  # that the package has
    has_make_up_workdays: bool


class PublicSource(NamedTuple):
    is_market: bool
    code: str
    subdivision: str | None = None


def public_source(public: PublicHolidays) -> PublicSource:
    import holidays

    if public.market:
        return PublicSource(True, _known("market", public.market, holidays.list_supported_financial()))
    country = _known("country", public.country or "", _country_codes())
    if public.subdivision is None:
        return PublicSource(False, country)
    rules = holidays.country_holidays(country)
    subdivisions = [*rules.subdivisions, *rules.subdivisions_aliases]
    return PublicSource(False, country, _known("subdivision", public.subdivision, subdivisions))


def _country_codes() -> list[str]:
    # list_supported_countries() would import the module of every country.
    from holidays.registry import EntityLoader

    return list(EntityLoader.get_country_codes())


def _known(field: str, code: str, choices: Iterable[str]) -> str:
    spellings = {choice.upper(): choice for choice in choices}
    if code.upper() in spellings:
        return spellings[code.upper()]
    near = get_close_matches(code.upper(), spellings, n=5, cutoff=0.5) or list(spellings)[:5]
    fix = f"use a code such as {', '.join(spellings[choice] for choice in near)}" if near else "leave it out"
    raise Invalid(Reason.INVALID_CALENDAR, f"publicHolidays.{field}: no holidays are known for {code!r}; {fix}")


def _listed(source: PublicSource, years: Iterable[int]) -> "HolidayBase":
    import holidays

    read = holidays.financial_holidays if source.is_market else holidays.country_holidays
    with warnings.catch_warnings(action="ignore"):  # some countries warn about years without lunar dates
        return read(source.code, source.subdivision, years, expand=False)


@lru_cache(maxsize=4096)
def public_year(source: PublicSource, year: int) -> PublicYear:
    # A holiday at the turn of the year may be made up for in the other year.
    listed = _listed(source, range(year - 1, year + 2))
    exceptions = dict.fromkeys(listed.weekend_workdays, True) | dict.fromkeys(listed, False)
    days = range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    return PublicYear(
        {day.toordinal(): works for day, works in exceptions.items() if day.year == year},
        days.start,
        bytes(listed.is_weekend(date.fromordinal(day)) for day in days),
    )


@lru_cache(maxsize=1024)
def announcements(source: PublicSource) -> Announcements:
    """Days that follow from rules are known for any year; those set by decree only up to the package's release."""
    own = _listed(source, _RECENT_YEARS)
    # An exchange closes on the days that its country moves, although it stays closed on the make-up workdays.
    country = getattr(own.parent_entity, "country", None) if source.is_market else None
    decreed = _listed(PublicSource(False, country), _RECENT_YEARS) if country else own
    years = [day.year for day in decreed.weekend_workdays if day.year in _RECENT_YEARS]
    if not years or getattr(decreed, "country", None) in _GAVE_UP_MAKE_UP_WORKDAYS:
        return Announcements(own.end_year, False)
    return Announcements(max(years), bool(own.weekend_workdays))
