"""The operator under faults and load, judged by what the pods themselves write down.

TIDEWHEEL_FAULT_SEED chooses another order and timing of the faults.
"""

import os
import random
import signal
import time
from collections import Counter, namedtuple

import pytest

from hack import cluster
from tests.cluster.conftest import with_crds
from tests.cluster.harness import Operator, Workspace, eventually, job, manifest, period_name, shell, timestamp
from tests.cluster.production.endpoints import Endpoints
from tests.cluster.production.proxy import Proxy
from tidewheel.api.values import parse_time

pytestmark = pytest.mark.xdist_group("faults")

SEED = int(os.environ.get("TIDEWHEEL_FAULT_SEED", "1"))
KILLS, SLOTS = 30, 3
FIRST_HOUR = parse_time("2025-01-01T00:00:00Z")
CONCURRENCY = {"extract": 2, "load": 2, "tick": 1}

# Appends to one file on the node, so the order of its lines is the order of events.
NOTE = 'echo "$1 $TIDEWHEEL_JOB $TIDEWHEEL_INSTANCE $TIDEWHEEL_RUN $TIDEWHEEL_NODE $TIDEWHEEL_ATTEMPT" >> /record/log'
WORK = f"note() {{ {NOTE}; }}; note start; sleep 1; note end"
VOLUMES = [{"name": "record", "hostPath": {"path": "/var/lib/tidewheel-record", "type": "DirectoryOrCreate"}}]
MOUNT = {"volumeMounts": [{"name": "record", "mountPath": "/record"}]}

Attempt = namedtuple("Attempt", "job instance run node number")


def recorded(name, script=WORK, **spec):
    pod = {"container": {**shell(script), **MOUNT}, "template": {"spec": {"volumes": VOLUMES}}}
    limits = {"taskGroup": "slots", "concurrency": CONCURRENCY[name], "retention": {"succeeded": 1}}
    return job(name, **pod, **limits, **spec)


def workload():
    past = {"hourly": {}, "start": "2025-01-01", "end": "2025-01-31"}
    nodes = [{"name": "stage"}, {"name": "publish", "after": ["stage"]}]
    fails_once = f"{WORK}; [ $TIDEWHEEL_ATTEMPT = 2 ]"
    return [
        manifest("TaskGroup", "slots", limit=SLOTS),
        recorded("extract", schedule=past),
        recorded("load", schedule=past, dependencies=[{"job": "extract"}], nodes=nodes),
        recorded("tick", fails_once, schedule={"minutely": {"every": 1}}, retry={"limit": 1, "interval": "1s"}),
    ]


class Storm:
    """Each fault comes with one more hour to backfill, so that there is always work under way."""

    def __init__(self, ns, proxy):
        self.ns, self.proxy = ns, proxy
        self.random = random.Random(SEED)
        self.hours = []
        self.operators = [self._replica("first")]

    def _replica(self, name):
        self.ns.operator = Operator(self.proxy.kubeconfig, [self.ns.name], self.ns.folder / f"{name}.log", name)
        return self.ns.operator

    def add_work(self):
        self.hours.append(FIRST_HOUR + 3600 * len(self.hours))
        hour = timestamp(self.hours[-1])
        body = manifest(
            "Backfill", f"h{len(self.hours)}", jobs=["extract", "load"], ranges=[{"from": hour, "to": hour}]
        )
        self.ns.api.call("POST", self.ns.path("bf"), body).raise_for_status()

    def kill(self):
        time.sleep(self.random.uniform(0, 2))
        self.ns.operator.restart()

    def expire_watches(self):
        time.sleep(self.random.uniform(0, 1))
        self.proxy.expire_watches()
        time.sleep(2)

    def silence_watches(self):
        lost, self.proxy.silent = self.proxy.done["lost event"], True
        self.add_work()
        time.sleep(self.random.uniform(3, 5))
        eventually(lambda: self.proxy.done["lost event"] > lost, "an event to be lost")
        self.expire_watches()

    def restart_apiserver(self):
        cluster.restart_apiserver(self.ns.api.cluster.folder)
        self.add_work()
        self.ns.reaches(f"h{len(self.hours)}", "Running", kind="bf")
        assert self.ns.operator.process.poll() is None

    def freeze_leader(self):
        frozen, standby = self.ns.operator, self._replica("second")
        self.operators.append(standby)
        standby.start(wait=False)
        eventually(lambda: "waiting for the lease" in standby.output(), "a standby")
        self.add_work()
        time.sleep(self.random.uniform(0, 0.3))
        frozen.process.send_signal(signal.SIGSTOP)
        eventually(lambda: "leading as second" in standby.output(), "the standby to lead")
        self.add_work()
        time.sleep(2)
        frozen.process.send_signal(signal.SIGCONT)
        assert frozen.process.wait(120) == 1
        assert "the lease has gone to second" in frozen.output()


def read_record(ns):
    container = {"name": "main", **shell("cat /record/log"), **MOUNT}
    pod = {"metadata": {"name": "reader"}, "spec": {"restartPolicy": "Never", "volumes": VOLUMES}}
    pod["spec"]["containers"] = [container]
    ns.api.call("POST", ns.path("pod"), pod).raise_for_status()
    eventually(lambda: ns.status("pod", "reader").get("phase") == "Succeeded", "the record")
    return [(event, Attempt(*rest)) for event, *rest in map(str.split, ns.log(pod).splitlines())]


def offences(record, expected):
    found, running, ended = [], set(), set()
    for event, attempt in record:
        if event == "end":
            running.discard(attempt)
            ended.add(attempt)
            continue
        if attempt in running | ended:
            found.append(("duplicate", attempt))
        if attempt not in expected:
            found.append(("unasked", attempt))
        running.add(attempt)
        instances = {other.instance for other in running if other.job == attempt.job}
        if len(running) > SLOTS or len(instances) > CONCURRENCY[attempt.job]:
            found.append(("overrun", attempt))
        if expected.get(attempt) not in {None, *ended}:
            found.append(("early", attempt))
    return found + [("lost", attempt) for attempt in expected if attempt not in ended]


def expected_attempts(hours, minutes):
    """Each with the attempt that must have ended before it starts."""
    chains = [
        [("extract", hour, "main", "1"), ("load", hour, "stage", "1"), ("load", hour, "publish", "1")] for hour in hours
    ]
    chains.append([("tick", minute, "main", number) for minute in minutes for number in "12"])
    expected = {}
    for chain in chains:
        attempts = [Attempt(name, period_name(name, at), "1", node, number) for name, at, node, number in chain]
        expected |= dict(zip(attempts, [None, *attempts], strict=False))
    return expected


def test_the_judge_sees_each_offence():
    expected = expected_attempts([FIRST_HOUR + 3600 * hour for hour in range(3)], [])
    good = [(event, attempt) for attempt in expected for event in ("start", "end")]
    crowded = sorted(good, key=lambda line: (line[1].job, line[0] == "end" and line[1].job == "extract"))
    rerun = [(event, attempt._replace(run="2")) for event, attempt in good[:2]]
    records = [good, good + good[:2], good[:-2], crowded, good[2:] + good[:2], good + rerun]
    verdicts = [{offence for offence, _ in offences(record, expected)} for record in records]
    assert verdicts == [set(), {"duplicate"}, {"lost"}, {"overrun"}, {"early"}, {"unasked"}]


@pytest.fixture(scope="module")
def api(own_cluster):
    return with_crds(own_cluster)


@pytest.fixture(scope="module")
def deaf(api, tmp_path_factory):
    """An operator whose watch of pods is dead. It takes four minutes to say so, which the storm fills."""
    folder, endpoints = tmp_path_factory.mktemp("deaf"), Endpoints()
    with Proxy(api, folder) as proxy:
        operator = Operator(proxy.kubeconfig, [Workspace(api, folder).name], folder / "log")
        try:
            operator.start(endpoints.flag)
            proxy.hung = "/pods"
            proxy.requests.clear()
            proxy.expire_watches()
            eventually(lambda: any(path.endswith("/pods") for _, _, path in proxy.requests), "it to reconnect")
            # A watch's last bytes count from the probe that finds them, so this starts the four minutes.
            assert endpoints.get("/healthz") == (200, "ok")
            yield proxy, endpoints
        finally:
            operator.kill()


@pytest.mark.usefixtures("deaf")
def test_no_duplicate_loss_or_overrun(api, tmp_path):
    ns = Workspace(api, tmp_path)
    with Proxy(api, tmp_path, SEED) as proxy:
        storm = Storm(ns, proxy)
        faults = [storm.kill] * KILLS + [storm.expire_watches, storm.silence_watches] * 3
        faults += [storm.restart_apiserver, storm.freeze_leader]
        storm.random.shuffle(faults)
        try:
            ns.after_downtime(300, *workload())
            proxy.lost_answers = 0.03
            for fault in faults:
                storm.add_work()
                fault()
                assert ns.operator.process.poll() is None
            # The last word is with a process that has had to mend its own watches: no restart covers up for it.
            storm.silence_watches()
            proxy.lost_answers = 0
            last_minute = int(time.time()) // 60 * 60
            for number in range(len(storm.hours)):
                assert ns.reaches(f"h{number + 1}", "Succeeded", kind="bf", timeout=300)["succeeded"] == 2
            eventually(lambda: _ticked(ns, last_minute), "the live periods", 300)
            record = read_record(ns)
        finally:
            print(ns.kubectl("get", "tidewheel,pods", check=False).stdout[-8000:], ns.operator.output()[-8000:])
            for operator in storm.operators:
                operator.kill()
    minutes = range(parse_time(ns.status("twjob", "tick")["since"]) // 60 * 60 + 60, last_minute + 1, 60)
    due = [line for line in record if line[1].job != "tick" or line[1].instance <= period_name("tick", last_minute)]
    assert offences(due, expected_attempts(storm.hours, minutes)) == []
    assert all(proxy.done[fault] for fault in ("expired watch", "lost event", "lost answer"))
    assert not any("Traceback" in operator.output() for operator in storm.operators)
    print(f"seed {SEED}: {Counter(fault.__name__ for fault in faults)}, {proxy.done}, {len(due) // 2} pods")


def _ticked(ns, minute):
    """Its periods go in order, and the newest success is kept."""
    done = [body for body in ns.list("ji", "tidewheel.dev/job=tick") if body["status"]["phase"] == "Succeeded"]
    return any(parse_time(body["spec"]["planTime"]) >= minute for body in done)


def test_liveness_notices_a_dead_watch(deaf):
    proxy, endpoints = deaf
    eventually(lambda: endpoints.get("/healthz")[0] == 503, "liveness to fail", 360)
    assert endpoints.get("/healthz") == endpoints.get("/readyz") == (503, "no word from the watch of v1/pods")
    proxy.hung = None
    eventually(lambda: endpoints.get("/healthz") == (200, "ok"), "the watch to recover")
