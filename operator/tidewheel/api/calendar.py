"""The spec of a SchedulingCalendar: which dates are working days, and which bear a tag."""

from typing import Annotated

from pydantic import Field

from tidewheel.api.base import Check, Model

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MAX_CALENDAR_ENTRIES = 5000

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"

Weekday = Annotated[
    str, Field(max_length=9, pattern=r"^(?i:(mon|fri|sun)(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|sat(urday)?)$")
]
DateOrRange = Annotated[str, Field(max_length=22, pattern=rf"^{_DATE}(\.\.{_DATE})?$")]
Dates = Annotated[list[DateOrRange], Field(max_length=MAX_CALENDAR_ENTRIES)]


def weekday_number(name: str) -> int:
    """0 for Monday, as `date.weekday()` counts."""
    return WEEKDAYS.index(name[:3].casefold().title())


class PublicHolidays(Model):
    country: str | None = Field(None, min_length=2, max_length=3)
    """An ISO 3166 country code, such as CN or DE. The country's make-up workdays come with its holidays."""
    subdivision: str | None = Field(None, min_length=1, max_length=64)
    """A state or province of the country, such as BY."""
    market: str | None = Field(None, min_length=2, max_length=16)
    """A financial market, such as NYSE or ECB, in place of a country."""

    checks = (
        Check(
            "has(self.country) != has(self.market)",
            "give either country or market",
            lambda public: (public.country is None) != (public.market is None),
        ),
        Check(
            "!has(self.subdivision) || has(self.country)",
            "subdivision needs country",
            lambda public: public.subdivision is None or public.country is not None,
        ),
    )


class CalendarSpec(Model):
    workweek: list[Weekday] | None = Field(None, max_length=7)
    """The weekdays that are working days. Default: those of the country or market on each date, or else Mon to Fri."""
    public_holidays: PublicHolidays | None = None
    """The public holidays of a country or market."""
    holidays: Dates = Field(default=[])
    """Days off: dates, or inclusive ranges such as 2027-02-05..2027-02-12. They beat workweek and publicHolidays."""
    workdays: Dates = Field(default=[])
    """Working days, written like holidays. They beat everything else."""
    tags: dict[str, Dates] = Field(default={}, max_length=100)
    """Named sets of dates, written like holidays, for the hasTag filter of expressions."""
