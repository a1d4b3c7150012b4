"""The upgrade from version 0.1.0, from the objects that it left on a real cluster when it was stopped.

There, `orders` and `ledger` (which omits two holidays) had six days of pruned history, `slow` was running, `pay` was
confirmed and waited for it, the Backfill `reload` of `archive` was in its second day of four, `tick` had run every
minute, and `clicks` had taken three messages from two partitions."""

from pathlib import Path

import pytest
import yaml

from tests.simulation.builders import backfill, ran
from tidewheel.api.values import format_time, parse_time
from tidewheel.ports.requests import PODS, encode, key_of
from tidewheel.simulator import outside
from tidewheel.simulator.world import KINDS, World

RELEASE = Path(__file__).parents[1] / "fixtures" / "v1alpha1-0.1.0"
FILES = {
    "cal": "schedulingcalendars",
    "twjob": "jobs",
    "revision": "controllerrevisions",
    "bf": "backfills",
    "ji": "jobinstances",
    "batch": "batchjobs",
    "pod": "pods",
}
STORED = {kind: list(yaml.safe_load_all((RELEASE / f"{name}.yaml").read_text())) for kind, name in FILES.items()}
BEFORE = {body["metadata"]["name"]: body["status"] for body in STORED["twjob"]}
NAMESPACE = STORED["twjob"][0]["metadata"]["namespace"]
LAST_TICK = parse_time(BEFORE["tick"]["through"])
STOPPED_AT = LAST_TICK + 30
TODAY = parse_time(BEFORE["slow"]["through"])


def named(job, time):
    return f"{job}-{format_time(time)[:16].replace('-', '').replace(':', '').replace('T', '-')}"


def day(job, ago):
    return named(job, TODAY - ago * 86400)


def date(ago):
    return format_time(TODAY - ago * 86400)[:10]


def status(world, kind, name):
    return world.status(kind, f"{NAMESPACE}/{name}")


def apply(world, body):
    world.apply({**body, "metadata": {**body["metadata"], "namespace": NAMESPACE}})


def load(world):
    """Puts the objects into the store as they are, with their UIDs, times and versions."""
    store = world.store
    for kind, bodies in STORED.items():
        for body in bodies:
            metadata = body["metadata"]
            # The simulator knows only of those who manage a spec.
            managers = [entry for entry in metadata["managedFields"] if "f:spec" in entry["fieldsV1"]]
            store.objects[KINDS[kind]][key_of(body)] = {**body, "metadata": {**metadata, "managedFields": managers}}
            store.version = max(store.version, int(metadata["resourceVersion"]))
            store._owned.setdefault(metadata["uid"], {})
            for owner in metadata.get("ownerReferences", ()):
                store._owned.setdefault(owner["uid"], {})[KINDS[kind], key_of(body)] = metadata["uid"]


def end_old_pods(world):
    for stored in STORED["pod"]:
        pod = world.store.get(PODS, key_of(stored))
        [container] = pod["status"]["containerStatuses"]
        end = {**container["state"]["running"], "finishedAt": format_time(world.now), "exitCode": 0}
        ended = {"phase": "Succeeded", "containerStatuses": [{**container, "state": {"terminated": end}}]}
        world.store.update_status(PODS, {**pod, "status": {**pod["status"], **ended}})


@pytest.fixture
def world(monkeypatch):
    """The cluster with no operator. The stream holds its three messages."""
    monkeypatch.setattr(outside, "_STREAM_ID", BEFORE["clicks"]["trigger"]["streamId"])
    world = World(STOPPED_AT)
    world.operator.kill()
    load(world)
    for partition in (0, 0, 1):
        world.outside.publish("clicks", b"old", partition)
    return world


def test_the_first_start_changes_no_outcome_and_runs_nothing(world):
    world.restart()
    world.run(20)

    assert sorted(body["spec"]["job"] for body in world.list("jh")) == sorted(BEFORE)
    for name, before in BEFORE.items():
        after = status(world, "twjob", name)
        assert "jobHistory" in after
        for field in ("since", "through", "history", "pending"):
            assert after.get(field) == before.get(field), (name, field)
    assert status(world, "twjob", "clicks")["trigger"] == BEFORE["clicks"]["trigger"]
    for kind in ("ji", "bf"):
        for body in STORED[kind]:
            assert status(world, kind, body["metadata"]["name"])["phase"] == body["status"]["phase"]
    before = {body["metadata"]["name"]: body["data"] for body in STORED["revision"]}
    after = {body["metadata"]["name"]: body["data"] for body in world.list("revision")}
    # That version spelled markup so that the garbage collector could not patch it. Only those revisions are replaced.
    with_markup = {name for name, data in before.items() if set("&<>") & set(str(data))}
    assert before.keys() - after.keys() == with_markup != set()
    assert sorted(map(encode, after.values())) == sorted(map(encode, before.values()))
    assert ran(world) == []


@pytest.mark.parametrize("pods_end_first", [False, True])
@pytest.mark.parametrize("crash_after", [None, 0.002, 0.004, 0.006, 0.01, 0.05, 1])
def test_what_was_under_way_goes_on_and_nothing_is_repeated(world, pods_end_first, crash_after):
    world.outside.publish("clicks", b"during the upgrade")
    if pods_end_first:
        end_old_pods(world)
    world.restart(120)
    world.run(120)
    if crash_after:
        world.run(crash_after)
        world.restart()
    world.run(10)
    if not pods_end_first:
        end_old_pods(world)
    world.run_until(LAST_TICK + 4 * 60 + 50)

    ticks = [named("tick", LAST_TICK + 60 * minutes) for minutes in (1, 2, 3, 4)]
    [message] = [each.instance for each in world.executions if each.job == "clicks"]
    assert message.endswith("-0-2")
    expected = [day("archive", 2), day("archive", 1), day("pay", 0), message, *ticks]
    assert sorted(ran(world)) == sorted(f"{name}/1/main/1" for name in expected)
    for name in ("archive", "slow", "pay", "tick"):
        assert [span["outcome"] for span in status(world, "twjob", name)["history"]] == ["Succeeded"]
    reload = status(world, "bf", "reload")
    assert (reload["phase"], reload["succeeded"]) == ("Succeeded", 4)


def test_the_pruned_past_is_kept_whatever_becomes_of_the_calendar_and_the_job(world):
    world.restart()
    world.run(5)
    world.patch("cal", f"{NAMESPACE}/office", holidays=[])
    [orders] = [body for body in STORED["twjob"] if body["metadata"]["name"] == "orders"]
    world.delete("twjob", f"{NAMESPACE}/orders")
    world.run(5)
    apply(world, {**orders, "metadata": {"name": "orders"}})
    world.restart()
    world.run(5)
    assert status(world, "twjob", "orders")["history"] == BEFORE["orders"]["history"]

    for name in ("orders", "ledger"):
        apply(world, backfill(name, [name], date(5), date(0)))
    world.run(60)
    # Of `orders`, one day had failed and one was skipped, as it is again. No holiday of `ledger` counts as done.
    assert [run for run in ran(world) if run.startswith("orders")] == [f"{day('orders', 2)}/2/main/1"]
    assert [status(world, "bf", name)["kept"] for name in ("orders", "ledger")] == [4, 4]
