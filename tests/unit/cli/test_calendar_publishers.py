"""Holiday lists in the shapes that calendar programs, governments and exchanges give them."""

import pytest

from tests.unit.cli.test_calendar_import import ics, imported
from tests.unit.cli.test_calendar_kinds import days, event, kinds

OUTLOOK = """Subject,Start Date,Start Time,End Date,End Time,All day event
New Year,1/1/2027,12:00:00 AM,1/2/2027,12:00:00 AM,True
Shutdown,7/19/2027,12:00:00 AM,7/22/2027,12:00:00 AM,True
"""
TWO_DAYS_EACH = "name,start,end\nA,2027-01-18,2027-01-19\nB,2027-02-15,2027-02-16\n"


def test_outlook_ends_a_day_at_the_midnight_after_it():
    assert days(OUTLOOK) == {"holidays": ["2027-01-01", "2027-07-19..2027-07-21"]}


def test_end_dates_that_may_be_the_day_after_are_asked_about():
    done = imported(TWO_DAYS_EACH)
    assert (done.status, "--end-dates" in done.err) == (1, True)
    assert days(TWO_DAYS_EACH, "--end-dates", "exclusive") == {"holidays": ["2027-01-18", "2027-02-15"]}
    assert days(TWO_DAYS_EACH, "--end-dates", "inclusive")["holidays"][0] == "2027-01-18..2027-01-19"
    assert days(TWO_DAYS_EACH + "C,2027-03-01,2027-03-01\n")["holidays"][0] == "2027-01-18..2027-01-19"


@pytest.mark.parametrize(
    ("header", "closed", "other"),
    [
        ("Trading hours", "Closed", "09:30 - 13:00"),
        ("NYSE", "Closed", "1:00 p.m."),
        ("early_close", "false", "true"),
        ("note", "", "Half trading day"),
        ("note", "", "early-close"),
        ("division", "england-and-wales", "scotland"),
        ("Jurisdiction", "act", "wa"),
        ("zone", "Métropole", "Alsace-Moselle"),
    ],
)
def test_an_early_close_or_another_region_is_a_kind_of_its_own(header, closed, other):
    assert len(kinds(imported(f"Date,Name,{header}\n2027-11-25,A,{closed}\n2027-11-26,B,{other}\n"))) == 2


@pytest.mark.parametrize(
    ("closed", "other"),
    [
        ("DESCRIPTION:Public holiday", r"DESCRIPTION:Public holiday\nThis is a half-day holiday."),
        ("DESCRIPTION:Public holiday", "DESCRIPTION:Public holiday in Scotland"),
        ("DESCRIPTION:祝日", "DESCRIPTION:祭日"),
        ("DESCRIPTION:Market closed", "DESCRIPTION:Market closes at 1:00 p.m."),
        ("LOCATION:United States", "LOCATION:Canada"),
    ],
)
def test_so_it_is_in_a_feed(closed, other):
    assert len(kinds(imported(ics(event("1125", "A", closed), event("1126", "B", other))))) == 2


def test_a_make_up_workday_counts_although_it_is_called_an_observance():
    observances = [("0131", "Special Working Day"), ("0422", "Take a Child to Work Day")]
    text = ics(event("0101", "New Year"), *(event(*each, "DESCRIPTION:Observance") for each in observances))
    assert days(text) == {"holidays": ["2027-01-01"], "workdays": ["2027-01-31"]}


@pytest.mark.parametrize("name", ["Not working day", "No workday", "Day off in lieu of working day"])
def test_a_day_off_that_mentions_a_workday_is_none(name):
    assert days(f"2027-01-04,{name}\n") == {"holidays": ["2027-01-04"]}


def test_make_up_workdays_named_beside_a_holiday_do_not_make_it_one():
    done = imported("节日,日期,备注\n春节,2027-02-05~2027-02-12,1月31日、2月20日补班\n")
    assert (done.status, "line 2" in done.err, "a line of its own" in done.err) == (1, True, True)
    assert days("节日,日期,备注\n春节,2027-01-31,1月31日补班\n") == {"workdays": ["2027-01-31"]}
