"""Instances that people create, and the variables that every container gets."""

import time

from tests.cluster.harness import instance, job, shell, timestamp
from tests.cluster.noon import Noon, logs, ran
from tidewheel.api.values import parse_time

VARIABLES = "env | grep ^TIDEWHEEL_"


def test_a_manual_instance_runs_once(new_workspace):
    ns, noon = new_workspace(), Noon()
    once = instance("once", "tool")
    soon = int(time.time()) + 15
    noon.since(
        ns,
        0,
        job("tool", "echo $TIDEWHEEL_PLAN_TIME", concurrency=2),
        once,
        instance("soon", "tool", planTime=timestamp(soon)),
        instance("distant", "tool", planTime=noon.text(400)),
        instance("orphan", "late"),
        noon.job("blocked", requireConfirmation=True),
        noon.job("dependant", "echo $TIDEWHEEL_PLAN_TIME", dependencies=[{"job": "blocked"}]),
        instance("free", "dependant", planTime=noon.date(0)),
    )
    ns.reaches("once", "Succeeded", "Completed")
    metadata = ns.get("ji", "once")["metadata"]
    assert [parse_time(line) for line in logs(ns, "once")] == [parse_time(metadata["creationTimestamp"])]
    assert "ownerReferences" not in metadata

    ns.reaches("free", "Succeeded", "Completed")
    assert logs(ns, "free") == [noon.text(0, "00:00")]
    ns.reaches(noon.name("dependant"), "Waiting", "Upstream")

    assert "no Job late" in ns.reaches("orphan", "Waiting", "JobNotReady")["message"]
    ns.operator.restart()
    ns.apply(once, job("late"))
    ns.reaches("orphan", "Succeeded", "Completed")
    ns.reaches("soon", "Succeeded", "Completed")
    assert ran(ns, "soon")[0] >= soon
    ns.reaches("distant", "Scheduled")
    assert len(ns.pods("once")) == 1

    for field, value in (("job", "late"), ("planTime", noon.text(1))):
        assert f"{field} never changes" in ns.patch("ji", "once", check=False, **{field: value}).stderr


def test_every_container_gets_the_variables(new_workspace):
    ns, noon = new_workspace(), Noon()
    template = {
        "spec": {
            "initContainers": [{"name": "init", **shell(VARIABLES)}],
            "containers": [{"name": "main"}, {"name": "helper", **shell(VARIABLES)}],
        }
    }
    weekly = {"weekly": {"days": [noon.weekday(0)], "at": "02:00"}}
    noon.since(ns, 0, noon.job("show", VARIABLES, schedule=weekly, template=template))
    name = noon.name("show")
    ns.reaches(name, "Succeeded", "Completed")
    (pod,) = ns.pods(name)
    for container in ("init", "main", "helper"):
        lines = ns.kubectl("logs", pod["metadata"]["name"], "-c", container).stdout.split()
        assert dict(line.removeprefix("TIDEWHEEL_").split("=") for line in lines) == {
            "JOB": "show",
            "INSTANCE": name,
            "RUN": "1",
            "NODE": "main",
            "ATTEMPT": "1",
            "PLAN_TIME": noon.text(0),
            "PREVIOUS_PLAN_TIME": noon.text(-7),
            "PLAN_DATE": noon.date(0),
            "DATA_DATE": noon.date(-1),
        }
