"""Requests that are slow, refused or failing hold up no others, show on their objects, and get through if they can."""

import pytest

from tests.simulation.builders import daily, in_namespace, instance, job, manifest, ran
from tests.simulation.short.neighbours import Neighbours
from tidewheel.api.status import internal_error
from tidewheel.api.values import parse_time
from tidewheel.controller.metrics import Metrics
from tidewheel.ports.requests import BATCH_JOBS, HISTORIES, INSTANCES, JOBS, LONG_TIMEOUT, REVISIONS, Verb
from tidewheel.simulator.replica import Mishap
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

MINUTELY = {"minutely": {"every": 1}}


@pytest.fixture
def world():
    world = World()
    world.network.least_interval = 1 / 200
    return world


def stall_creations(world, seconds, prefix=("slow", "")):
    def stall(request):
        is_chosen = request.key[0] == prefix[0] and request.key[1].startswith(prefix[1])
        return seconds * (is_chosen and (request.resource, request.verb) == (BATCH_JOBS, Verb.CREATE))

    world.network.stall = stall


def lags(world, name):
    return [pod.started % 60 for pod in world.executions if pod.job == name]


@pytest.mark.parametrize(("namespaces", "jobs", "each"), [(1, 2, 75), (1, 150, 1), (5, 1, 40)])
def test_stuck_starts_say_why_and_get_through_and_another_namespace_is_on_time(world, namespaces, jobs, each):
    spaces = ["slow", *(f"slow-{number}" for number in range(1, namespaces))]
    for space in spaces:
        world.apply(*in_namespace(space, *(job(f"j{n}", concurrency=128) for n in range(jobs))))
    world.run(59.9)
    world.network.stall = lambda request: 10 * (request.resource is BATCH_JOBS and request.key[0] != "default")
    for space in spaces:
        world.apply(*in_namespace(space, *(instance(f"j{n}-{i}", f"j{n}") for n in range(jobs) for i in range(each))))
    world.run(0.05)
    world.apply(job("fresh"), instance("fresh", "fresh"))
    world.run(1)
    assert ran(world) == ["fresh/1/main/1"]
    world.apply(job("tick", MINUTELY))
    world.run(1)
    assert "tick-20270104-0002" in world.names("ji")
    world.run(4)
    stuck = [body["status"] for body in world.list("ji") if body["metadata"]["namespace"] in spaces]
    assert {(status["phase"], status["reason"]) for status in stuck} == {("Running", "SlowAPI")}
    world.run("3m")
    assert len(lags(world, "tick")) == 3 and max(lags(world, "tick")) < 1
    assert len(set(ran(world))) == len(ran(world)) - (namespaces - 1) * jobs * each == jobs * each + 4
    assert not any("slowCreation" in str(body["status"]) for body in world.list("ji"))


def test_a_job_whose_starts_are_stuck_does_not_delay_another_in_its_namespace(world):
    world.apply(job("bad", concurrency=128), job("tick", MINUTELY))
    world.run(59.9)
    stall_creations(world, 30, ("default", "bad"))
    world.apply(*(instance(f"bad-{number}", "bad") for number in range(128)))
    world.run("3m")
    assert len(lags(world, "tick")) == 3 and max(lags(world, "tick")) < 1


def test_refused_instances_back_off_for_their_namespace(world):
    world.apply(*in_namespace("full", *(job(f"j{number}", MINUTELY, mode="DryRun") for number in range(50))))
    world.apply(job("tick", MINUTELY))
    world.run(10)
    world.server.refusal = lambda resource, body: (
        "exceeded quota: objects" if (resource, body["metadata"]["namespace"]) == (INSTANCES, "full") else None
    )
    world.restart("20m")
    world.run(20 * 60 + 5)
    assert sum(served.code == 403 for served in world.requests) < 400  # which is what the rate limit lets out at once
    world.run(115)
    world.requests.clear()
    world.executions.clear()
    world.run("2m")
    assert 0 < sum(served.code == 403 for served in world.requests) <= 5 * 120
    assert len(lags(world, "tick")) == 2 and max(lags(world, "tick")) < 1
    assert {world.status("twjob", f"full/j{n}")["conditions"][0]["reason"] for n in range(50)} == {"InstanceRefused"}
    world.server.refusal = lambda _resource, _body: None
    world.run(90)
    assert not any(world.status("twjob", f"full/j{number}").get("pending") for number in range(50))


def test_every_start_of_a_refused_job_says_why(world):
    world.apply(job("load", concurrency=128))
    world.run()
    world.server.refusal = lambda resource, _body: "denied by a policy" if resource is BATCH_JOBS else None
    world.apply(*(instance(f"run-{number}", "load") for number in range(128)))
    world.run(10)
    assert all("denied by a policy" in body["status"]["message"] for body in world.list("ji"))


def test_a_run_gets_through_where_every_write_takes_half_a_minute(world):
    world.network.stall = lambda request: 30 * (request.verb not in (Verb.GET, Verb.LIST))
    world.apply(job("load", daily("0:10")))
    world.run("30m")
    assert ran(world) == ["load-20270104-0010/1/main/1"]
    status = world.status("twjob", "load")
    assert ([span["outcome"] for span in status["history"]], internal_error(status)) == (["Succeeded"], None)


@pytest.mark.parametrize("lands", [True, False])
def test_a_late_creation_keeps_its_slot_under_the_next_leader(world, lands):
    world.workloads.fate = lambda _pod: Fate(seconds=60)
    world.apply(manifest("TaskGroup", "one", limit=1), job("late", taskGroup="one"))
    world.apply(job("urgent", taskGroup="one", priority=9))
    world.run()
    stall_creations(world, 30 if lands else LONG_TIMEOUT, ("default", "late"))
    world.apply(instance("late", "late"))
    world.run(10)
    world.network.stall = lambda _request: 0
    world.apply(instance("urgent", "urgent"))
    world.restart()
    world.run("5m")
    first, second = world.executions
    assert (first.job, first.ended <= second.started) == ("late" if lands else "urgent", True)
    assert {body["status"]["phase"] for body in world.list("ji")} == {"Succeeded"}


@pytest.mark.parametrize("interruption", ["a new leader", "a broken connection"])
def test_a_run_is_not_canceled_while_its_creation_can_still_land(world, interruption):
    world.workloads.fate = lambda _pod: Fate(seconds=60)
    world.apply(job("load"))
    world.run()
    stall_creations(world, 30, ("default", ""))
    if interruption == "a broken connection":
        world.network.mishap = lambda request: Mishap.CUT_OFF if request.timeout == LONG_TIMEOUT else None
    world.apply(instance("once", "load"))
    world.run(10)
    world.patch("ji", "once", cancel=True)
    if interruption == "a new leader":
        world.restart()
    world.run(20)
    assert (world.status("ji", "once")["reason"], world.list("batch")) == ("Stopping", [])
    world.run("1m")
    assert world.status("ji", "once")["phase"] == "Canceled"
    assert not any(pod.succeeded for pod in world.executions)


@pytest.mark.parametrize("mishap", [Mishap.SERVER_ERROR, Mishap.LOST_REQUEST])
@pytest.mark.parametrize(
    ("resource", "verb", "kind", "words"),
    [
        (INSTANCES, Verb.CREATE, "twjob", "to create jobinstances load-20270104-0001"),
        (HISTORIES, Verb.CREATE, "twjob", "to create jobhistories load-"),
        (BATCH_JOBS, Verb.STRATEGIC_MERGE, "ji", "to patch jobs load-20270104-0001"),
    ],
)
def test_a_request_that_keeps_failing_shows_on_its_object_until_it_gets_through(
    world, mishap, resource, verb, kind, words
):
    name = "load" if kind == "twjob" else "load-20270104-0001"
    world.network.mishap = lambda request: mishap if (request.resource, request.verb) == (resource, verb) else None
    world.apply(job("load", daily("0:01")))
    world.run("2m")
    shown = internal_error(world.status(kind, name))
    assert shown["reason"] == "RequestsFailing" and words in shown["message"]
    world.network.mishap = lambda _request: None
    world.run("2m")
    assert internal_error(world.status(kind, name)) is None
    assert ran(world) == ["load-20270104-0001/1/main/1"]


def test_a_check_that_times_out_shows_on_a_new_job(world):
    world.network.stall = lambda request: 60 * (request.resource in (BATCH_JOBS, REVISIONS))
    world.apply(job("load"))
    world.run(30)
    assert "did not complete" in internal_error(world.status("twjob", "load"))["message"]


def test_a_status_that_cannot_be_written_is_told_in_an_event(world):
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.resource is JOBS else None
    world.apply(job("load"))
    world.run(30)
    [event] = world.list("event")
    assert event["reason"] == "RequestsFailing" and "to write the status of jobs load" in event["message"]


@pytest.mark.parametrize("watch_delay", [0.001, 20])
def test_a_lost_answer_loses_neither_the_event_nor_the_count_of_a_failure(watch_delay):
    metrics = Metrics()
    world = World(monitor=metrics)
    world.workloads.fate = lambda _pod: Fate(exit_code=1)
    world.network.watch_delay = lambda resource: watch_delay if resource is INSTANCES else 0.001
    world.network.mishap = lambda request: Mishap.LOST_ANSWER if b'"phase":"Failed"' in (request.body or b"") else None
    world.apply(job("load"), instance("once", "load"))
    world.run("5m")
    assert "Failed" in [event["reason"] for event in world.list("event")]
    failed = {"namespace": "default", "phase": "Failed"}
    assert metrics.registry.get_sample_value("tidewheel_runs_finished_total", failed) == 1


def test_starts_still_go_first_after_a_slow_moment_in_a_burst(world):
    world.apply(*(job(f"j{number}", daily("0:01")) for number in range(600)))
    world.run(59)
    due = world.now + 1
    world.network.least_interval, world.network.delay = 0, lambda: 0.02
    world.network.stall = lambda _request: 0.6 * (world.now < due + 0.01)
    world.requests.clear()
    world.run(5)
    later = [(it.resource, it.verb) == (BATCH_JOBS, Verb.CREATE) for it in world.requests if it.time > due + 0.7]
    assert sum(later) > 100 and all(later[: sum(later)])


def test_a_success_that_the_last_leader_stores_late_is_not_written_over():
    """In this history the new leader fails on the instance while that write lands and its pod is released."""
    history = Neighbours(666702)
    history.play()
    assert history.world.status("ji", "bad/one-by-hand-1")["phase"] == "Succeeded"


@pytest.mark.parametrize(("namespaces", "jobs"), [(1, 3), (1, 20), (4, 4)])
def test_several_jobs_whose_starts_are_stuck_do_not_delay_another_in_their_namespace(world, namespaces, jobs):
    spaces, wide = ["default", *(f"slow-{n}" for n in range(1, namespaces))], [{"name": f"n{n}"} for n in range(10)]
    for space in spaces:
        world.apply(*in_namespace(space, *(job(f"bad{n}", concurrency=128) for n in range(jobs))))
    world.apply(job("tick", MINUTELY, nodes=wide))
    world.run(55)
    world.network.stall = lambda request: 60 * (request.resource is BATCH_JOBS and request.key[1].startswith("bad"))
    for space in spaces:
        world.apply(*in_namespace(space, *(instance(f"bad{n}-{i}", f"bad{n}") for n in range(jobs) for i in range(20))))
    world.run("3m")
    assert len(lags(world, "tick")) == 30 and max(lags(world, "tick")) < 1


def test_a_status_that_cannot_be_written_has_an_event_for_as_long_as_that_lasts(world):
    def fail(request):
        return Mishap.SERVER_ERROR if request.resource is JOBS else None

    world.network.mishap = fail
    world.apply(job("load"))
    for _ in range(3):
        world.run("1h")
        assert world.now - max(parse_time(event["lastTimestamp"]) for event in world.list("event")) < 15 * 60
    world.network.mishap = lambda _request: None
    world.run("2m")
    world.network.mishap, again = fail, world.now
    world.apply(job("load", suspend=True))
    world.run(30)
    assert max(parse_time(event["lastTimestamp"]) for event in world.list("event")) > again
