"""Our cron times against croniter's, for random expressions, zones and instants."""

from bisect import bisect_left
from datetime import datetime, timedelta
from importlib.resources import files
from itertools import islice

import pytest
from croniter import croniter
from hypothesis import assume, example, given
from hypothesis import strategies as st

from tests.unit.periods.builders import at, seeded, table, texts
from tidewheel.periods import clock
from tidewheel.periods.clock import DAY, HOUR, LATEST, MINUTE

ZONES = files("tzdata").joinpath("zones").read_text().split()
INSTANTS = st.integers(at("2005-01-01"), at("2045-01-01"))
MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAY_NAMES = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
STEPS = 12


def terms(first, last, names=()):
    """A list of values, rising ranges and steps."""
    values, steps = st.integers(first, last), st.integers(2, last)
    ranges = st.lists(values, min_size=2, max_size=2, unique=True).map(lambda ends: f"{min(ends)}-{max(ends)}")
    term = st.one_of(
        st.sampled_from([*map(str, range(first, last + 1)), *names]),
        ranges,
        st.builds("{}/{}".format, st.just("*") | ranges | values, steps),
    )
    return st.lists(term, min_size=1, max_size=3).map(",".join)


STAR = st.just("*")
MINUTES = STAR | terms(0, 59)
HOURS = STAR | terms(0, 23)
MONTHS = STAR | terms(1, 12, MONTH_NAMES)
DAYS_AND_WEEKDAYS = st.one_of(
    st.tuples(STAR | terms(1, 31, ["L"]), STAR | terms(0, 6, [*WEEKDAY_NAMES, "7"])),
    # croniter takes these forms only alone, and has no LW or 5L.
    st.tuples(st.builds("{}W".format, st.integers(1, 28)), STAR),
    st.tuples(STAR, st.builds("{}#{}".format, st.integers(0, 6), st.integers(1, 5))),
    st.tuples(STAR, st.builds("L{}".format, st.integers(0, 6))),
)
EXPRESSIONS = st.builds("{0} {1} {3[0]} {2} {3[1]}".format, MINUTES, HOURS, MONTHS, DAYS_AND_WEEKDAYS)


def croniter_times(expression, start, count):
    iterator = croniter(expression, start)
    return [iterator.get_next(datetime) for _ in range(count)]


def croniter_instants(expression, zone, start, count):
    return [int(t.timestamp()) for t in croniter_times(expression, datetime.fromtimestamp(start, zone), count)]


def offset(t, zone):
    return datetime.fromtimestamp(t, zone).utcoffset()


def next_clock_change(start, zone):
    """Within a year, or None."""
    later = next((t for t in range(start, start + 366 * DAY, 7 * DAY) if offset(t, zone) != offset(start, zone)), None)
    return later and start + bisect_left(
        range(start, later), True, key=lambda t: offset(t, zone) != offset(start, zone)
    )


def fires_at_all(expression):
    _, _, days, months, _ = croniter.expand(expression)[0]
    lengths = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    return "*" in months or any(day in ("*", "l") or day <= lengths[month - 1] for day in days for month in months)


@seeded(400)
@given(EXPRESSIONS, st.sampled_from(ZONES), INSTANTS)
def test_times_are_croniters_where_the_clock_does_not_change(expression, zone_name, start):
    assume(fires_at_all(expression))
    zone, times = clock.zone(zone_name), table({"cron": expression}, zone_name)
    walls = croniter_times(expression, datetime.fromtimestamp(start, zone).replace(tzinfo=None), STEPS)
    expected = [int(wall.replace(tzinfo=zone).timestamp()) for wall in walls]
    assume(all(offset(t - 3 * HOUR, zone) == offset(t + 3 * HOUR, zone) for t in [start, *expected]))

    assert list(times.between(start + 1, expected[-1])) == expected
    assert times.count(start + 1, expected[-1]) == STEPS
    assert [times.after(t) for t in [start, *expected[:-1]]] == expected
    assert [times.before(t) for t in expected[1:]] == expected[:-1]


ZONES_THAT_CHANGE = [
    *("America/New_York", "Europe/Berlin", "Europe/Dublin", "Australia/Sydney", "Pacific/Chatham"),
    *("America/Santiago", "America/Havana", "Africa/Cairo", "America/Nuuk"),  # at midnight
    *("Australia/Lord_Howe", "Antarctica/Troll"),  # by half an hour, and by two hours
]


@seeded(300)
@given(terms(0, 59), HOURS | terms(0, 3), st.sampled_from(ZONES_THAT_CHANGE), INSTANTS)
@example("30", "1", "America/New_York", at("2027-10-01"))
@example("30", "2", "America/New_York", at("2027-03-01"))
def test_times_across_a_clock_change_are_croniters_wall_times_under_our_rules(minutes, hours, zone_name, year):
    """croniter names the wall times. Only those that are skipped or repeated are ours to decide."""
    zone, expression = clock.zone(zone_name), f"{minutes} {hours} * * *"
    change = next_clock_change(year, zone)
    assume(change)
    lo, hi = change - 5 * HOUR, change + 5 * HOUR
    first_wall = datetime.fromtimestamp(lo - 3 * HOUR, zone).replace(tzinfo=None)
    follows_the_clock = hours == "*"

    expected = set()
    for wall in croniter(expression, first_wall).all_next(datetime):
        if wall > first_wall + timedelta(hours=16):
            break
        first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
        if first > second:  # skipped
            expected |= set() if follows_the_clock else {change}
        else:
            expected |= {first, second} if follows_the_clock else {first}

    assert list(table({"cron": expression}, zone_name).between(lo, hi)) == sorted(t for t in expected if lo <= t <= hi)


@pytest.mark.parametrize(
    ("expression", "start", "ours", "croniters"),
    [
        pytest.param("30 1 * * *", "11-07T00:00", "11-07T01:30 11-08T01:30", "11-07T01:30 11-07T01:30", id="repeated"),
        pytest.param("30 0-23 * * *", "03-14T01:45", "03-14T03:00", "03-14T03:30", id="skipped, every hour listed"),
        pytest.param("5-5 3 * * *", "01-01T00:00", "01-01T03:05", "01-01T03:00", id="a range of one value"),
        pytest.param("0 0 */1 * 1", "01-01T00:00", "01-04T00:00", "01-02T00:00", id="*/1 is no restriction"),
        pytest.param("0 0 3 * 2#1", "01-01T00:00", "01-03T00:00", "08-03T00:00", id="either day field with #"),
        pytest.param("0 0 15W * 1", "01-01T00:00", "01-04T00:00", "02-15T00:00", id="either day field with W"),
    ],
)
def test_where_we_differ_on_purpose(expression, start, ours, croniters):
    zone = "America/New_York"
    instant, count = at(f"2027-{start}", zone), len(ours.split())
    found = islice(table({"cron": expression}, zone).between(instant + MINUTE, LATEST), count)
    assert texts(found, zone) == [f"2027-{text}" for text in ours.split()]
    found = croniter_instants(expression, clock.zone(zone), instant, count)
    assert texts(found, zone) == [f"2027-{text}" for text in croniters.split()]
