"""The verbs that work on manifests, against a cluster."""

import json
import time

import yaml

from tests.cluster.harness import BIN, job, manifest, period_name, shell, timestamp
from tidewheel.authoring.job_source import Edit
from tidewheel.cli.cluster_jobs import ClusterJobs
from tidewheel.cli.oncall.cluster_flags import ClusterFlags

DAILY = {"daily": {"at": "02:00"}}
HOUR = 3600


def labelled(body, **labels):
    return {**body, "metadata": {**body["metadata"], "labels": labels}}


def test_plan_takes_the_past_from_the_record(new_workspace):
    ns, hour = new_workspace(), int(time.time()) // HOUR * HOUR
    past = [hour - 3 * HOUR, hour - 2 * HOUR, hour - HOUR]
    closed = manifest("SchedulingCalendar", "never-open", workweek=[])
    ns.after_downtime(
        time.time() - past[0] + 60,
        closed,
        job("raw", schedule={"hourly": {}}, mode="DryRun"),
        job(
            "sum",
            schedule={"hourly": {}},
            dependencies=[{"job": "raw"}],
            calendar={"name": "never-open"},
            retention={"succeeded": 9},
        ),
    )
    ns.reaches(period_name("sum", hour), "Succeeded", "DryRun")
    ns.patch("twjob", "raw", schedule={"hourly": {"minutes": [30]}})
    ns.patch("twjob", "sum", schedule={"hourly": {"minutes": [45]}}, mode="Skip")
    ns.ready("raw")
    ns.ready("sum")

    span = ("--from", timestamp(past[0]), "--to", timestamp(past[-1]))
    rows = json.loads(ns.tidewheel("plan", "sum", *span, "-o", "json").stdout)

    assert [row["instance"] for row in rows] == [period_name("sum", each) for each in past]
    assert {(row["mode"], row["decidedBy"]) for row in rows} == {("DryRun", "calendar never-open")}
    assert [row["waitsFor"] for row in rows] == [[{"job": "raw", "planTime": row["planTime"]}] for row in rows]
    assert ns.tidewheel("plan", "sum", *span).stdout.count("Succeeded") == 3
    later = json.loads(ns.tidewheel("plan", "sum", "--from", timestamp(hour + 5 * HOUR), "-o", "json").stdout)[0]
    assert (later["planTime"][14:16], later["mode"], later["waitsFor"][0]["planTime"][14:16]) == ("45", "Skip", "30")
    missing = ns.tidewheel("plan", "none", check=False)
    assert (missing.returncode, '"none" not found' in missing.stderr) == (1, True)


def test_plan_and_graph_across_namespaces(new_workspace):
    ns, raw = new_workspace(), new_workspace()
    raw.apply(job("orders", schedule=DAILY, sharedWith=[ns.name]))
    ns.apply(job("sales", schedule=DAILY, dependencies=[{"job": "orders", "namespace": raw.name}]))

    row = json.loads(ns.tidewheel("plan", "sales", "-o", "json").stdout)[0]
    assert row["waitsFor"] == [{"job": "orders", "namespace": raw.name, "planTime": row["planTime"]}]
    assert ns.tidewheel("graph").stdout.splitlines() == [
        f"{raw.name}/orders (in another namespace)",
        f"└── {ns.name}/sales (daily at 02:00) [Natural]",
    ]
    assert f"{raw.name}/orders (daily at 02:00)" in ns.tidewheel("graph", "sales", "-A").stdout
    words = [BIN / "tidewheel", "graph", "-n", ns.name]
    assert "no-such-context" in ns.run([*words, "--context", "no-such-context"], check=False).stderr
    assert "kubeconfig" in ns.run([*words, "--kubeconfig", ns.folder / "none"], check=False).stderr


def test_configure_changes_only_what_it_showed(new_workspace):
    ns = new_workspace()
    chosen = job("a", timeout="1h", taskGroup="small", parameters={"QUEUE": "q1", "OTHER": "x"}, retry={"limit": 2})
    ns.apply(labelled(chosen, team="sales"), job("b", taskGroup="small"), manifest("TaskGroup", "large", limit=1))
    before = {name: ns.get("twjob", name)["spec"] for name in "ab"}
    words = (
        "configure -l team=sales --unset timeout --retry-interval 5m --swap-task-group small=large --swap-value q1=q2"
    )

    asked = ns.tidewheel(*words.split(), stdin="", check=False)
    assert (asked.returncode, "+  taskGroup: large" in asked.stdout, "found no" in asked.stderr) == (1, True, False)
    assert ns.get("twjob", "a")["spec"] == before["a"]

    ns.tidewheel(*words.split(), "--yes")
    del before["a"]["timeout"]
    assert ns.get("twjob", "a")["spec"] == before["a"] | {
        "taskGroup": "large",
        "parameters": {"QUEUE": "q2", "OTHER": "x"},
        "retry": {**before["a"]["retry"], "interval": "5m"},
    }
    assert ns.get("twjob", "b")["spec"] == before["b"]


def test_a_change_survives_a_status_write_but_never_overwrites_an_edit(new_workspace):
    ns = new_workspace()
    ns.apply(job("a"), job("b"))
    source = ClusterJobs(ClusterFlags(ns.name, None, ns.api.cluster.kubeconfig))
    changes = source.changes([Edit(body, {**body["spec"], "owner": "ours"}) for body in source.bodies])
    ns.api.call("PATCH", ns.path("twjob", "a") + "/status", {"status": {"schedule": "x"}}).raise_for_status()
    ns.patch("twjob", "b", owner="theirs")

    assert changes.apply() == [f"Job {ns.name}/b: it was edited since the diff was made; run this again"]
    assert [ns.get("twjob", name)["spec"]["owner"] for name in "ab"] == ["ours", "theirs"]


def test_dependencies_are_inferred_from_a_config_map_and_added(new_workspace):
    ns = new_workspace()
    volumes = {"spec": {"volumes": [{"name": "sql", "configMap": {"name": "sql"}}]}}
    ns.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sql"}, "data": {"r.sql": "SELECT 1 FROM t"}},
        job("load", "psql -c 'INSERT INTO t VALUES (1)'", schedule=DAILY),
        job("report", "psql -f /sql/r.sql", schedule=DAILY, template=volumes),
    )
    ns.tidewheel("infer-dependencies", "--add", "--yes")
    assert ns.get("twjob", "report")["spec"]["dependencies"] == [{"job": "load"}]


def test_converted_and_imported_manifests_apply_and_run(ns):
    pod = {"restartPolicy": "OnFailure", "containers": [{"name": "work", **shell("echo converted")}]}
    spec = {
        "schedule": "0 * * * *",
        "suspend": True,
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": {"activeDeadlineSeconds": 600, "template": {"spec": pod}}},
    }
    ns.apply({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "old"}, "spec": spec})
    exported = ns.kubectl("get", "cronjobs", "-o", "yaml").stdout
    converted = yaml.safe_load(ns.tidewheel("convert", "-f", "-", stdin=exported).stdout)
    holidays = "From,To,Name\n2027-02-05,2027-02-12,春节\n2027-02-13,,补班\n"
    ns.kubectl("apply", "-f", "-", stdin=ns.tidewheel("calendar", "import", "-", "--name", "cn", stdin=holidays).stdout)
    ns.apply(converted, manifest("JobInstance", "once", job="old"))

    ns.ready("cn", kind="cal")
    ns.reaches("once", "Succeeded", "Completed")
    assert [ns.log(pod) for pod in ns.pods("once")] == ["converted\n"]
