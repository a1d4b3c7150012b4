from datetime import date

import holidays
import pytest

from tests.unit.periods.builders import calendar


@pytest.mark.parametrize(
    ("spec", "monday", "week"),
    [
        ("publicHolidays: {market: XSAU}", "2027-01-11", "MTWT..S"),
        ("publicHolidays: {country: SA}", "2027-01-11", "MTWT..S"),
        ("publicHolidays: {country: IL}", "2027-01-11", "MTWT..S"),
        ("publicHolidays: {country: EG}", "2027-01-11", "MTWT..S"),
        ("publicHolidays: {country: DE}", "2027-01-11", "MTWTF.."),
        ("publicHolidays: {country: MY, subdivision: Kedah}", "2027-07-12", "MTWT..S"),
        ("publicHolidays: {country: SA}", "2013-06-17", "MTW..SS"),
        ("publicHolidays: {country: SA}", "2013-07-01", "MTWT..S"),
        ("publicHolidays: {country: AE}", "2021-12-13", "MTWT..S"),
        ("publicHolidays: {country: AE}", "2022-01-10", "MTWTF.."),
        ("publicHolidays: {country: SA}, workweek: [Mon, Tue, Wed, Thu, Fri]", "2027-01-11", "MTWTF.."),
        ("publicHolidays: {country: SA}, workweek: []", "2027-01-11", "......."),
        ("publicHolidays: {country: SA}, workdays: ['2027-01-15']", "2027-01-11", "MTWTF.S"),
        # Saturday 31 December made up for a holiday of the next year.
        ("publicHolidays: {country: CN}", "2011-12-26", "MTWTFS."),
    ],
)
def test_a_calendar_takes_its_own_weekend(spec, monday, week):
    days, first = calendar(spec), date.fromisoformat(monday).toordinal()
    assert "".join(letter if days.works_on(first + n) else "." for n, letter in enumerate("MTWTFSS")) == week


def test_every_market_and_country_has_working_days_and_can_be_asked_what_it_lacks():
    sources = [{"market": code} for code in holidays.list_supported_financial(include_aliases=False)]
    sources += [{"country": code} for code in holidays.list_supported_countries(include_aliases=False)]
    for source in sources:
        days = calendar({"publicHolidays": source})
        assert any(days.is_workday(date(2026, 7, day)) for day in range(1, 32)), source
        assert days.missing_days([2024]) is None, source


@pytest.mark.parametrize(
    ("spec", "year", "lacks"),
    [
        ("publicHolidays: {country: CN}", 2025, False),
        ("publicHolidays: {country: CN}", 2060, True),
        ("publicHolidays: {country: CN}, holidays: ['2060-06-01']", 2060, True),
        ("publicHolidays: {country: CN}, workdays: ['2060-02-07']", 2060, False),
        ("publicHolidays: {market: XSHG}", 2060, True),
        ("publicHolidays: {market: XSHG}, holidays: ['2060-02-06']", 2060, False),
        ("publicHolidays: {country: LK}", 2060, True),
        ("publicHolidays: {country: TW}", 2060, False),
        ("publicHolidays: {country: DE}, holidays: ['2027-12-27']", 2060, False),
        ("publicHolidays: {market: XNAS}", 2060, False),
        ("workweek: [Mon]", 2060, False),
        ("holidays: ['2027-01-01']", 2027, False),
        ("holidays: ['2027-05-03']", 2028, True),
        ("holidays: ['2027-05-03', '2029-05-03']", 2028, True),
        ("holidays: ['2027-05-03', '2027-12-31..2028-01-03']", 2028, True),
        ("holidays: ['2027-05-03', '2028-12-31']", 2028, False),
        ("holidays: ['2027-01-01..2029-12-31']", 2028, False),
    ],
)
def test_the_years_that_a_calendar_lacks(spec, year, lacks):
    warning = calendar(spec).missing_days([year])
    assert (warning is not None and str(year) in warning) is lacks
