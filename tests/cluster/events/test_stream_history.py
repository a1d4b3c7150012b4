"""A Job's positions in its stream outlive the Job: through a deletion, a rename and a restore."""

from tests.cluster.events.helpers import connection, consumer, instance_of, restart, start, trigger_is
from tests.cluster.harness import eventually
from tests.cluster.histories import completed, has_runs, head, heads
from tests.cluster.runs import HOLD, Watch, label, pod_of, running, settle
from tests.cluster.test_history_restore import restore


def handled(pods):
    """The Job and the message of each pod that a Watch has seen, in order."""

    def message(pod):
        return next(each["value"] for each in pod["spec"]["containers"][0]["env"] if each["name"] == "TIDEWHEEL_EVENT")

    return [(label(pod, "job"), message(pod)) for pod in pods.seen("ADDED")]


def succeeds(ns, name, value):
    ns.reaches(found := instance_of(ns, name, value), "Succeeded")
    return found


def test_a_job_that_is_deleted_and_then_renamed_runs_each_message_once(ns, dis):
    stream, script = dis.create(), f'[ "$TIDEWHEEL_EVENT" != interrupted ] || {HOLD}'
    old = consumer("load", dis.trigger(stream), script)
    with Watch(ns, "pod") as pods:
        start(ns, connection("events", dis.secret()), old)
        dis.send(stream, b"interrupted", b"unread")
        pod_of(ns, interrupted := instance_of(ns, "load", "interrupted"))
        running(ns, 1)
        ns.kubectl("delete", "twjob", "load")
        eventually(lambda: "expiresAt" in head(ns, "load")["spec"] and not ns.list("ji"), "the deletion to be stored")
        dis.send(stream, b"while deleted")
        ns.apply(old)
        done = [succeeds(ns, "load", value) for value in ("unread", "while deleted")]

        ns.apply(consumer("ingest", dis.trigger(stream), script, previousNames=["load"]))
        assert ns.ready("ingest", "False")["reason"] == "PreviousJob"
        dis.send(stream, b"while both exist")
        done.append(succeeds(ns, "load", "while both exist"))

        ns.operator.kill()
        ns.kubectl("delete", "twjob", "load")
        dis.send(stream, b"while down")
        restart(ns)
        done.append(succeeds(ns, "ingest", "while down"))
        trigger_is(ns, "ingest", state="Connected", lag=0)
        has_runs(ns, "ingest", (interrupted, 1, "Canceled", "JobDeleted"), *map(completed, done))
        eventually(lambda: not heads(ns, "load"), "the old history to go")
    by_the_old_job = [("load", value) for value in ("interrupted", "unread", "while deleted", "while both exist")]
    assert handled(pods) == [*by_the_old_job, ("ingest", "while down")]


def test_a_restored_stream_is_held_in_either_order_until_its_job_is_suspended_and_resumed(ns, new_workspace, dis):
    stream, secret = dis.create(), connection("events", dis.secret())
    start(ns, secret, *(consumer(name, dis.trigger(stream)) for name in ("job-first", "history-first")))
    dis.send(stream, b"before")
    for name in ("job-first", "history-first"):
        has_runs(ns, name, completed(succeeds(ns, name, "before")))
    jobs = {body["metadata"]["name"]: body for body in ns.list("twjob")}
    histories = {name: head(ns, name) for name in jobs}
    ns.operator.stop()
    dis.send(stream, b"since")

    new = new_workspace()
    restart(new)
    with Watch(new, "pod") as pods:
        new.apply(secret)
        restore(new, "twjob", [jobs["job-first"]], with_status=False)
        trigger_is(new, "job-first", state="Connected", lag=0)
        restore(new, "jh", histories.values(), with_status=False)
        restore(new, "twjob", [jobs["history-first"]], with_status=False)
        for name in jobs:
            trigger_is(new, name, state="Stalled", reason="Restored", lag=1)
            assert new.ready(name, "False")["reason"] == "Restored"
        dis.send(stream, b"after")
        for name in jobs:
            trigger_is(new, name, state="Stalled", reason="Restored", lag=2)
        settle(new)
        assert new.list("ji", "tidewheel.dev/origin=Event") == []

        for name in jobs:
            new.patch("twjob", name, suspend=True)
            trigger_is(new, name, state="Suspended")
            new.patch("twjob", name, suspend=False)
        for name in jobs:
            succeeds(new, name, "after")
    assert sorted(handled(pods)) == sorted((name, value) for name in jobs for value in ("since", "after"))
