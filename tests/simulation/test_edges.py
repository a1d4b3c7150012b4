"""Corners where two features meet, or where the API server will not take a write."""

from tests.simulation.builders import HOURLY, backfill, daily, job, manifest, ran
from tidewheel.ports.requests import BATCH_JOBS, INSTANCES
from tidewheel.simulator.replica import Mishap
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def test_a_self_dependent_backfill_fills_the_gap_before_a_waiting_live_period():
    world = World()
    world.apply(job("load", daily("1:00"), crossCycle="SelfDependent", suspend=True))
    world.run("2d")
    world.apply(job("load", daily("1:00"), crossCycle="SelfDependent"))
    world.run("2h")
    world.apply(backfill("gap", ["load"], "2027-01-04", "2027-01-06"))
    world.run("1h")
    assert [pod.instance for pod in world.executions] == [f"load-2027010{day}-0100" for day in (4, 5, 6)]
    assert world.status("bf", "gap")["phase"] == "Succeeded"


def test_stop_on_failure_starts_no_rerun_that_was_queued_behind_the_failure():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=60, exit_code=int(pod.run > 1))
    world.apply(job("load", daily("1:00")))
    world.run("3d")
    world.apply(backfill("redo", ["load"], "2027-01-04", "2027-01-06", existing="Rerun", stopOnFailure=True))
    world.run("30m")
    assert ran(world)[3:] == ["load-20270104-0100/2/main/1"]


def test_a_live_period_does_not_keep_the_parameters_of_a_backfill_that_stopped():
    for stop in (lambda world: world.patch("bf", "redo", cancel=True), lambda world: world.delete("bf", "redo")):
        world = World()
        world.apply(job("load", daily("1:00"), requireConfirmation=True, parameters={"TARGET": "live", "SIZE": "1"}))
        world.run("2h")
        world.patch("ji", "load-20270104-0100", parameters={"SIZE": "2"})
        world.apply(backfill("redo", ["load"], "2027-01-04", "2027-01-04", parameters={"TARGET": "scratch"}))
        world.run()
        stop(world)
        world.run()
        world.patch("ji", "load-20270104-0100", confirmed=True)
        world.run("1m")
        assert [(pod.environment["TARGET"], pod.environment["SIZE"]) for pod in world.executions] == [("live", "2")]


def test_a_period_that_a_canceled_backfill_never_ran_keeps_its_outputs():
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs={"rows": 7})
    rows = {"ROWS": "{{ upstream['up'].outputs.rows }}"}
    world.apply(job("up", daily("1:00"), requireConfirmation=True))
    world.apply(job("down", daily("3:00"), dependencies=[{"job": "up"}], parameters=rows))
    world.run()
    world.patch("ji", "up-20270104-0100", confirmed=True)
    world.run("2h")
    world.apply(backfill("redo", ["up"], "2027-01-04", "2027-01-04", existing="Rerun"))
    world.run()
    world.patch("bf", "redo", cancel=True)
    world.run("2h")
    assert world.status("ji", "down-20270104-0300")["message"] == "completed"
    assert world.executions[-1].environment["ROWS"] == "7"


def test_a_job_that_is_not_shared_with_keeps_no_instance_from_being_pruned():
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs={"rows": 7})
    rows = {"ROWS": "{{ upstream['up'].outputs.rows }}"}
    outsider = job("down", HOURLY, dependencies=[{"job": "up", "namespace": "default"}], parameters=rows)
    outsider["metadata"]["namespace"] = "other"
    world.apply(job("up", HOURLY, retention={"succeeded": 1}), outsider)
    world.run("6h30m")
    assert [name for name in world.names("ji") if name.startswith("up")] == ["up-20270104-0600", "up-20270104-0700"]


def test_a_job_says_when_its_instances_are_refused():
    world = World()
    world.server.refusal = lambda resource, _body: "exceeded quota: objects" if resource is INSTANCES else None
    world.apply(job("load", daily("0:01")))
    world.run("3m")
    ready = world.status("twjob", "load")["conditions"][0]
    assert ready["status"] == "False"
    assert "exceeded quota" in ready["message"]
    world.server.refusal = lambda _resource, _body: None
    world.run("1m")
    assert ran(world) == ["load-20270104-0001/1/main/1"]
    assert world.status("twjob", "load")["conditions"][0]["status"] == "True"


def test_an_instance_says_when_the_api_server_fails_on_its_batch_job():
    world = World()
    world.apply(job("load", daily("0:01")))
    world.run()
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.resource is BATCH_JOBS else None
    world.run("20m")
    assert "internal error" in world.status("ji", "load-20270104-0001").get("message", "")
    world.network.mishap = lambda request: None
    world.run("1m")
    assert ran(world) == ["load-20270104-0001/1/main/1"]


def test_a_backfill_names_the_backfill_that_it_waits_for():
    world = World()
    world.apply(job("load", daily("1:00")), backfill("first", ["load"], "2027-01-01", "2027-01-02", suspend=True))
    world.run()
    world.apply(backfill("second", ["load"], "2027-01-01", "2027-01-02"))
    world.run("1m")
    assert "Backfill first" in world.status("bf", "second")["message"]


def test_a_backfill_names_the_paused_period_that_it_waits_for():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=1)
    world.apply(job("load", daily("1:00"), onFailure="Pause"))
    world.run("2h")
    world.apply(backfill("redo", ["load"], "2027-01-04", "2027-01-04"))
    world.run("1m")
    assert "load-20270104-0100" in world.status("bf", "redo")["message"]


def test_a_backfill_reaches_the_days_between_a_jobs_creation_and_its_coming_start():
    world = World()
    world.apply(job("load", {**daily("1:00"), "start": "2027-02-01"}))
    world.run("3d")
    world.apply(backfill("early", ["load"], "2027-01-03", "2027-01-06"))
    world.run(1.5)
    world.restart()
    world.run("10m")
    assert [pod.instance for pod in world.executions] == [f"load-2027010{day}-0100" for day in (3, 4, 5, 6)]


def test_an_early_cancel_outlasts_a_suspension():
    world = World()
    world.apply(job("load", daily("1:00")))
    world.run()
    world.patch("ji", "load-20270104-0100", cancel=True)
    for suspend in (True, False):
        world.run()
        world.patch("twjob", "load", suspend=suspend)
    world.run("26h")
    assert ran(world) == ["load-20270105-0100/1/main/1"]


def test_periods_without_an_instance_keep_no_failure_from_being_pruned():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=1)
    minutely = {"minutely": {"every": 1}}
    world.apply(job("up", minutely), job("down", minutely, dependencies=[{"job": "up"}]))
    world.run("150m30s")
    # Those that hold up down's hundred instances, the ten that retention keeps, and the next.
    assert sum(name.startswith("up") for name in world.names("ji")) == 100 + 10 + 1


def test_a_rerun_does_not_take_the_parameters_of_a_backfill_that_never_ran_it():
    world = World()
    world.apply(job("load", daily("1:00"), taskGroup="pool", parameters={"TARGET": "live"}))
    world.apply(manifest("TaskGroup", "pool", limit=1))
    world.run("2h")
    world.patch("tg", "pool", limit=0)
    world.apply(backfill("redo", ["load"], "2027-01-04", "2027-01-04", existing="Rerun", parameters={"TARGET": "test"}))
    world.run()
    world.patch("bf", "redo", cancel=True)
    world.run()
    world.patch("tg", "pool", limit=1)
    world.patch("ji", "load-20270104-0100", rerun=True)
    world.run("1m")
    assert [pod.environment["TARGET"] for pod in world.executions] == ["live", "live"]


def test_stop_on_failure_starts_no_period_that_waited_for_the_failures_slot():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=60, exit_code=1)
    world.apply(job("load", daily("1:00"), taskGroup="pool"), manifest("TaskGroup", "pool", limit=1))
    world.apply(backfill("fill", ["load"], "2027-01-01", "2027-01-03", concurrency=3, stopOnFailure=True))
    world.run("30m")
    assert ran(world) == ["load-20270101-0100/1/main/1"]
    assert world.status("bf", "fill")["phase"] == "Failed"


def test_a_new_job_says_why_its_template_cannot_be_checked():
    world = World()
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.resource is BATCH_JOBS else None
    world.apply(job("load", daily("0:01")))
    world.run("3m")
    assert "internal error" in str(world.status("twjob", "load"))
    world.network.mishap = lambda request: None
    world.run("6m")
    assert ran(world) == ["load-20270104-0001/1/main/1"]
