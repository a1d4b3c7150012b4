"""A restored copy runs nothing that may have run elsewhere since it was taken."""

from pathlib import Path

import pytest
import yaml

from tests.cluster.harness import FINISHED, eventually, instance, manifest
from tests.cluster.histories import backdate, completed, executed, has_runs, head, until
from tests.cluster.nights import ended
from tests.cluster.noon import UNTIL_RELEASED, Noon, has_history, running_pod
from tests.cluster.runs import Watch, settle
from tidewheel.api.values import parse_time

RELEASE = Path(__file__).parents[1] / "fixtures" / "v1alpha1-0.1.0"
ORDERS = (
    ("bf", "jh", "ji", "twjob"),  # by name, as Velero goes
    ("twjob", "ji", "jh", "bf"),
    ("jh", "twjob", "bf", "ji"),
)


def restore(ns, kind, bodies, with_status):
    """As a backup tool does it: with no UID or owner, and the status in a second write."""
    for body in bodies:
        metadata = {key: body["metadata"].get(key) for key in ("name", "labels", "annotations", "finalizers")}
        response = ns.api.call("POST", ns.path(kind), {**body, "metadata": metadata})
        if kind == "ji" and response.status_code == 409:
            continue  # the operator has made it already
        response.raise_for_status()
        if with_status and "status" in body:
            path = ns.path(kind, metadata["name"]) + "/status"
            ns.api.call("PATCH", path, {"status": body["status"]}).raise_for_status()


def under_one_operator(new_workspace, count):
    spaces = [new_workspace() for _ in range(count)]
    spaces[0].operator.arguments += [word for ns in spaces[1:] for word in ("-n", ns.name)]
    spaces[0].operator.start()
    return spaces


def comes_to_rest(ns, name):
    eventually(
        lambda: ns.status("ji", name).get("phase") in FINISHED, lambda: f"{name} to rest: {ns.status('ji', name)}"
    )


def a_night_at_work(ns, noon):
    """Leaves the operator stopped, and `load` two periods behind."""
    load = noon.job("load")
    reload = [{"from": noon.date(-3), "to": noon.date(-3)}]
    noon.since(ns, -2, until(load, noon.date(-2)))
    noon.since(
        ns,
        0,
        noon.job("slow", f'[ "$TIDEWHEEL_RUN" != 1 ] || {UNTIL_RELEASED}'),
        noon.job("pay", requireConfirmation=True, dependencies=[{"job": "slow", "onFailure": "Continue"}]),
        manifest("Backfill", "reload", jobs=["load"], ranges=reload, existing="Rerun"),
    )
    ns.reaches(noon.name("pay"), "Waiting", "Upstream")
    ns.patch("ji", noon.name("pay"), confirmed=True)
    ns.reaches(noon.name("pay"), "Waiting", "Upstream")
    running_pod(ns, noon.name("slow"))
    ns.reaches(noon.name("slow"), "Running")
    assert ended(ns, "reload")[0] == "Succeeded"
    has_runs(ns, "load", *(completed(noon.name("load", day)) for day in (-3, -2)))
    ns.operator.stop()
    backdate(ns, load)
    ns.patch("twjob", "load", schedule={"end": None})


def is_safe(ns, noon):
    def outcomes():
        spans = ns.status("twjob", "load").get("history", [])
        return [
            span["outcome"] for day in range(-4, 2) for span in spans if span["from"] <= noon.text(day) <= span["to"]
        ]

    eventually(lambda: outcomes() == ["Succeeded"] * 2 + ["Unknown"] * 2, lambda: f"other outcomes than {outcomes()}")
    has_runs(ns, "load", *(completed(noon.name("load", day)) for day in (-3, -2)))
    assert "troubledAt" in ns.status("twjob", "load")
    for day in (-3, -2):
        ns.reaches(noon.name("load", day), "Succeeded")
    for name in ("slow", "pay"):
        comes_to_rest(ns, noon.name(name))
        has_history(ns, name, (noon.at(0), noon.at(0), "Unknown"))
    ended(ns, "reload")
    ns.reaches(noon.name("load", 1), "Scheduled")


def test_a_copy_with_or_without_status_in_any_order_runs_nothing_unasked(new_workspace):
    source, noon = new_workspace(), Noon()
    a_night_at_work(source, noon)
    copy = {kind: source.list(kind) for kind in ORDERS[0]}

    cases = [(order, with_status) for order in ORDERS for with_status in (False, True)]
    spaces = under_one_operator(new_workspace, len(cases))
    for step in range(len(copy)):
        for ns, (order, with_status) in zip(spaces, cases, strict=True):
            restore(ns, order[step], copy[order[step]], with_status)
        settle(spaces[0])
    for ns, case in zip(spaces, cases, strict=True):
        print(ns.name, case)
        is_safe(ns, noon)
    spaces[0].operator.restart()
    settle(spaces[0])
    assert [ns.list("batch") for ns in spaces] == [[]] * len(cases)

    for ns in spaces[:2]:
        ns.patch("ji", noon.name("slow"), rerun=True)
        ns.apply(manifest("Backfill", "mend", jobs=["load"], ranges=[{"from": noon.date(0), "to": noon.date(0)}]))
    for ns in spaces[:2]:
        has_history(ns, "slow", (noon.at(0), noon.at(0), "Succeeded"))
        assert ended(ns, "mend") == ("Succeeded", {"total": 1, "succeeded": 1})
        assert len(ns.list("pod")) == 2


def test_an_ended_backfill_does_not_run_when_its_history_comes_much_later(new_workspace):
    source, noon = new_workspace(), Noon()
    a_night_at_work(source, noon)
    (ns,) = under_one_operator(new_workspace, 1)
    for kind in ("twjob", "bf"):
        restore(ns, kind, source.list(kind), with_status=False)
    assert ended(ns, "reload")[0] == "Canceled"
    assert ns.status("bf", "reload")["reason"] == "Restored"
    restore(ns, "jh", source.list("jh"), with_status=False)
    has_runs(ns, "load", *(completed(noon.name("load", day)) for day in (-3, -2)))
    assert ns.list("batch") == []


def test_one_step_makes_an_etcd_snapshot_as_safe_as_a_copy(new_workspace):
    ns, noon = new_workspace(), Noon()
    a_night_at_work(ns, noon)
    with Watch(ns, "batch") as attempts:
        before = len(ns.list("batch"))
        ns.kubectl("annotate", "jobhistories", "--all", "tidewheel.dev/restored=true")
        ns.operator.start()
        is_safe(ns, noon)
        for name in ("load", "slow", "pay"):
            eventually(lambda name=name: not head(ns, name)["metadata"].get("annotations"), "the mark to go")
        ns.operator.restart()
        settle(ns)
        assert len(ns.list("batch")) <= before

        ns.apply(instance(noon.name("load"), "load"))
        ns.reaches(noon.name("load"), "Skipped", "Unknown")
        ns.patch("ji", noon.name("load"), rerun=True)
        ns.reaches(noon.name("load"), "Succeeded", "Completed")
    assert [name for name, _ in executed(attempts)] == [noon.name("load")]


@pytest.mark.parametrize("with_status", [False, True])
def test_a_copy_from_the_last_release_runs_nothing_unasked(new_workspace, with_status):
    files = {"cal": "schedulingcalendars", "twjob": "jobs", "ji": "jobinstances", "bf": "backfills"}
    copy = {kind: list(yaml.safe_load_all((RELEASE / f"{name}.yaml").read_text())) for kind, name in files.items()}
    # Without its status or a JobHistory, nothing tells a Backfill of that version from a new one.
    copy["bf"] = copy["bf"] if with_status else []
    orders = ("cal", "twjob", "ji", "bf"), ("bf", "ji", "twjob", "cal")
    spaces = under_one_operator(new_workspace, len(orders))
    for step in range(len(copy)):
        for ns, order in zip(spaces, orders, strict=True):
            restore(ns, order[step], copy[order[step]], with_status)
        settle(spaces[0])

    def spans(status):
        return [(parse_time(span["from"]), span["outcome"]) for span in status.get("history", [])]

    for ns in spaces:
        for body in copy["ji"]:
            if body["status"]["phase"] != "Scheduled":
                comes_to_rest(ns, body["metadata"]["name"])
        for body in copy["twjob"] if with_status else ():
            name, wanted = body["metadata"]["name"], spans(body["status"])
            eventually(
                lambda ns=ns, name=name, wanted=wanted: (
                    "jobHistory" in (status := ns.status("twjob", name)) and set(wanted) <= set(spans(status))
                ),
                lambda ns=ns, name=name, wanted=wanted: f"{wanted} in {ns.status('twjob', name)}",
            )
        for body in copy["bf"]:
            counts = ended(ns, body["metadata"]["name"])[1]
            assert counts["succeeded"] == body["status"]["succeeded"]
    settle(spaces[0])
    for ns in spaces:
        restored_at = parse_time(ns.get("twjob", "tick")["metadata"]["creationTimestamp"])
        ran = {body["metadata"]["labels"]["tidewheel.dev/instance"] for body in ns.list("batch")}
        # A period that falls due during the test is the only thing that may run.
        assert [name for name in ran if parse_time(ns.status("ji", name)["planTime"]) < restored_at] == []
