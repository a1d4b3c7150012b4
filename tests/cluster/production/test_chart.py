"""The operator as the chart installs it: pods under their own service account, on a cluster of their own."""

import json
import os
import shutil
import sys

import pytest
import yaml

from hack import cluster, image
from hack.cluster import state
from hack.cluster.versions import VERSIONS
from tests.cluster.harness import Api, Workspace, eventually, instance, job, manifest
from tests.cluster.production import helm
from tests.cluster.production.test_release import NO_PODS, held
from tests.unit.gitops.chart import CHART, PLATFORM_VALUES, render

pytestmark = pytest.mark.xdist_group("chart")

REPOSITORY = CHART.parents[1]
PODS = f"api/v1/namespaces/{helm.HOME}/pods"
KINDS = ("twjob", "ji", "tg", "cal", "bf")


@pytest.fixture(scope="module")
def api(own_cluster):
    archive = image.build(own_cluster.folder / "operator.tar")
    cluster.load_image(archive, own_cluster.folder)
    archive.unlink()
    return Api(own_cluster)


@pytest.fixture
def ns(api, tmp_path):
    """Each test installs the chart in its own way."""
    workspace = Workspace(api, tmp_path)
    yield workspace
    print(workspace.kubectl("get", "tidewheel,pods", check=False).stdout[-6000:])
    print(workspace.kubectl("get", "pods,events", "-n", helm.HOME).stdout[-4000:])
    logs = [api.call("GET", f"{PODS}/{pod['metadata']['name']}/log").text for pod in replicas(api)]
    print(*(log[-6000:] for log in logs))
    helm.helm(api.cluster, "uninstall", "tidewheel", "--wait", "--ignore-not-found", "--no-hooks")
    api.call("DELETE", f"apis/coordination.k8s.io/v1/namespaces/{helm.HOME}/leases/tidewheel")
    workspace.close()
    assert not any("Traceback" in log or "is forbidden: User" in log for log in logs)


def replicas(api):
    pods = api.call("GET", PODS, labelSelector="app.kubernetes.io/component=controller").json()["items"]
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def backfill(name, job, first, last, **spec):
    return manifest("Backfill", name, jobs=[job], ranges=[{"from": first, "to": last}], **spec)


def uids(ns, *kinds):
    return {body["metadata"]["uid"] for kind in kinds for body in ns.list(kind)}


def whoami(ns):
    return ns.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").stdout


def signed(ns, note):
    """The steering of a rerun that gives no name. It is filled in only where the cluster has mutating policies."""
    fills_names = VERSIONS[state.load(ns.api.cluster).version].has_mutating_policies
    return {"notes": [note]} | ({"rerunBy": whoami(ns)} if fills_names else {})


def test_the_crds_are_stored_as_the_chart_renders_them(api, ns):
    """A field that the API server drops would keep Argo CD out of sync for good."""
    helm.install(api, replicas=0)
    rendered = yaml.load_all(helm.helm(api.cluster, "get", "manifest", "tidewheel"), yaml.CSafeLoader)
    crds = [body for body in rendered if body and body["kind"] == "CustomResourceDefinition"]
    assert len(crds) == 6
    for crd in crds:
        stored = api.call("GET", f"apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}")
        assert stored.json()["spec"]["versions"] == crd["spec"]["versions"]


def test_the_demo_runs_under_the_chart(api, ns):
    helm.install(api)
    pods = replicas(api)
    assert [pod["spec"]["serviceAccountName"] for pod in pods] == ["tidewheel"] * 2
    demo = ["env", f"TIDEWHEEL_CLUSTER_DIR={api.cluster.folder}", f"PYTHONPATH={REPOSITORY}", sys.executable]
    ns.run([*demo, "-m", "hack.demo", "--namespace", ns.name])

    lease = api.call("GET", f"apis/coordination.k8s.io/v1/namespaces/{helm.HOME}/leases/tidewheel").json()
    leader = lease["spec"]["holderIdentity"]
    assert leader in [pod["metadata"]["name"] for pod in pods]
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in replicas(api)] == [0, 0]
    lines = [json.loads(line) for line in api.call("GET", f"{PODS}/{leader}/log").text.splitlines()]
    assert any(line.get("phase") == "Succeeded" for line in lines)
    python = os.path.realpath(sys.executable)
    ns.kubectl(
        "exec", "-n", helm.HOME, leader, "--", python, "-c", "import botocore, confluent_kafka, huaweicloudsdkdis"
    )


def test_the_examples_do_not_drift(api, ns):
    helm.install(api, replicas=1)
    files = ["--server-side", "-f", REPOSITORY / "examples", "-f", REPOSITORY / "examples/warehouse"]
    ns.kubectl("apply", *files)
    ns.apply(
        backfill("many", "page-views", "2025-01-01", "2025-01-24", concurrency=4),
        backfill("close", "month-end-close", "2025-01-31", "2025-01-31"),
    )
    ns.reaches("month-end-close-20250131-1800", "WaitingConfirmation")
    ns.patch("ji", "month-end-close-20250131-1800", confirmed=True, confirmNote="checked")
    ns.reaches("import-prices-first", "Succeeded")
    ns.patch("ji", "import-prices-first", rerun=True, rerunNote="new prices")
    rerun = ns.reaches("import-prices-first", "Succeeded")
    assert rerun["run"] == 2
    assert rerun["steering"] == signed(ns, "new prices")
    for name, periods in (("many", 24), ("close", 1), ("page-views-march", 3)):
        assert ns.reaches(name, "Succeeded", kind="bf", timeout=300)["succeeded"] == periods
    ns.kubectl("diff", *files)

    def generations():
        applied = [body for kind in KINDS if kind != "ji" for body in ns.list(kind)]
        return [body["metadata"]["generation"] for body in [*applied, ns.get("ji", "import-prices-first")]]

    def started():
        """But for live periods, which go on falling due."""
        live = {body["metadata"]["uid"] for body in ns.list("ji", "tidewheel.dev/origin=Schedule")}
        marks = [body["metadata"]["labels"] for body in ns.list("batch")]
        return {
            (mark["tidewheel.dev/instance"], mark["tidewheel.dev/run"])
            for mark in marks
            if mark["tidewheel.dev/instance-uid"] not in live or mark["tidewheel.dev/run"] != "1"
        }

    before = generations(), started()
    for _ in range(10):
        ns.kubectl("apply", *files)
    # Once this has run, the operator has seen all that came before.
    ns.apply(instance("afterwards", "page-views"))
    ns.reaches("afterwards", "Succeeded")
    assert generations() == before[0]
    eventually(lambda: started() - before[1] == {("afterwards", "1")}, lambda: started() - before[1])
    ns.kubectl("diff", *files)


def test_upgrade_uninstall_and_reinstall_lose_nothing(api, ns, tmp_path):
    crd = "apis/apiextensions.k8s.io/v1/customresourcedefinitions/taskgroups.tidewheel.dev"
    older = shutil.copytree(CHART, tmp_path / "older")
    definition = older / "files/crds/taskgroups.tidewheel.dev.yaml"
    definition.write_text(definition.read_text().replace("- tg\n", "- oldtg\n"))
    helm.install(api, chart=older)
    assert api.call("GET", crd).json()["spec"]["names"]["shortNames"] == ["oldtg"]

    waits = "until [ -e /tmp/go ]; do sleep 1; done; echo done"
    ns.apply(
        manifest("TaskGroup", "slots", limit=1),
        manifest("SchedulingCalendar", "office"),
        job("long", waits, schedule={"daily": {}, "start": "2025-01-01", "end": "2025-01-01"}, taskGroup="slots"),
        job("short", "echo done", taskGroup="slots"),
        job("free", "echo done"),
        backfill("day", "long", "2025-01-01", "2025-01-01"),
    )
    long = "long-20250101-0000"
    [pod] = eventually(lambda: [pod for pod in ns.pods(long) if pod["status"]["phase"] == "Running"], "the pod")
    ns.apply(instance("queued", "short"))
    ns.reaches("queued", "Queued")
    objects, old_replicas = uids(ns, *KINDS, "pod", "revision"), {pod["metadata"]["name"] for pod in replicas(api)}

    helm.install(api, "upgrade", operator={"qps": 100})
    assert api.call("GET", crd).json()["spec"]["names"]["shortNames"] == ["tg"]
    assert not old_replicas & {pod["metadata"]["name"] for pod in replicas(api)}
    assert uids(ns, *KINDS, "pod", "revision") == objects

    ns.apply(NO_PODS, instance("podless", "free"))
    eventually(lambda: ns.list("batch", "tidewheel.dev/instance=podless"), "a batch Job without a pod")
    assert held(ns) == ["batch", "batch", "ji", "ji", "ji", "pod"]
    objects = uids(ns, *KINDS, "pod", "revision")
    helm.uninstall(api)
    assert (held(ns), replicas(api), uids(ns, *KINDS, "pod", "revision")) == ([], [], objects)
    left = ns.kubectl("get", "clusterroles,clusterrolebindings,validatingadmissionpolicies", "-o", "name").stdout
    assert "tidewheel" not in left

    ns.kubectl("delete", "resourcequota", "full")
    ns.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/tmp/go")
    eventually(lambda: [pod["status"]["phase"] for pod in ns.list("pod")] == ["Succeeded"] * 2, "the pods to end")
    assert held(ns) == []

    histories = uids(ns, "jh")
    assert sorted(body["spec"]["job"] for body in ns.list("jh")) == ["free", "long", "short"]
    helm.install(api, replicas=1)
    for name in (long, "queued", "podless"):
        ns.reaches(name, "Succeeded", "Completed")
        assert [ns.log(pod) for pod in ns.pods(name)] == ["done\n"]
    assert ns.reaches("day", "Succeeded", kind="bf")["succeeded"] == 1
    assert uids(ns, "jh") == histories


def test_the_operators_own_writes_pass_the_policies(api, ns):
    helm.install(api, replicas=1)
    day, period = "2025-01-01", "old-20250101-0000"
    schedule = {"daily": {}, "start": day, "end": day}
    ns.apply(job("old", "true", schedule=schedule), backfill("moved", "old", day, day, forceSuccess=True))
    assert ns.reaches("moved", "Succeeded", kind="bf")["succeeded"] == 1

    ns.apply(backfill("again", "old", day, day, existing="Rerun", note="late data"))
    first = ns.reaches(period, "Succeeded", "Completed")
    assert first["steering"] == signed(ns, "late data")
    ns.reaches("again", "Succeeded", kind="bf")
    ns.kubectl("delete", "ji", period)
    ns.apply(backfill("once-more", "old", day, day, existing="Rerun"))
    assert ns.reaches(period, "Succeeded", "Completed")["run"] == first["run"] + 1
    ns.reaches("once-more", "Succeeded", kind="bf")

    ns.patch("ji", period, rerun=True, rerunNote="by hand")
    assert ns.reaches(period, "Succeeded")["steering"] == signed(ns, "by hand")
    assert not ns.get("ji", period)["spec"].keys() & {"rerun", "rerunBy", "rerunNote"}

    # Taking over a history is when the operator deletes one.
    ns.kubectl("delete", "twjob", "old")
    ns.apply(job("new", "true", schedule=schedule, previousNames=["old"]))
    eventually(lambda: [body["spec"]["job"] for body in ns.list("jh")] == ["new"], "the history to move")
    eventually(lambda: [span["outcome"] for span in ns.status("twjob", "new").get("history", [])] == ["Succeeded"])


def test_the_platform_values_pass_a_strict_dry_run(api, tmp_path):
    # The `ns` fixture cleans up after an install, and needs the CRDs for that.
    ns = Workspace(api, tmp_path)
    objects = render(PLATFORM_VALUES, "-n", ns.name)
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects.values())})
    flags = ["--server-side", "--dry-run=server", "--validate=strict", "-o", "name"]
    accepted = ns.kubectl("apply", *flags, "-f", "-", stdin=listing).stdout.splitlines()
    assert len(accepted) == len(objects)
    assert {"networkpolicy.networking.k8s.io/tidewheel", "job.batch/tidewheel-release"} <= set(accepted)


def test_listed_namespaces(api, ns, tmp_path):
    opted_in, other = Workspace(api, tmp_path), Workspace(api, tmp_path)
    helm.install(api, replicas=1, namespaces=[ns.name, opted_in.name], connectionNamespaces=[opted_in.name])
    for workspace in (other, opted_in, ns):
        workspace.apply(job("hello", "sleep 3600", schedule={"daily": {}}), instance("once", "hello"))
    opted_in.reaches("once", "Running")
    ns.reaches("once", "Running")
    assert other.status("twjob", "hello") == {"observedGeneration": -1}
    assert not helm.may(api, helm.ACCOUNT, "list", "pods", other.name)
    secrets = [helm.may(api, helm.ACCOUNT, "list", "secrets", each.name) for each in (opted_in, ns, other)]
    assert secrets == [True, False, False]

    # The rights that the demo does not use: stopping a pod, and replacing a pinned definition.
    [revision] = uids(ns, "revision")
    ns.patch("twjob", "hello", container={"command": ["sleep", "3601"]})
    ns.patch("ji", "once", cancel=True)
    ns.reaches("once", "Canceled")
    eventually(lambda: revision not in uids(ns, "revision"), "the old revision to go")

    assert held(opted_in)
    helm.uninstall(api)
    api.call("DELETE", f"api/v1/namespaces/{opted_in.name}")
    eventually(lambda: api.call("GET", f"api/v1/namespaces/{opted_in.name}").status_code == 404, "the namespace to go")
    assert held(ns) == []


def test_a_namespace_selector_beside_a_second_release(api, ns, tmp_path):
    def label(workspace):
        api.call("PATCH", f"api/v1/namespaces/{workspace.name}", {"metadata": {"labels": {"team": ns.name}}})

    listed, later = Workspace(api, tmp_path), Workspace(api, tmp_path)
    label(ns)
    helm.install(api, replicas=1, namespaceSelector={"matchLabels": {"team": ns.name}})
    for workspace in (ns, listed, later):
        workspace.apply(job("hello", "sleep 3600"), instance("once", "hello"))
    ns.reaches("once", "Running")
    assert later.status("twjob", "hello") == {"observedGeneration": -1}
    label(later)
    later.reaches("once", "Running")

    helm.install(api, release="second", replicas=1, namespaces=[listed.name, ns.name], crds={"install": False})
    try:
        listed.reaches("once", "Running")
        log = ns.kubectl("logs", "-n", helm.HOME, "deployment/second-tidewheel").stdout
        assert f"namespace {ns.name} is served by the operator tidewheel-" in log
    finally:
        helm.helm(api.cluster, "uninstall", "second", "--wait")
    assert (held(ns), held(listed)) == (["batch", "ji", "pod"], [])
    helm.uninstall(api)
    assert (held(ns), held(later)) == ([], [])
