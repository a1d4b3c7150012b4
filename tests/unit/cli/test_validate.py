import json

import pytest

from tests.unit.cli.running import job, manifest, tidewheel
from tidewheel.api.documents import dump_yaml

JANUARY = [{"from": "2026-01-01", "to": "2026-01-31"}]
IMAGE = {"image": "busybox"}


def validate(manifests, *words):
    return tidewheel("validate", "-f", "-", *words, stdin=manifests)


def backfill(**spec):
    return manifest("Backfill", "again", **{"jobs": ["a"], "ranges": JANUARY, **spec})


def instance(**spec):
    return manifest("JobInstance", "once", job="a", **spec)


def test_valid_manifests_of_every_kind():
    container = {
        **IMAGE,
        "resources": {"limits": {"cpu": 1, "memory": "1Gi"}, "requests": {"cpu": 0.5}},
        "readinessProbe": {"httpGet": {"port": 80}},
    }
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"volumes": [{"name": "v", "emptyDir": {"sizeLimit": 9}}]}}
    done = validate(
        [
            job("a", container=container, template=template, taskGroup="g", calendar={"name": "c"}),
            job("b", "a", parameters={"DAY": "{{ dataDate }}"}),
            manifest("TaskGroup", "g", limit=1),
            manifest("SchedulingCalendar", "c"),
            backfill(downstream=True, parameters={"DAY": "x"}),
            instance(planTime="2027-01-05", skipNodes=["main"]),
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}},
        ]
    )
    assert done == (0, "6 objects valid (1 object of other API groups passed over)\n", "")


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([job("a", concurrency=0)], "spec.concurrency: must be at least 1"),
        ([job("a", timeZone="Asia/Shangai")], "did you mean Asia/Shanghai?"),
        ([job("a", schedule={"cron": "@every 1h"})], "@every is not supported"),
        ([job("a", parameters={"X": "{{ dataDat }}"})], "dataDate"),
        ([job("a", "b"), job("b", "b")], "cannot depend on itself"),
        ([job("a", "b"), job("b", schedule=None)], "has no valid schedule"),
        ([job("a", {"job": "b", "namespace": "raw"}), job("b", namespace="raw")], "sharedWith must list default"),
        ([job("a", "order"), job("orders")], "Job default/order is not among the files; did you mean orders?"),
        ([job("a", calendar={"name": "c"})], "SchedulingCalendar default/c is not among the files"),
        ([job("a", nodes=[{"name": "n", "taskGroup": "g"}])], "TaskGroup default/g is not among the files"),
        ([job("a", container={"imagee": "x"})], "container.imagee: unknown field; did you mean image?"),
        ([job("a", container={**IMAGE, "command": "ls"})], "container.command: must be a list"),
        ([job("a", container={**IMAGE, "env": [{"name": "N", "value": 1}]})], "env[0].value: must be text; put it in"),
        ([job("a", container={**IMAGE, "resources": {"limit": {}}})], "resources.limit: unknown field"),
        ([job("a", template={"spec": {"nodeSelector": {"gpu": True}}})], "nodeSelector[gpu]: must be text"),
        ([job("a", nodes=[{"name": "n", "template": {"containers": []}}])], "nodes[n].template.containers: unknown"),
        ([manifest("SchedulingCalendar", "c", holidays=["2027-02-30"])], "holidays[0]"),
        ([backfill()], "jobs: Job default/a is not among the files"),
        ([job("a", schedule=None), backfill()], "has no schedule"),
        ([job("a"), backfill(ranges=[{"from": "2026-02-01", "to": "2026-01-01"}])], "ranges[0]: from is after to"),
        ([job("a"), backfill(parameters={"X": "1"})], "none of its Jobs declares X"),
        (
            [
                job("a", schedule={"minutely": {"every": 1}}),
                backfill(ranges=[{"from": "2020-01-01", "to": "2024-01-01"}]),
            ],
            "over 1,000,000 periods",
        ),
        ([instance()], "job: Job default/a is not among the files"),
        ([job("a"), instance(parameters={"X": "1"})], "does not declare X"),
        ([job("a"), instance(skipNodes=["x"])], "has no node x"),
        ([job("a"), instance(planTime="2027-02-30")], "planTime: '2027-02-30' is not a valid time"),
        ([job("a"), instance(rerun=True)], "raise spec.run"),
        # Only the broken object is blamed, not those that name it.
        ([job("a", "b"), job("b", concurrency=0)], "Job default/b: spec.concurrency"),
        ([job("a", "b"), job("b", timeZone="Mars")], "Job default/b: timeZone"),
    ],
)
def test_one_problem(manifests, message):
    done = validate(manifests)
    assert (done.status, done.out) == (1, "")
    assert message in done.err
    assert done.err.endswith("1 problem\n")


def test_several_folders(tmp_path):
    for folder, body in (("sales", job("a", "b")), ("raw", job("b"))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "job.yaml").write_text(dump_yaml([body]))
    alone = tidewheel("validate", "-f", tmp_path / "sales")
    assert f"{tmp_path}/sales/job.yaml:1: Job default/a" in alone.err
    assert "another -f, or pass --allow-missing" in alone.err
    assert tidewheel("validate", "-f", tmp_path / "sales", "--allow-missing").status == 0
    assert tidewheel("validate", "-f", tmp_path / "sales", "-f", tmp_path / "raw").status == 0


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([job("a", "elsewhere", "a", calendar={"name": "elsewhere"})], "cannot depend on itself"),
        ([backfill(ranges=[{"from": "2026-02-30", "to": "2026-03-01"}])], "ranges[0]"),
    ],
)
def test_what_is_missing_hides_nothing(manifests, message):
    assert message in validate(manifests, "--allow-missing").err


def test_the_namespace_is_that_of_objects_without_one():
    manifests = [job("a", "b"), job("b", namespace="sales")]
    assert (validate(manifests).status, validate(manifests, "-n", "sales").status) == (1, 0)


def test_a_remark_is_no_problem():
    done = validate([job("a", "b"), job("b", schedule={"hourly": {}})])
    assert done.status == 0
    assert "note: <stdin>:1: Job default/a: the 02:00 period waits for b at 23:00" in done.err


def test_json():
    done = validate([job("a", "b")], "-o", "json")
    report = json.loads(done.out)
    assert (done.status, report["valid"], report["problems"][0]["subject"]) == (1, False, "Job default/a")


def test_files_are_required():
    assert tidewheel("validate").status == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("\n", "\r", "LF or CRLF"), ("  name", "\tname", "not tabs"), ("kind: ", "kind:\xa0", "no-break")],
)
def test_characters_that_do_not_show_are_named(old, new, message):
    done = validate(dump_yaml([job("a"), job("b")]).replace(old, new))
    assert (done.status, message in done.err) == (1, True), done.err


def test_a_job_history_in_a_file_is_remarked_on_and_gives_the_job_no_past():
    files = [job("a"), manifest("JobHistory", "a-history", job="a", periods="not read")]
    done = validate(files)
    assert done.status == 0 and "JobHistory default/a-history: only the operator writes these" in done.err
    day = "--from", "2027-01-05", "--to", "2027-01-05", "-o", "json"
    for verb in (("plan", "a"), ("simulate",)):
        with_history, without = (tidewheel(*verb, "-f", "-", *day, stdin=each).json for each in (files, files[:1]))
        assert with_history == without


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"logURL": "https://logs/{{ startAt }}"}, "did you mean 'startedAt'?"),
        ({"logURL": "https://logs/{{ parameters.A }}"}, "logURL: `parameters.A`: unknown name 'parameters'"),
        ({"logURL": "https://logs/{{ run"}, "}} is missing"),
        ({"logURL": "https://logs/{{ run }}", "parameters": {"A": "{{ run }}"}}, "unknown name 'run'"),
    ],
)
def test_a_log_url_has_names_of_its_own(spec, message):
    done = validate([job("a", **spec)])
    assert done.status == 1 and message in done.err


def test_run_timeout_is_a_duration_of_the_whole_job():
    assert validate([job("a", runTimeout="90m")]) == (0, "1 object valid\n", "")
    for wrong in ({"runTimeout": "soon"}, {"nodes": [{"name": "first", "runTimeout": "1h"}]}):
        code, out, err = validate([job("a", **wrong)])
        assert code == 1 and "runTimeout" in out + err
