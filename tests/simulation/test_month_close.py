"""A month closes once, whatever edit, rename or restore moves its day."""

import pytest

from tests.simulation.backups import back_up, new_cluster, put_back, restore
from tests.simulation.builders import backfill, daily, job, manifest
from tests.simulation.test_job_history import NONE_KEPT, loaded
from tidewheel.api.values import format_time
from tidewheel.engine import unresolved_periods
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

# The last working day but one of January 2027 is the 28th. These make it the 29th and the 26th.
LATER, EARLIER = {"workdays": ["2027-01-30"]}, {"holidays": ["2027-01-28..2027-01-29"]}


def calendar(name="office", **days):
    return manifest("SchedulingCalendar", name, **days)


def close(*workdays, days=(), at="1:00", name="close", on="office", end=None, **spec):
    monthly = {"at": at, **({"days": list(days)} if days else {"nthWorkdays": list(workdays or [-2])})}
    schedule = {"monthly": monthly, **({"end": end} if end else {})}
    return job(name, schedule, calendar={"name": on, "nonWorkdays": "DryRun"}, **spec)


def by_cron(days):
    return job("close", {"cron": f"0 1 {days}"})


def filled(body):
    return {**body, "spec": {**body["spec"], "schedule": {**body["spec"]["schedule"], "fillOffDays": True}}}


def until_noon_of(day, body, since="2027-01-01"):
    world = World(f"{since}T00:00:00Z")
    world.apply(calendar(), body)
    world.run_until(f"2027-01-{day}T12:00:00Z")
    return world


def closed(world):
    """The dates that run up to the end of January."""
    world.run_until("2027-01-31T23:00:00Z")
    return [int(pod.instance[-7:-5]) for pod in world.executions if "-202701" in pod.instance]


def go_through(world, change):
    if change == "at":
        world.apply(close(at="2:00"))
    elif change == "end":
        world.apply(close(end="2030-01-01"))
    elif change == "rename":
        world.delete("twjob", "close")
        world.apply(close(name="closing", previousNames=["close"]))
    elif change == "deletion":
        world.delete("twjob", "close")
        world.run(3)
        world.apply(close())
    else:
        old, world = world, new_cluster(world)
        world.executions.extend(old.executions)
        copy = back_up(old)
        for kind in ("cal", "twjob", "jh", "ji") if change == "job-first" else ("cal", "jh", "twjob", "ji"):
            for body in (body for each, body in copy if each == kind):
                restore(world, kind, body, status=False)
            world.run(1)
    world.run("1h")
    return world


CHANGES = pytest.mark.parametrize("change", ["at", "end", "rename", "deletion", "job-first", "history-first"])
AGES = pytest.mark.parametrize("since", ["2026-12-01", "2027-01-25"], ids=["second-month", "first-month"])


@AGES
@CHANGES
def test_a_closed_month_does_not_close_again_when_its_day_moves_on(change, since):
    world = go_through(until_noon_of(28, close(), since), change)
    world.apply(calendar(**LATER))
    assert closed(world) == [28]
    world.run_until("2027-02-26T00:00:00Z")
    assert "-20270225-" in world.executions[-1].instance


@AGES
@CHANGES
def test_a_month_is_not_lost_when_its_day_moves_into_the_past(change, since):
    world = go_through(until_noon_of(27, close(), since), change)
    world.apply(calendar(**EARLIER))
    if change.endswith("-first"):  # the edit may be older than the restore, so the close may have run elsewhere
        assert closed(world) == []
        assert [format_time(span.first) for span in unresolved_periods(loaded(world, "close"), world.now)] == [
            "2027-01-26T01:00:00Z"
        ]
    else:
        assert closed(world) == [26]


@AGES
@pytest.mark.parametrize(("today", "days", "expected"), [(28, LATER, 28), (28, EARLIER, 28), (27, EARLIER, 26)])
def test_a_month_closes_once_under_another_calendar(today, days, expected, since):
    world = until_noon_of(today, close(), since)
    world.apply(calendar("plant", **days), close(on="plant"))
    assert closed(world) == [expected]


@pytest.mark.parametrize(
    ("before", "today", "after", "expected"),
    [
        (close(-2), 28, close(-1), [28]),
        (close(-2), 27, close(-5), [25]),
        (close(-2), 28, close(days=[29]), [28]),
        (close(days=[15]), 18, close(days=[20]), [15]),
        (close(days=[20]), 18, close(days=[15]), [15]),
        (close(2, -2), 28, close(2, -1), [4, 28]),
        (close(2, -2), 18, close(2, -1, at="0:30"), [4, 29]),
        (close(2), 18, close(2, -1), [4, 29]),
        (close(-1), 18, close(2, -1), [29]),
        (close(2, -1), 18, close(-1), [4, 29]),
        (close(days=[5, 15]), 18, close(days=[5, 20]), [5, 15, 20]),
        (by_cron("28 * *"), 28, by_cron("30 * *"), [28]),
        (by_cron("28 * *"), 28, by_cron("L * *"), [28]),
        (by_cron("20 * *"), 18, by_cron("15W * *"), [15]),
        (by_cron("* * FRI#1"), 18, by_cron("* * FRI#4"), [1]),
        (by_cron("15 * *"), 18, close(days=[20]), [15]),
        (by_cron("5,15 * *"), 18, by_cron("5,20 * *"), [5, 15, 20]),
        (filled(close(days=[15])), 18, filled(close(days=[20])), [15]),
        (filled(close(days=[20])), 18, filled(close(days=[15])), [15]),
        (filled(close(days=[15])), 18, close(days=[20]), [15]),
        (filled(close(days=[20])), 18, close(days=[15]), [15]),
        (close(days=[20]), 18, filled(close(days=[15])), [15]),
        (close(days=[15]), 18, filled(close(days=[20])), [15]),
        (filled(close(2, -2)), 18, filled(close(2, -1)), [4, 29]),
        (filled(close(2)), 18, filled(close(2, -1)), [4, 29]),
        (close(2, end="2027-01-02"), 18, close(2), []),
        (job("close", {**daily("1:00"), "start": "2027-01-18"}), 18, close(2), [18]),
    ],
)
def test_an_edit_of_the_days_moves_periods_unless_it_changes_their_number(before, today, after, expected):
    world = until_noon_of(today, before)
    world.apply(after)
    assert closed(world) == expected


@AGES
@pytest.mark.parametrize(("today", "days", "expected"), [(28, LATER, 28), (28, EARLIER, 28), (27, EARLIER, 26)])
def test_a_month_closes_once_among_fillers(today, days, expected, since):
    world = until_noon_of(today, filled(close(retention=NONE_KEPT)), since)
    world.apply(calendar(**days))
    world.restart()
    assert closed(world) == [expected]
    world.run_until("2027-03-01T00:00:00Z")
    assert [pod.instance[6:14] for pod in world.executions[-2:]] == [f"202701{expected}", "20270225"]


def test_a_backfill_among_fillers_runs_the_day_that_was_real():
    world = until_noon_of(28, filled(close(retention=NONE_KEPT)))
    world.apply(calendar(**LATER))
    world.run("2d")
    world.apply(backfill("fill", ["close"], "2027-01-25", "2027-01-30", existing="Rerun"))
    assert closed(world) == [28, 28]


def test_a_month_does_not_close_again_among_fillers_while_its_closing_runs():
    world = until_noon_of(27, filled(close(concurrency=2)))
    world.workloads.fate = lambda _pod: Fate(seconds=2 * 86400)
    world.run("1d")
    world.apply(calendar(**LATER))
    assert closed(world) == [28]


def test_a_closing_that_waits_among_fillers_stays_the_real_one():
    world = until_noon_of(31, filled(close(-1, requireConfirmation=True, concurrency=3)))
    world.apply(calendar(**LATER))
    world.run("1m")
    world.patch("ji", "close-20270129-0100", confirmed=True)
    assert closed(world) == [29]


def test_a_closing_among_fillers_that_may_have_run_since_a_copy_does_not_run_again():
    old = until_noon_of(27, filled(close()))
    copy = back_up(old)
    old.run("1d")
    world = put_back(new_cluster(old), copy, ("cal", "jh", "twjob"))
    world.apply(calendar(**LATER))
    assert closed(world) == []


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize(
    ("zones", "days", "at"),
    [
        (("America/New_York", "UTC"), (-1, -1), "22:00"),
        (("UTC", "Europe/Berlin"), (-1, -1), "23:30"),
        (("Asia/Shanghai", "UTC"), (1, 1), "2:00"),
        (("Asia/Shanghai", "UTC"), (1, 5), "2:00"),
    ],
)
def test_a_month_closes_once_across_a_change_of_zone(zones, days, at, fill):
    world = World("2026-12-31T12:00:00Z" if days[0] > 0 else "2027-01-02T00:00:00Z")
    for zone, day, until in zip(zones, days, ("02-03T12", "03-31T12" if days[0] > 0 else "04-01T12"), strict=True):
        world.apply(job("close", {"monthly": {"days": [day], "at": at}, "fillOffDays": fill}, timeZone=zone))
        world.run_until(f"2027-{until}:00:00Z")
    assert [pod.instance[10:12] for pod in world.executions] == ["01", "02", "03"]


def test_a_job_that_began_within_the_month_closes_it_once():
    world = until_noon_of(28, close(2, -2), since="2027-01-10")
    world.apply(close(2, -2, at="2:00"), calendar(**LATER))
    assert closed(world) == [28]


def test_the_last_period_stays_when_the_first_moves_to_an_earlier_day():
    world = until_noon_of(18, close(2, -2))
    world.apply(calendar(workdays=["2027-01-02"]))
    assert closed(world) == [4, 28]


def test_a_backfill_finds_nothing_missed_in_a_first_month_that_has_closed():
    world = until_noon_of(28, close())
    world.apply(calendar(**EARLIER))
    world.run("1m")
    world.apply(backfill("fill", ["close"], "2027-01-01", "2027-01-31"))
    assert closed(world) == [28]


def test_a_gap_over_the_moved_day_does_not_close_the_month_again():
    world = until_noon_of(28, close())
    world.apply(close(-1))
    world.run("1m")
    world.delete("twjob", "close")
    world.run("2d")
    world.apply(close(-1))
    assert closed(world) == [28]
