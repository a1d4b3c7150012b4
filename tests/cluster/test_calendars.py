"""Days off: each `nonWorkdays`, `fillOffDays`, and calendars that are missing or edited."""

import time
from datetime import UTC, datetime

from tests.cluster.harness import eventually, job, manifest
from tests.cluster.histories import backdate
from tests.cluster.noon import Noon, has_instances, logs

DATES = "echo $TIDEWHEEL_PLAN_DATE $TIDEWHEEL_DATA_DATE"


def test_what_becomes_of_a_day_off(new_workspace):
    ns, noon = new_workspace(), Noon()
    weekly = {"weekly": {"days": [noon.weekday(0)], "at": "02:00"}}
    noon.since(
        ns,
        -1,
        noon.calendar("yesterday-off", -1),
        noon.calendar("today-off", 0),
        noon.calendar("tomorrow-off", 1),
        noon.calendar("long-break", holidays=[f"{noon.date(-40)}..{noon.date(0)}"], workdays=[noon.date(-1)]),
        noon.job("dry", calendar={"name": "yesterday-off"}),
        noon.job("omit", calendar={"name": "yesterday-off", "nonWorkdays": "Omit"}),
        noon.job("next", DATES, calendar={"name": "today-off", "nonWorkdays": "NextWorkday"}),
        noon.job("previous", DATES, calendar={"name": "tomorrow-off", "nonWorkdays": "PreviousWorkday"}),
        noon.job("filled", schedule={**weekly, "fillOffDays": True}),
        noon.job("unfilled", schedule=weekly),
        noon.job("first", schedule={"monthly": {"nthWorkdays": [1], "at": "02:00"}}, calendar={"name": "long-break"}),
    )
    for name, decider in (("dry", "calendar yesterday-off"), ("filled", "fillOffDays")):
        assert ns.reaches(noon.name(name, -1), "Succeeded", "DryRun")["decidedBy"] == decider
        assert not ns.pods(noon.name(name, -1))
        ns.reaches(noon.name(name), "Succeeded", "Completed")
    has_instances(ns, "omit", noon.name("omit"), noon.name("omit", 1))
    has_instances(ns, "unfilled", noon.name("unfilled"), noon.name("unfilled", 7))
    ns.reaches(noon.name("first", -1), "Succeeded", "Completed")

    assert ns.reaches(noon.name("previous", 1), "Succeeded", "Completed")["dueTime"] == noon.text(0)
    assert logs(ns, noon.name("previous", 1)) == [f"{noon.date(1)} {noon.date(0)}"]

    put_off = noon.name("next")
    ns.reaches(noon.name("next", -1), "Succeeded", "Completed")
    eventually(lambda: ns.status("ji", put_off).get("dueTime") == noon.text(1), "the due time to move")
    assert noon.text(1) in ns.reaches(put_off, "Scheduled")["message"]
    ns.operator.restart()
    ns.patch("cal", "today-off", holidays=[])
    ns.reaches(put_off, "Succeeded", "Completed")
    assert logs(ns, put_off) == [f"{noon.date(0)} {noon.date(-1)}"]
    assert len(ns.pods(noon.name("previous", 1))) == 1


def test_missing_and_edited_calendars(new_workspace):
    ns, noon = new_workspace(), Noon()
    # A history is never begun from an old status while its calendar is missing, so this one is backdated itself.
    omitting, then = (
        noon.job("omit", calendar={"name": "late", "nonWorkdays": "Omit"}),
        noon.at(-1, "00:00").timestamp(),
    )
    ns.apply(omitting)
    ns.operator.start()
    eventually(lambda: "through" in ns.status("twjob", "omit"), "its history")
    ns.operator.stop()
    backdate(ns, omitting, since=then, through=then, appliedAt=then)
    noon.since(
        ns,
        -1,
        noon.job("dry", calendar={"name": "late"}),
        noon.calendar("edited"),
        noon.job("unconfirmed", calendar={"name": "edited"}, requireConfirmation=True),
    )
    assert ns.ready("dry", "False")["reason"] == "CalendarNotFound"
    for name in ("dry", "omit"):
        for day in (-1, 0):
            assert "SchedulingCalendar late" in ns.reaches(noon.name(name, day), "Waiting", "JobNotReady")["message"]
    ns.reaches(noon.name("unconfirmed", -1), "WaitingConfirmation")
    assert not ns.list("pod")

    ns.operator.restart()
    ns.apply(noon.calendar("late", -1), noon.calendar("edited", -1))
    ns.reaches(noon.name("dry", -1), "Succeeded", "DryRun")
    ns.reaches(noon.name("dry"), "Succeeded", "Completed")
    # Yesterday's period is on record, so the calendar can no longer omit it. It only keeps it from running.
    ns.reaches(noon.name("omit", -1), "Succeeded", "DryRun")
    ns.reaches(noon.name("omit"), "Succeeded", "Completed")
    has_instances(ns, "omit", *(noon.name("omit", day) for day in (-1, 0, 1)))
    ns.reaches(noon.name("unconfirmed", -1), "Succeeded", "DryRun")
    ns.reaches(noon.name("unconfirmed"), "WaitingConfirmation")

    ns.kubectl("delete", "cal", "edited")
    ns.patch("ji", noon.name("unconfirmed"), confirmed=True)
    ns.reaches(noon.name("unconfirmed"), "Waiting", "JobNotReady")
    assert len(ns.list("pod")) == 2


def test_public_holidays_and_make_up_workdays(new_workspace):
    ns = new_workspace()
    schedule = {"daily": {}, "start": "2025-01-25", "end": "2025-01-29"}
    ns.after_downtime(
        time.time() - datetime(2025, 1, 20, tzinfo=UTC).timestamp(),
        manifest("SchedulingCalendar", "china", publicHolidays={"country": "CN"}),
        job("work", schedule=schedule, mode="DryRun", calendar={"name": "china", "nonWorkdays": "Omit"}),
    )
    # Sunday the 26th was worked, to make up for the Spring Festival that began on the 28th.
    ns.reaches("work-20250127-0000", "Succeeded")
    has_instances(ns, "work", "work-20250126-0000", "work-20250127-0000")
