"""Seeded Jobs whose plans have every mode, ending and kind of wait, and what `plan` prints of them."""

import re

from tests.simulation.builders import job, manifest

UPSTREAMS = [
    manifest("SchedulingCalendar", "office"),
    job("hours", {"hourly": {"every": 6}}),
    job("mondays", {"weekly": {"days": ["Mon"], "at": "00:00"}}),
    job("workdays", {"daily": {"at": "00:00"}}, calendar={"name": "office", "nonWorkdays": "Omit"}),
]
_SCHEDULES = [{"daily": {"at": "02:00"}}, {"daily": {"at": "23:30"}}, {"hourly": {"every": 8}}]
_YESTERDAY = {"job": "hours", "window": {"from": "-1d", "until": "0d"}}
_RULES = [
    {"name": "thirds", "when": "(planDate | day) % 3 == 0", "mode": "Skip"},
    {"name": "mornings", "when": "(planTime | hour) < 5", "mode": "DryRun"},
    {"name": "broken", "when": "1 / ((planDate | day) % 4) > 5", "mode": "Skip"},
]


def seeded_job(random, name):
    schedule = random.choice(_SCHEDULES)
    links = [_YESTERDAY, {**_YESTERDAY, "require": "Any"}, {"job": "mondays", "rule": "Recent"}, None]
    links += [{"job": "workdays", "rule": "Traditional"}] * 2 if "daily" in schedule else []
    optional = {
        "dependencies": [link] if (link := random.choice(links)) else None,
        "rules": random.sample(_RULES, random.randint(0, 3)),
        "calendar": random.choice((None, {"name": "office", "nonWorkdays": "DryRun"})),
        "suspend": random.random() < 0.15,
    }
    return job(name, schedule, **{field: value for field, value in optional.items() if value})


def plan_rows(table, notes):
    """For each instance in the output of `plan`: what would become of it, what decides that, and what it waits for."""
    headers, *lines = (re.split(r"\s{2,}", line.strip()) for line in table.splitlines())
    found = {}
    for row in (dict(zip(headers, line, strict=True)) for line in lines):
        mode, by, waits = row["MODE"], row["DECIDED BY"].strip("-"), row["WAITS FOR"].removeprefix("-")
        if waits.startswith("canceled"):
            mode, by, waits = "Canceled", "", ""
        elif mode == "Unknown" and "would fail" in notes:
            mode = "Failed"
        found[row["INSTANCE"]] = ("Missed", "", waits) if "is suspended" in notes else (mode, by, waits)
    return found
