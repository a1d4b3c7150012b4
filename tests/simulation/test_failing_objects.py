"""A fault of the operator on one object keeps it from no other, and shows in that object's status until it is over."""

import pytest

from tests.simulation.builders import Lenient, backfill, daily, instance, job, manifest, ran
from tidewheel.api.status import internal_error
from tidewheel.engine.attempts import tracking
from tidewheel.engine.core import engine, intake
from tidewheel.engine.instances import launch
from tidewheel.engine.model.stages import Stage
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def is_bad(subject):
    subject = getattr(subject, "backfill", subject)
    return subject.key[1].startswith("bad")


def failing(stage):
    def plant(patch):
        reconcile = engine._RECONCILERS[stage]
        patch.setitem(engine._RECONCILERS, stage, lambda state, it: 1 / 0 if is_bad(it) else reconcile(state, it))

    return plant


def looping(stage):
    def plant(patch):
        reconcile = engine._RECONCILERS[stage]
        patch.setitem(
            engine._RECONCILERS,
            stage,
            lambda state, it: state.requeue(stage, it) if is_bad(it) else reconcile(state, it),
        )

    return plant


def failing_request(patch):
    build = launch.batch_job
    patch.setattr(
        launch, "batch_job", lambda step, meta, env: 1 / 0 if meta["name"].startswith("bad") else build(step, meta, env)
    )


def failing_pod(patch):
    read = tracking.read_pod
    patch.setattr(
        tracking, "read_pod", lambda body, old: 1 / 0 if body["metadata"]["name"].startswith("bad") else read(body, old)
    )


FAULTS = {
    "an instance raises": ("ji", failing(Stage.INSTANCE)),
    "an instance loops": ("ji", looping(Stage.INSTANCE)),
    "an attempt raises": ("ji", failing(Stage.ATTEMPT)),
    "an attempt loops": ("ji", looping(Stage.ATTEMPT)),
    "a request cannot be built": ("ji", failing_request),
    "a pod cannot be read": ("ji", failing_pod),
    "a Job's schedule raises": ("twjob", failing(Stage.SCHEDULE)),
    "a Job's upkeep loops": ("twjob", looping(Stage.JOB_UPKEEP)),
    "a Backfill raises": ("bf", failing(Stage.BACKFILL_JOB)),
    "a calendar raises": ("cal", failing(Stage.CALENDAR)),
    "a task group raises": ("tg", failing(Stage.TASK_GROUP)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_others_go_on_and_the_object_says_so_until_it_is_over(fault, monkeypatch):
    kind, plant = FAULTS[fault]
    world = World(monitor=Lenient())
    world.workloads.fate = lambda pod: Fate(seconds=300)
    with monkeypatch.context() as patch:
        plant(patch)
        world.apply(job("bad", daily("12:00"), concurrency=2), instance("bad", "bad"), job("good", daily("0:01")))
        world.apply(manifest("SchedulingCalendar", "bad"), manifest("TaskGroup", "bad", limit=1))
        world.apply(job("past", daily("12:00")), backfill("bad", ["past"], "2027-01-01", "2027-01-01"))
        world.run("4m")
        [good] = [pod for pod in world.executions if pod.job == "good"]
        assert good.started - world.clock.now + 180 < 1
        shown = {c["type"]: (c["status"], c["reason"]) for c in world.status(kind, "bad")["conditions"]}
        assert (shown["Ready"], shown["Stalled"]) == (("False", "InternalError"), ("True", "InternalError"))
        assert "InternalError" in [event["reason"] for event in world.list("event")]
        sent = len(world.requests)
        world.run("30s")
        assert len(world.requests) == sent
    world.run("20m")
    assert internal_error(world.status(kind, "bad")) is None
    assert (world.status("ji", "bad")["phase"], world.status("bf", "bad")["phase"]) == ("Succeeded", "Succeeded")
    assert ran(world).count("bad/1/main/1") == 1


def test_a_spec_that_trips_the_operator_makes_its_job_not_ready(monkeypatch):
    monkeypatch.setattr(intake, "compile_job", lambda spec: 1 / 0)
    world = World(monitor=Lenient())
    world.apply(job("bad"))
    world.run()
    assert "ZeroDivisionError" in internal_error(world.status("twjob", "bad"))["message"]


def test_a_restart_clears_the_error_of_a_finished_instance(monkeypatch):
    world = World(monitor=Lenient())
    world.apply(job("load"), instance("bad", "load"))
    world.run("5m")
    with monkeypatch.context() as patch:
        failing(Stage.INSTANCE_INDEX)(patch)
        world.restart()
        world.run("1m")
        assert internal_error(world.status("ji", "bad"))
        world.restart()
    world.run("1m")
    assert (world.status("ji", "bad")["reason"], internal_error(world.status("ji", "bad"))) == ("Completed", None)


def test_a_new_process_that_fails_on_an_attempt_does_not_call_it_lost(monkeypatch):
    world = World(monitor=Lenient())
    world.workloads.fate = lambda _pod: Fate(seconds=20)
    world.apply(job("load"), instance("bad", "load"))
    world.run()
    with monkeypatch.context() as patch:
        failing(Stage.ATTEMPT)(patch)
        world.restart()
        world.run("1m")
    world.run("1m")
    assert world.status("ji", "bad")["reason"] == "Completed"


def test_a_long_queue_that_drains_at_once_is_not_taken_for_a_loop():
    world = World()
    world.apply(
        manifest("TaskGroup", "pool", limit=1),
        job("load", concurrency=1, taskGroup="pool", parameters={"A": "{{ 1 // 0 }}"}),
    )
    world.apply(*(instance(f"run-{number}", "load") for number in range(1500)))
    world.run("1m")
    assert {body["status"]["reason"] for body in world.list("ji")} == {"ExpressionError"}
