from datetime import UTC, datetime

import pytest

from tests.unit.cli.running import job, manifest, tidewheel


def test_validate_warns_of_this_year_and_the_next():
    year = datetime.now(UTC).year
    lists = {"stale": [year - 1], "short": [year], "whole": [year, year + 1]}
    files = [manifest("SchedulingCalendar", name, holidays=[f"{y}-05-03" for y in ys]) for name, ys in lists.items()]
    done = tidewheel("validate", "-f", "-", "-o", "json", stdin=files)
    assert [(each["subject"], each["message"].partition(";")[0]) for each in done.json["remarks"]] == [
        ("SchedulingCalendar default/stale", f"it lists no day off in {year}"),
        ("SchedulingCalendar default/short", f"it lists no day off in {year + 1}"),
    ]


@pytest.mark.parametrize("verb", ["plan load", "simulate"])
@pytest.mark.parametrize(("day", "warns"), [("2025-03-03", False), ("2060-03-03", True)])
def test_a_range_in_a_year_without_make_up_workdays(verb, day, warns):
    files = [
        manifest("SchedulingCalendar", "cn", publicHolidays={"country": "CN"}),
        job("load", calendar={"name": "cn"}),
    ]
    done = tidewheel(*verb.split(), "-f", "-", "--from", day, "--to", day, stdin=files)
    assert (done.status, "note: calendar cn: it lacks the days announced for 2060" in done.err) == (0, warns)
