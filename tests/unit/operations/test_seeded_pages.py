"""The queue page against the real order of starts, and a Job's page against `plan` and against what then happens."""

from collections import Counter
from datetime import date
from random import Random

import pytest

from tests.simulation.builders import backfill, daily, instance, job, manifest
from tests.unit.cli.running import tidewheel
from tests.unit.operations.builders import snapshot_of
from tests.unit.operations.seeded_jobs import UPSTREAMS, plan_rows, seeded_job
from tests.unit.operations.test_unresolved import at_its_time
from tidewheel.operations.views.month import MonthQuery, month
from tidewheel.operations.views.queues import QueuesQuery, queues
from tidewheel.simulator.world import World

GROUPS = ("db", "api")
DAYS = [date(2027, 1, day) for day in range(7, 12)]


def grouped_job(random, name):
    nodes = [{"name": node, "taskGroup": random.choice(GROUPS)} for node in random.sample("xyz", random.randint(1, 3))]
    if random.random() < 0.3:
        nodes.append({"name": "free"})
    work = {"nodes": nodes} if random.random() < 0.6 else {"taskGroup": random.choice(GROUPS)}
    at, priority = random.choice(("1:00", "1:00", "2:00")), random.choice((0, 0, 0, 3))
    return job(name, daily(at), priority=priority, concurrency=random.choice((1, 9)), **work)


def queue_of(world, name):
    def page(number):
        query = QueuesQuery(group=f"default/{name}", page=number)
        groups = at_its_time(world, queues(snapshot_of(world), "default", query))["groups"]
        return next(group for group in groups if group["name"] == name)

    first = page(0)
    return [entry for number in range(-(-first["total"] // first["pageSize"])) for entry in page(number)["waiters"]]


@pytest.mark.parametrize("seed", range(3, 11))
def test_the_queue_page_has_every_waiting_node_in_the_order_of_its_start(seed):
    random, world = Random(seed), World("2027-01-04T00:00:00Z")
    names = random.sample("abcdefgh", 8)
    world.apply(*(manifest("TaskGroup", name, limit=9) for name in GROUPS), *(grouped_job(random, n) for n in names))
    world.apply(backfill("earlier", names[:3], "2027-01-01", "2027-01-01"))
    world.run("20m")
    for name in GROUPS:
        world.patch("tg", name, limit=0)
    world.run_until("2027-01-04T02:01:00Z")
    for done in world.list("ji", "tidewheel.dev/backfill=earlier"):
        world.patch("ji", done["metadata"]["name"], rerun=True)
    world.apply(backfill("later", random.sample(names, 3), "2027-01-02", "2027-01-03", concurrency=2))
    world.apply(*(instance(f"by-hand-{n}", random.choice(names), priority=random.choice((0, 5))) for n in range(3)))
    world.run("1m")

    for group in GROUPS:
        shown = [(entry["name"], entry["node"]) for entry in queue_of(world, group)]
        assert 0 < len(shown) == world.status("tg", group)["queued"]
        already_run = len(world.executions)
        world.patch("tg", group, limit=1)
        world.run("3h")
        started = [(pod.instance, pod.node) for pod in world.executions[already_run:]]
        assert [each for each in shown if each in started] == [each for each in started if each in shown]
        # A run loses its turn if an earlier run of its Job has meanwhile taken the Job's last slot.
        assert {world.status("ji", name)["reason"] for name, _ in set(shown) - set(started)} <= {"Concurrency"}


def page_of(world, name, day):
    return at_its_time(world, month(snapshot_of(world), "default", ("default", name), MonthQuery(day=day)))


def as_in_plan(wait):
    first, last = (wait[end][:16].replace("T", " ") for end in ("first", "last"))
    many = f" to {last.removeprefix(first[:11])} ({'any of' if wait['anyOne'] else 'all'} {wait['count']})"
    return f"{wait['job']} {first}{many if wait['count'] > 1 else ''}"


def periods_of(world, name):
    """Checks on the way that each day of the month sums up its periods."""
    periods = {}
    for day in DAYS:
        page, modes = page_of(world, name, day), Counter()
        for each in page["days"][day.day - 1]["modes"]:
            modes[each["mode"]] += each["count"]
        assert modes == Counter(period["mode"] for period in page["periods"] if period["mode"])
        periods |= {period["name"]: period for period in page["periods"]}
    return periods


def test_a_jobs_page_says_what_plan_says_and_what_then_happens_and_an_edit_does_not_change_its_past():
    world, jobs = World("2027-01-03T12:00:00Z"), [seeded_job(Random(seed), f"job{seed}") for seed in range(1, 12)]
    for each in jobs:
        each["spec"]["retention"] = {"succeeded": 0, "failed": 0}
    world.apply(*UPSTREAMS, *jobs)
    world.run_until("2027-01-05T12:00:00Z")
    foretold = {}
    for name in (each["metadata"]["name"] for each in jobs):
        done = tidewheel("plan", name, "-f", "-", "--from", DAYS[0], "--to", DAYS[-1], stdin=[*UPSTREAMS, *jobs])
        periods = periods_of(world, name)
        shown = {
            key: (each["mode"], each["decidedBy"] or "", "; ".join(map(as_in_plan, each["waitsFor"])))
            for key, each in periods.items()
        }
        assert shown == plan_rows(done.out, done.err)
        foretold[name] = {key: each["mode"] for key, each in periods.items()}
    every_mode = {mode for modes in foretold.values() for mode in modes.values()}
    assert every_mode == {"Normal", "DryRun", "Skip", "Missed", "Canceled", "Failed"}

    world.run_until("2027-01-12T12:00:00Z")
    for name in foretold:
        world.patch("twjob", name, mode="DryRun", rules=None, suspend=False)
    world.run("5m")
    for name, modes in foretold.items():
        for key, period in periods_of(world, name).items():
            assert period["state"] == {"Normal": "Succeeded", "Skip": "Skipped"}.get(modes[key], modes[key]), key
            if modes[key] != "Failed":
                assert period["mode"] == (None if modes[key] in ("Missed", "Canceled") else modes[key]), key
