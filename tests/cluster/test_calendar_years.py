"""A country's own weekend, and the warning about a year that a calendar lacks."""

import time
from datetime import UTC, datetime

from tests.cluster.harness import condition, eventually, job, manifest
from tests.cluster.noon import has_instances


def test_a_market_rests_on_its_own_weekend_unless_a_workweek_is_given(new_workspace):
    ns = new_workspace()
    schedule = {"daily": {}, "start": "2025-01-09", "end": "2025-01-12"}  # Thursday to Sunday
    market, weekdays = {"market": "XSAU"}, ["Mon", "Tue", "Wed", "Thu", "Fri"]
    ns.after_downtime(
        time.time() - datetime(2025, 1, 8, tzinfo=UTC).timestamp(),
        manifest("SchedulingCalendar", "own", publicHolidays=market),
        manifest("SchedulingCalendar", "given", publicHolidays=market, workweek=weekdays),
        *(job(name, schedule=schedule, calendar={"name": name, "nonWorkdays": "Omit"}) for name in ("own", "given")),
    )
    ns.reaches("own-20250112-0000", "Succeeded", "Completed")
    has_instances(ns, "own", "own-20250109-0000", "own-20250112-0000")
    ns.reaches("given-20250110-0000", "Succeeded", "Completed")
    has_instances(ns, "given", "given-20250109-0000", "given-20250110-0000")


def test_a_calendar_warns_until_it_has_the_year(new_workspace):
    ns, year = new_workspace(), datetime.now(UTC).year
    ns.apply(manifest("SchedulingCalendar", "office", holidays=[f"{year - 1}-05-03"]))
    ns.operator.start()
    assert f"no day off in {year}" in ns.ready("office", kind="cal")["message"]
    warning = condition(ns.get("cal", "office"), "DaysMissing")
    assert (warning["status"], warning["reason"]) == ("True", "DaysMissing")
    ns.patch("cal", "office", holidays=[f"{year}-05-03", f"{year + 1}-05-03"])
    eventually(lambda: ns.ready("office", kind="cal")["message"] == "valid", "the warning to go")
    assert [each["type"] for each in ns.status("cal", "office")["conditions"]] == ["Ready"]
