"""Pods with several containers: the Job's own decide, and the others never hide how the work ended."""

import json

import pytest

from tests.cluster.harness import eventually, job, shell
from tests.cluster.policies import injecting, quota
from tests.cluster.runs import HOLD, emit, is_live, node_status, pod_of, ran, says, settle, start

FOR_EVER = "trap 'exit 143' TERM; while :; do sleep 0.5; done"


def beside(name, script, *others, init=(), grace=5, **spec):
    """A Job whose container `work` runs `script`."""
    pod = {"terminationGracePeriodSeconds": grace, "containers": [{"name": "work"}, *others], "initContainers": init}
    return job(name, script, template={"spec": pod}, **spec)


def plain(script=FOR_EVER, name="proxy", **fields):
    return {"name": name, **shell(script), **fields}


def native(script=FOR_EVER, **fields):
    return plain(script, restartPolicy="Always", **fields)


def test_native_sidecars_decide_nothing(ns):
    chatty = native(
        f"""echo '{{"a":1}}'; echo '{{"b":2}}'; {FOR_EVER}""", terminationMessagePolicy="FallbackToLogsOnError"
    )
    never_up = native(startupProbe={"exec": {"command": ["false"]}, "periodSeconds": 30, "failureThreshold": 100})
    start(
        ns,
        beside("fails", "sleep 1; exit 3", init=[native()]),
        beside("chatty", f"sleep 1; {emit(rows=3)}", init=[chatty]),
        beside("restarting", HOLD, init=[native("sleep 3; exit 1")], startTimeout="15s"),
        beside("held", "true", init=[never_up], startTimeout="15s"),
        beside("slow-to-stop", "true", init=[native("sleep 999")], grace=12, timeout="6s"),
    )
    assert ns.reaches("fails", "Failed", "Error")["message"] == "container work exited with 3"
    assert ns.reaches("chatty", "Succeeded")["nodes"]["main"]["outputs"] == {"rows": 3}
    ns.reaches("slow-to-stop", "Succeeded", "Completed")
    assert "waiting for container proxy" in ns.reaches("held", "Failed", "StartTimeout")["message"]

    eventually(lambda: pod_of(ns, "restarting")["status"]["initContainerStatuses"][0]["restartCount"] >= 2)
    settle(ns)
    assert ns.status("ji", "restarting")["reason"] == "Running"
    ns.kubectl(
        "exec", pod_of(ns, "restarting")["metadata"]["name"], "-c", "work", "--", "touch", "/dev/shm/go", check=False
    )
    ns.reaches("restarting", "Succeeded")


def test_a_failed_container_fails_the_attempt_and_stops_the_pod(ns):
    hungry = beside("hungry", "", plain(), retry={"limit": 1, "interval": "1s"})
    hungry["spec"]["container"] = {
        **shell("exec dd if=/dev/zero of=/dev/null bs=100M count=1"),
        "resources": {"limits": {"memory": "24Mi"}},
    }
    start(ns, beside("fails", "exit 3", plain()), beside("helper-fails", FOR_EVER, plain("exit 4")), hungry)
    assert ns.reaches("fails", "Failed", "Error")["message"] == "container work exited with 3"
    assert ns.reaches("helper-fails", "Failed", "Error")["message"] == "container proxy exited with 4"
    assert "container work exited with 137" in ns.reaches("hungry", "Failed")["message"]
    assert ran(ns, "hungry") == ["main", "main"]
    assert not any(map(is_live, ns.list("pod")))


def test_a_declared_container_that_lingers_is_named(ns):
    start(ns, beside("lingers", "true", plain()), beside("limited", "true", plain(), timeout="8s"))
    says(ns, "lingers", "container work has succeeded, and container proxy still runs")
    assert "container proxy went on" in ns.reaches("limited", "Failed", "Timeout")["message"]
    stuck = eventually(lambda: ns.status("ji", "lingers").get("stuck"))
    assert (stuck["reason"], stuck["pod"]) == ("Lingering", pod_of(ns, "lingers")["metadata"]["name"])
    explained = ns.tidewheel("why", "lingers").stdout
    assert "container proxy still runs" in explained and "nothing to clear" not in explained
    ns.patch("ji", "lingers", cancel=True)
    assert "stuck" not in ns.reaches("lingers", "Canceled")


@pytest.mark.parametrize("stopped_by", ["patch", "deletion"])
def test_injected_containers_are_stopped_once_the_work_has_ended(ns, stopped_by):
    """The operator dies while they stop, so only the stored status can tell the next one how the work had ended."""
    if stopped_by == "deletion":
        quota(ns, {"pods": "0"}, scopes=["Terminating"])
    with injecting(ns, "sleep 999"):
        start(ns, beside("works", f"echo mine; {emit(rows=3)}", grace=10), beside("fails", "exit 3", grace=10))

        def is_being_stopped(name):
            pod = pod_of(ns, name)
            return pod["metadata"].get("deletionTimestamp") or pod["spec"].get("activeDeadlineSeconds")

        eventually(lambda: is_being_stopped("works") and is_being_stopped("fails"))
    ns.operator.kill()
    eventually(lambda: not any(map(is_live, ns.list("pod"))), "the pods to stop")
    ns.operator.start()
    assert ns.reaches("works", "Succeeded", "Completed")["nodes"]["main"]["outputs"] == {"rows": 3}
    assert ns.reaches("fails", "Failed", "Error")["message"] == "container work exited with 3"
    if stopped_by == "patch":
        assert ns.tidewheel("logs", "works").stdout == "mine\n"


def test_an_injected_container_that_fails_first_fails_the_attempt(ns):
    with injecting(ns, "exit 7"):
        start(ns, beside("load", FOR_EVER))
        assert ns.reaches("load", "Failed", "Error")["message"] == "injected container mesh exited with 7"


def test_why_shows_the_last_lines_of_the_failed_container_to_those_who_may_read_them(ns, tmp_path):
    noisy = "seq 100; printf 'no such \\033[31mbucket\\n'; exit 1"
    start(ns, beside("second", FOR_EVER, plain(noisy)), beside("init", "true", init=[plain(noisy, name="fetch")]))
    for name, container in (("second", "proxy"), ("init", "fetch")):
        ns.reaches(name, "Failed")
        assert node_status(ns, name)["container"] == container
        text = ns.tidewheel("why", name).stdout
        assert f"container {container}:\n| 92\n" in text and "| 100\n| no such bucket\n" in text
    assert json.loads(ns.tidewheel("why", "init", "-o", "json").stdout)["log"]["lines"][-2] == "100"
    assert ns.tidewheel("logs", "init").stdout.startswith("1\n2\n")

    ns.kubectl("create", "role", "no-logs", "--verb=get,list", "--resource=pods,jobinstances,jobs.tidewheel.dev")
    ns.kubectl("create", "rolebinding", "no-logs", "--role=no-logs", "--user=reader")
    config = json.loads(ns.kubectl("config", "view", "--raw", "--flatten", "-o", "json").stdout)
    config["users"][0]["user"]["as"] = "reader"
    (tmp_path / "reader").write_text(json.dumps(config))
    text = ns.tidewheel("why", "init", "--kubeconfig", str(tmp_path / "reader")).stdout
    assert "container fetch exited with 1" in text and 'cannot get resource "pods/log"' in text and "bucket" not in text
