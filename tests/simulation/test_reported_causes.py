"""Events and counts name what has really gone wrong, and nothing else."""

from itertools import permutations

import pytest

from tests.simulation.builders import backfill, daily, in_namespace, job, manifest
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

FOLDER = [
    manifest("SchedulingCalendar", "office"),
    job("raw", daily("1:00"), calendar={"name": "office"}),
    job("sum", daily("2:00"), dependencies=[{"job": "raw"}]),
    job("report", daily("3:00"), dependencies=[{"job": "sum"}]),
]


def events(world):
    return sorted((event["involvedObject"]["name"], event["reason"]) for event in world.list("event"))


def test_a_valid_folder_makes_no_event_in_any_order():
    for order in permutations(FOLDER):
        world = World()
        for each in order:
            world.apply(each)
            world.run(3)
        world.run("5m")
        assert events(world) == []


@pytest.mark.parametrize("restarts", [False, True])
def test_what_stays_missing_is_in_the_status_at_once_and_in_an_event_later(restarts):
    world = World()
    world.apply(FOLDER[1], FOLDER[3])
    world.run(5)
    assert world.status("twjob", "report")["conditions"][0]["reason"] == "UpstreamNotFound"
    assert events(world) == []
    if restarts:
        world.restart()
    world.run(30)
    assert events(world) == [("raw", "CalendarNotFound"), ("report", "UpstreamNotFound")]


def test_a_status_does_not_tell_whether_a_job_of_another_namespace_exists():
    world = World()
    world.apply(job("sum", daily("2:00"), dependencies=[{"job": "raw", "namespace": "other"}]))
    world.run()
    absent = world.status("twjob", "sum")["conditions"][0]["message"]
    world.apply(*in_namespace("other", job("raw", daily("1:00"))))
    world.run()
    assert world.status("twjob", "sum")["conditions"][0]["message"] == absent
    assert "does not exist or is not shared" in absent


def test_a_backfill_tells_canceled_and_skipped_periods_from_failed_ones():
    world = World("2027-01-10T00:00:00Z")
    world.workloads.fate = lambda pod: Fate(seconds=600, exit_code="0102" in pod.instance)
    world.apply(job("load", daily("1:00"), rules=[{"name": "fourth", "when": "planDate | day == 4", "mode": "Skip"}]))
    world.apply(backfill("fill", ["load"], "2027-01-01", "2027-01-04", concurrency=4))
    world.run("1m")
    world.patch("ji", "load-20270103-0100", cancel=True)
    world.run("1h")

    status = world.status("bf", "fill")
    assert (status["phase"], status["message"]) == ("Failed", "1 succeeded, 1 failed, 1 canceled, 1 skipped, 0 kept")
    assert (status["failed"], status["canceled"], status["skipped"]) == (3, 1, 1)
