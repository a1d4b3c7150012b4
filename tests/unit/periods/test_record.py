import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.periods.builders import at, calendar, seeded, table, texts
from tidewheel.periods.clock import DAY, EARLIEST, HOUR, LATEST
from tidewheel.periods.history import pack_spans, unpack_spans
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.status_spans import read_status_spans, recent_spans

DAILY, LATER, HOURLY = table("daily: {at: '02:00'}"), table("daily: {at: '03:00'}"), table("hourly: {}")
NEW_YEAR = at("2027-01-01")


def day(number, hour=2):
    return NEW_YEAR + (number - 1) * DAY + hour * HOUR


def only_spans():
    return Record(None, NEW_YEAR, NEW_YEAR)


def shape(record, lo=NEW_YEAR, hi=NEW_YEAR + 9 * DAY, **options):
    return [(part.first, part.last, part.outcome.value) for part in record.segments(lo, hi, **options)]


def outcomes(record):
    return {t: part.outcome for part in record.segments(EARLIEST, LATEST) for t in part.periods()}


def reloaded(record, lookup=lambda name: None):
    return Record(record.timetable, record.created, record.through, unpack_spans(pack_spans(record.spans), lookup))


def test_only_real_success_and_dry_runs_are_success():
    assert {outcome.value for outcome in Outcome if outcome.is_success} == {"Succeeded", "DryRun"}


def test_the_past_is_missed_the_future_pending_and_between_only_spans_count():
    record = Record(DAILY, created=day(3), through=day(6))
    record.put(day(5), Outcome.FAILED, DAILY)
    assert shape(record) == [(day(1), day(3), "Missed"), (day(5), day(5), "Failed"), (day(7), day(9), "Pending")]
    assert [part.virtual for part in record.segments(day(1), day(9))] == [True, False, True]
    assert (record.after(day(3)), record.before(day(7)), record.at(day(4))) == (day(5), day(5), None)
    assert (record.recorded_before(day(5)), record.recorded_before(day(6))) == (False, True)


def test_only_an_extended_past_precedes_start():
    record = Record(table("start: '2027-01-05', daily: {at: '02:00'}"), created=day(2), through=day(2))
    assert shape(record) == [(day(5), day(9), "Pending")]
    assert shape(record, extended=True) == [(day(1), day(2), "Missed"), (day(5), day(9), "Pending")]
    assert (record.before(day(5)), record.before(day(5), extended=True)) == (None, day(2))


def test_moving_a_daily_time_does_not_load_the_day_twice():
    record = Record(LATER, created=NEW_YEAR, through=day(1) + 1800)
    record.put(day(1), Outcome.SUCCEEDED, DAILY)
    assert record.after(day(1)) == day(2, hour=3)
    record.fill(record.through + 1, day(2, hour=3), Outcome.PENDING)
    assert list(record.periods(NEW_YEAR, day(2, hour=3))) == [day(1), day(2, hour=3)]


@pytest.mark.parametrize(
    ("recorded", "today", "past", "future"), [(DAILY, HOURLY, 1, 24), (HOURLY, LATER, 1, 2), (DAILY, LATER, 1, 1)]
)
def test_a_recorded_date_hides_periods_of_another_schedule(recorded, today, past, future):
    for now, expected in ((day(9), past), (day(-9), future)):
        record = Record(today, now, now)
        record.put(day(1), Outcome.SUCCEEDED, recorded)
        assert record.count(NEW_YEAR, NEW_YEAR + DAY - 1) == expected


def test_filling_goes_around_spans_and_replacing_takes_one_outcome():
    record = Record(DAILY, NEW_YEAR, day(30))
    record.put(day(3), Outcome.FAILED, DAILY)
    assert record.fill(NEW_YEAR, day(6), Outcome.PENDING)
    assert record.replace(day(2), day(5), Outcome.PENDING, Outcome.MISSED)
    assert [outcome for *_, outcome in shape(record)] == ["Pending", "Missed", "Failed", "Missed", "Pending"]
    assert [part.first for part in record.spans_with(Outcome.PENDING)] == [day(1), day(6)]
    assert [part.count() for part in record.spans_with(Outcome.MISSED)] == [1, 2]


def test_only_a_change_is_reported():
    record = Record(DAILY, NEW_YEAR, NEW_YEAR)
    assert record.put(day(1), Outcome.FAILED, DAILY)
    assert not record.put(day(1), Outcome.FAILED, DAILY)
    assert not record.fill(day(1), day(1), Outcome.MISSED)
    assert not record.remove(day(2))
    assert list(record.take_changes()) == [(day(1), day(1))]
    assert not record.take_changes()
    assert record.remove(day(1)) and record.take_changes()


def test_a_record_may_change_while_it_is_read():
    record = Record(DAILY, day(9), day(9))
    record.put(day(4), Outcome.FAILED, DAILY)
    for t in record.periods(day(1), day(9)):
        record.put(t, Outcome.SUCCEEDED, DAILY)
    assert shape(record) == [(day(1), day(9), "Succeeded")]


def test_the_form_in_a_status():
    shanghai, record = table("daily: {at: '10:00'}", "Asia/Shanghai"), only_spans()
    assert recent_spans(record) == {}
    for number, outcome in ((1, Outcome.SUCCEEDED), (2, Outcome.SUCCEEDED), (3, Outcome.PENDING)):
        record.put(day(number), outcome, shanghai)
    first, second, third = (f"2027-01-0{number}T10:00:00+08:00" for number in (1, 2, 3))
    assert recent_spans(record) == {
        "history": [{"from": first, "to": second, "outcome": "Succeeded", "recurrence": 0}],
        "pending": [{"from": third, "to": third, "recurrence": 0}],
        "recurrences": [shanghai.recurrence],
    }


@pytest.mark.parametrize(
    "damage", [{"recurrence": 7}, {"outcome": "Great"}, {"from": "soon"}, {"to": "2028-01-01T00:00:00Z"}]
)
def test_a_damaged_status_is_refused(damage):
    record = only_spans()
    record.put(day(1), Outcome.FAILED, DAILY)
    record.put(day(2), Outcome.PENDING, DAILY)
    status = recent_spans(record)
    status["history"][0] |= damage
    with pytest.raises((LookupError, ValueError)):
        Record(None, NEW_YEAR, NEW_YEAR, read_status_spans(status, lambda name: None))


def test_a_calendar_edit_changes_no_stored_period():
    record = Record(table("daily: {at: '02:00'}", policy="Omit", days=calendar()), NEW_YEAR, day(7))
    record.fill(day(4), day(7), Outcome.SUCCEEDED)
    lookup = {"c": calendar("holidays: ['2027-01-04..2027-01-05', '2027-01-08']")}.get
    record.rebind(lookup)
    for copy in (record, reloaded(record, lookup)):
        assert list(copy.periods(day(1), day(11))) == [day(4), day(5), day(6), day(7), day(11)]


@pytest.mark.parametrize(
    "schedule", ["minutely: {every: 7}", "hourly: {minutes: [5, 20]}", "daily: {at: '02:30'}", "monthly: {days: [-1]}"]
)
def test_filling_stores_exactly_the_periods_of_the_schedule(schedule):
    times, end = table(schedule, "Europe/Berlin"), NEW_YEAR + 120 * DAY
    record = Record(times, NEW_YEAR, end)
    record.fill(NEW_YEAR + 1, end, Outcome.MISSED)
    assert list(reloaded(record).periods(NEW_YEAR + 1, end)) == list(times.between(NEW_YEAR + 1, end))


def test_many_recurrences_all_keep_their_outcomes():
    record = only_spans()
    for number in range(1, 250):
        record.put(day(number), Outcome.SUCCEEDED, table(f"start: '{texts([day(number)])[0]}', daily: {{}}"))
    assert outcomes(reloaded(record)) == dict.fromkeys(map(day, range(1, 250)), Outcome.SUCCEEDED)


HALF_HOURS = st.integers(0, 24).map(lambda number: NEW_YEAR + number * 1800)
OUTCOMES = st.sampled_from([Outcome.SUCCEEDED, Outcome.SUCCEEDED, Outcome.FAILED, Outcome.PENDING])
TIMETABLES = st.sampled_from([HOURLY, HOURLY, table("minutely: {every: 30}", "Asia/Tokyo")])
EDITS = st.lists(st.tuples(HALF_HOURS, st.none() | OUTCOMES, TIMETABLES), min_size=15, max_size=50)


@seeded(150)
@given(EDITS, HALF_HOURS, HALF_HOURS)
def test_a_record_is_a_dict_of_outcomes(edits, lo, hi):
    record, model = only_spans(), {}
    for t, outcome, times in edits:
        if outcome is None:
            assert record.remove(t) == (model.pop(t, None) is not None)
        else:
            record.put(t, outcome, times)
            model[t] = outcome
    record.replace(lo, hi, Outcome.FAILED, Outcome.SUCCEEDED)
    model |= {t: Outcome.SUCCEEDED for t in model if lo <= t <= hi and model[t] is Outcome.FAILED}

    for copy in (record, reloaded(record)):
        assert outcomes(copy) == model
        assert list(copy.periods(lo, hi)) == sorted(t for t in model if lo <= t <= hi)
        assert copy.count(lo, hi) == sum(lo <= t <= hi for t in model)
        assert copy.after(lo) == min((t for t in model if t > lo), default=None)
        assert copy.before(lo) == max((t for t in model if t < lo), default=None)
        pending = [t for part in copy.spans_with(Outcome.PENDING) for t in part.periods()]
        assert pending == sorted(t for t in model if model[t] is Outcome.PENDING)


@seeded(30)
@given(st.permutations(range(1, 10)))
def test_successes_become_one_span_in_any_order(order):
    record = only_spans()
    for number in order:
        record.put(day(number), Outcome.PENDING, DAILY)
    for number in order:
        record.put(day(number), Outcome.SUCCEEDED, DAILY)
    assert shape(record) == [(day(1), day(9), "Succeeded")]


@pytest.mark.parametrize("backfilled", [Outcome.SUCCEEDED, Outcome.FAILED])
def test_an_edit_implies_no_period_between_neighbours_of_the_earlier_schedule(backfilled):
    earlier = table("hourly: {minutes: [10, 40]}")
    record = Record(table("minutely: {every: 30}"), created=day(1) + 300, through=day(1) + 600)
    record.put(day(1) + 600, Outcome.SUCCEEDED, earlier)
    assert list(record.periods(day(1) - 1200, day(1) + 600)) == [day(1), day(1) + 600]
    record.put(day(1) - 1200, backfilled, earlier)
    assert list(record.periods(day(1) - 1200, day(1) + 600)) == [day(1) - 1200, day(1) + 600]
