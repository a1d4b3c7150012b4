import pytest

from tests.unit.cli.running import tidewheel

POD = {"containers": [{"name": "work", "image": "busybox", "args": ["{{ x }}", "08"]}], "serviceAccountName": "etl"}


def cronjob(batch=None, pod=None, **spec):
    template = {"spec": {**POD, "restartPolicy": "Never", **(pod or {})}}
    spec = {"schedule": "30 4 * * 1-5", "timeZone": "Asia/Shanghai", **spec}
    spec.setdefault("jobTemplate", {})["spec"] = {"backoffLimit": 0, "template": template, **(batch or {})}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec}


def convert(manifests, *words):
    return tidewheel("convert", "-f", "-", *words, stdin=manifests)


def test_an_exported_cronjob_keeps_its_work_and_times():
    exported = cronjob({"parallelism": 1}) | {"status": {"lastScheduleTime": "2027-01-01T00:00:00Z"}}
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "{}", "note": "kept"}
    exported["metadata"] |= {"namespace": "etl", "uid": "1", "labels": {"a": "b"}, "annotations": annotations}

    done = convert([{"apiVersion": "v1", "kind": "List", "items": [exported]}], "-n", "other")

    [converted] = done.manifests
    assert done.err == ""
    assert converted["metadata"] == {
        "name": "nightly",
        "namespace": "etl",
        "labels": {"a": "b"},
        "annotations": {"note": "kept"},
    }
    assert converted["spec"] == {
        "timeZone": "Asia/Shanghai",
        "schedule": {"cron": "30 4 * * 1-5", "catchUp": "Latest"},
        "concurrency": 128,
        "retention": {"succeeded": 3, "failed": 1},
        "template": {"spec": POD},
    }
    words = ("plan", "nightly", "-f", "-", "--from", "2027-01-08", "--to", "2027-01-11", "-o", "json")
    assert [row["planTime"] for row in tidewheel(*words, stdin=done.out).json] == [
        "2027-01-08T04:30:00+08:00",
        "2027-01-11T04:30:00+08:00",
    ]


@pytest.mark.parametrize(
    ("body", "fields", "note"),
    [
        (cronjob(concurrencyPolicy="Forbid"), {"crossCycle": "LatestOnly", "concurrency": None}, ""),
        (cronjob(concurrencyPolicy="Replace"), {"crossCycle": "LatestOnly"}, "Replace is not carried over"),
        (cronjob(startingDeadlineSeconds=5400), {"expireAfter": "1h30m"}, ""),
        (cronjob(startingDeadlineSeconds=0), {"expireAfter": "10s"}, "raised to 10"),
        (cronjob(suspend=True), {"suspend": True}, "on resuming"),
        (
            cronjob(successfulJobsHistoryLimit=0, failedJobsHistoryLimit=5),
            {"retention": {"succeeded": 0, "failed": 5}},
            "",
        ),
        (cronjob(timeZone=None), {"timeZone": "UTC"}, "give --time-zone"),
        (cronjob(timeZone=None, schedule="CRON_TZ=Asia/Tokyo @daily"), {"timeZone": "Asia/Tokyo"}, ""),
        (cronjob(timeZone="Europe/Berlin", schedule="30 2 * * *"), {}, "daylight saving"),
        (cronjob(timeZone="Europe/Berlin", schedule="30 3 * * *"), {}, ""),
        (cronjob({"backoffLimit": None}), {"retry": {"limit": 6, "interval": "10s"}}, "doubles the pause"),
        (cronjob({"backoffLimit": 500}), {"retry": {"limit": 100, "interval": "10s"}}, "lowered to the limit"),
        (cronjob({"backoffLimit": 1}, {"restartPolicy": "OnFailure"}), {"template": {"spec": POD}}, "a new pod"),
        (cronjob({"activeDeadlineSeconds": 90}), {"runTimeout": "1m30s", "timeout": None}, ""),
        (cronjob({"parallelism": 4}), {}, "parallelism is not carried over: an attempt is one pod"),
        (cronjob({"ttlSecondsAfterFinished": 0}), {}, "ttlSecondsAfterFinished is not carried over"),
        (cronjob(somethingNew=1), {}, "somethingNew is not carried over"),
        (
            cronjob(jobTemplate={"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q", "a": "b"}}}),
            {"template": {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q"}}, "spec": POD}},
            "jobTemplate.metadata is not carried over: a\n",
        ),
    ],
)
def test_each_setting_is_kept_or_named(body, fields, note):
    done = convert([body])
    assert {name: done.manifests[0]["spec"].get(name) for name in fields} == fields
    assert note in done.err if note else done.err == ""


@pytest.mark.parametrize(("every", "name", "count"), [("1h30m", "minutely", 90), ("48h", "hourly", 48)])
def test_an_interval_is_counted_from_the_creation(every, name, count):
    body = cronjob(schedule=f"@every {every}")
    body["metadata"]["creationTimestamp"] = "2026-05-01T10:07:00Z"
    assert convert([body]).manifests[0]["spec"]["schedule"] == {
        "start": "2026-05-01T10:07:00Z",
        name: {"every": count, "restart": "Never"},
        "catchUp": "Latest",
    }


def test_options_fill_in_what_is_not_set():
    [converted] = convert([cronjob(timeZone=None)], "--time-zone", "Asia/Tokyo", "-n", "etl", "-o", "json").json[
        "items"
    ]
    assert (converted["spec"]["timeZone"], converted["metadata"]["namespace"]) == ("Asia/Tokyo", "etl")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (cronjob(schedule="61 * * * *"), "not a valid minute"),
        (cronjob(schedule="@every 30s"), "has no equivalent"),
        (cronjob(schedule=None), "spec.schedule: is required"),
        (cronjob(timeZone="Mars"), "not an IANA time zone"),
        (cronjob(concurrencyPolicy="forbid"), "spec.concurrencyPolicy: must be"),
        (cronjob(pod={"volume": []}), "did you mean volumes?"),
        (cronjob() | {"metadata": {"name": "x", "label": {}}}, "metadata.label: unknown field"),
        (cronjob() | {"metadata": 1}, "metadata.name: is required"),
    ],
)
def test_a_bad_cronjob_does_not_stop_the_others(body, message):
    done = convert([body, cronjob()])
    assert (done.status, done.out.count("kind: Job"), message in done.err) == (1, 1, True), done.err


def test_other_objects():
    other = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}}
    assert "1 object of other kinds left out: v1 ConfigMap" in convert([other, cronjob()]).err
    done = convert([other])
    assert (done.status, "error: the files hold no batch/v1 CronJob" in done.err) == (1, True)
