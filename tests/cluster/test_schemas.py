"""The API server and `read` must agree on every manifest. Needs the local cluster: `make cluster-up`."""

import json
import subprocess
import uuid
from pathlib import Path

import pytest

from hack.cluster import Cluster
from tidewheel.api.base import Model
from tidewheel.api.documents import documents, dump_yaml
from tidewheel.api.manifests import read

ROOT = Path(__file__).parents[2]
DRY_RUN = ("create", "--dry-run=server", "--namespace=default", "-o", "json", "-f", "-")


def kubectl(*arguments, text=None):
    command = [Cluster.at().kubectl, "--kubeconfig", Cluster.at().kubeconfig, *arguments]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=120)


def succeed(*arguments, text=None):
    result = kubectl(*arguments, text=text)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module", autouse=True)
def crds():
    succeed("apply", "--server-side", "--force-conflicts", "-f", ROOT / "crds")
    succeed("wait", "--for=condition=Established", "-f", ROOT / "crds")


def manifest(kind, spec, metadata="name: schema-test"):
    return f"apiVersion: tidewheel.dev/v1alpha1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {{{spec}}}\n"


def job(spec="", **more):
    return manifest("Job", f"container: {{image: busybox}}, {spec}", **more)


def schedule(fields, more=""):
    return job(f"schedule: {{{fields}}}, {more}")


def calendar(spec):
    return manifest("SchedulingCalendar", spec)


# A manifest, and words that both refusals hold, or None where both accept it.
CASES = [
    (job(), None),
    (job("timeout: 1h30m, expireAfter: Never, suspend: yes, owner: null, priority: 1.0, sharedWith: ['*']"), None),
    (job(metadata=f"name: {'a' * 63}, labels: {{example.com/team: A_b, empty: ''}}"), None),
    (job() + "status: {observedGeneration: 1}", None),
    (job("nodes: [{name: a}, {name: b, after: [a], template: {anything: [1]}}]"), None),
    (job(metadata=f"name: {'a' * 64}"), "metadata.name"),
    (job(metadata="name: Hello"), "metadata.name"),
    (job(metadata="name: a..b"), "metadata.name"),
    (job(metadata="name: a, labels: {team: a b}"), "metadata.labels"),
    (job(metadata="name: a, lables: {}"), "metadata.lables"),
    (job() + "extra: 1", "extra"),
    (job().partition("spec")[0], "spec"),
    (job("timezone: UTC"), "spec.timezone"),
    (job("timeout: 5 min"), "must be a duration such as 90s"),
    (job('timeout: "5m\\n"'), "must be a duration such as 90s"),
    (job("timeout: 90"), "spec.timeout"),
    (job("concurrency: '2'"), "spec.concurrency"),
    (job("concurrency: 129"), "spec.concurrency"),
    (job("suspend: 'true'"), "spec.suspend"),
    (job("mode: dryrun"), "spec.mode"),
    (job("parameters: {LIMIT: 5}"), "spec.parameters.LIMIT"),
    (job("sharedWith: [Sales]"), "must be '*' or a name"),
    (job("sharedWith: [null]"), "spec.sharedWith[0]"),
    (job("trigger: {kafka: {connection: c, topic: t}}, waitForObjects: [{connection: c, object: 's3://b/k'}]"), None),
    (job("trigger: {}"), "give either kafka or dis"),
    (job("trigger: {dis: {connection: c, stream: s}}, schedule: {daily: {}}"), "give either schedule or trigger"),
    (job("trigger: {dis: {connection: c, stream: s}}, calendar: {name: c}"), "calendar cannot go with trigger"),
    (job("trigger: {dis: {connection: c, stream: s}}, crossCycle: LatestOnly"), "crossCycle cannot go with trigger"),
    (job("waitForObjects: [{connection: c, object: 'oss://b/k'}]"), "spec.waitForObjects[0].object"),
    (job("nodes: []"), "spec.nodes"),
    (job("nodes: [{name: a_b}]"), "must be a name of lower-case letters"),
    (job("nodes: [{name: a, after: [B]}]"), "spec.nodes[0].after[0]"),
    (manifest("Job", "owner: me"), "give container, template or nodes"),
    (schedule("daily: {at: 22:45}, start: 2027-01-01, end: 2027-02-01T10:00"), None),
    (schedule("daily: {}"), None),
    (schedule("daily: {at: '24:00'}"), "must be a time of day"),
    (schedule("daily: {}, start: 1 Jan"), "must be a date such as"),
    (schedule("daily: null"), "give exactly one of"),
    (schedule("daily: {}, cron: '@daily'"), "give exactly one of"),
    (schedule("minutely: {every: 5, from: 9:00, to: 10:00}"), None),
    (schedule("minutely: {every: 5, restart: Hour}"), None),
    (schedule("minutely: {every: 5, from: 10:00, to: 9:00}"), "from must not be later than to"),
    (schedule("minutely: {ranges: [{every: 5, from: 10:00, to: 9:00}]}"), "from must not be later than to"),
    (schedule("minutely: {}"), "give every or ranges"),
    (schedule("minutely: {ranges: [{every: 5}], every: null}"), None),
    (schedule("minutely: {ranges: [{every: 5}], restart: Day}"), "ranges cannot be combined with every, from, to"),
    (schedule("minutely: {every: 5, restart: Never}"), "minutely.restart: Never needs a start"),
    (schedule("hourly: {at: [1:00], every: 1}"), "at cannot be combined with every, from, to"),
    (schedule("hourly: {every: 25}"), "every above 24 needs restart: Never"),
    (schedule("hourly: {every: 25, restart: Never}"), "hourly.restart: Never needs a start"),
    (schedule("hourly: {every: 25, restart: Never}, start: 2027-01-01"), None),
    (schedule("daily: {every: 2}"), "daily.every above 1 needs a start"),
    (schedule("daily: {}, fillOffDays: true"), "fillOffDays is for weekly and monthly"),
    (schedule("weekly: {days: [mon, TUESDAY]}, fillOffDays: true"), None),
    (schedule("weekly: {days: [Tues]}"), "must be a weekday"),
    (schedule("weekly: {every: 2, days: [Mon]}"), "weekly.every above 1 needs a start"),
    (schedule("monthly: {every: 2, days: [1]}"), "monthly.every above 1 needs a start"),
    (schedule("monthly: {}"), "give days or nthWorkdays"),
    (schedule("monthly: {nthWorkdays: [0]}"), "days and nthWorkdays have no 0"),
    (schedule("monthly: {nthWorkdays: [-1]}", "calendar: {name: c}"), None),
    (schedule("monthly: {days: [-1]}", "calendar: {name: c}"), "a weekly or monthly Job must state"),
    (schedule("hourly: {}", "calendar: {name: c, nonWorkdays: NextWorkday}"), "need a daily or longer schedule"),
    (schedule("daily: {}", "dependencies: [{job: b, window: {from: -1mo, until: 0d}}]"), None),
    (schedule("daily: {}", "dependencies: [{job: b, window: {from: -1m, until: 0d}}]"), "must be a number of hours"),
    (
        schedule("daily: {}", "dependencies: [{job: b, rule: Recent, window: {from: -1d, until: 0d}}]"),
        "give either rule or window",
    ),
    (job("dependencies: []"), None),
    (job("dependencies: [{job: b}]"), "dependencies needs schedule"),
    (calendar(""), None),
    (calendar("holidays: [2027-01-01, 2027-02-05..2027-02-12], tags: {close: [2027-03-31]}"), None),
    (calendar("holidays: [1/1/2027]"), "must be a date such as"),
    (calendar("publicHolidays: {country: NO}"), "spec.publicHolidays.country"),
    (calendar("publicHolidays: {}"), "give either country or market"),
    (calendar("publicHolidays: {market: NYSE, subdivision: NY}"), "subdivision needs country"),
    (manifest("TaskGroup", "limit: 0"), None),
    (manifest("TaskGroup", ""), "spec.limit"),
    (manifest("JobInstance", "job: a, planTime: 2027-01-05, parameters: {A: b}, rerunFrom: '*'"), None),
    (manifest("JobInstance", "job: a, image: other"), "spec.image"),
    (manifest("Backfill", "jobs: [a], ranges: [{from: 2026-03-01, to: 2026-03-31 12:00}]"), None),
    (manifest("Backfill", "jobs: [a], ranges: [{from: 2026-03-01}]"), "spec.ranges[0].to"),
]


def problems(text, folder):
    (folder / "case.yaml").write_text(text, encoding="utf-8")
    return "\n".join(problem.message for problem in read([str(folder / "case.yaml")]).problems)


@pytest.mark.parametrize(
    ("text", "words"), CASES, ids=[f"{n}-{words or 'valid'}" for n, (_, words) in enumerate(CASES)]
)
def test_the_server_and_read_agree(text, words, tmp_path):
    server, ours = kubectl(*DRY_RUN, text=text), problems(text, tmp_path)
    if words is None:
        assert (server.returncode, server.stderr, ours) == (0, "", "")
    else:
        assert words in server.stderr
        assert words in ours


def test_the_cases_break_every_check():
    def models(base):
        return [each for model in base.__subclasses__() for each in (model, *models(model))]

    messages = {check.message for model in models(Model) for check in model.checks if check.holds}
    refusals = [words for _, words in CASES if words and " " in words]
    assert messages
    assert {message for message in messages if not any(words in message for words in refusals)} == set()


SCALARS = [
    *(
        "22:45",
        "1:30:00",
        "2027-01-01",
        "2027-01-01T02:00:00Z",
        "2027-01-01 02:00:00",
        "y",
        "N",
        "yes",
        "oN",
        "Off",
        "tRue",
    ),
    *(
        "010",
        "08",
        "0o17",
        "0x1F",
        "0X1f",
        "-0b11",
        "1_000",
        "1_",
        "_1",
        "+1",
        "-0",
        "1e3",
        "1E-2",
        "1.",
        ".5",
        "1.50",
        "1.2.3",
    ),
    *(
        "1e999",
        "9223372036854775807",
        "=",
        "<<",
        "+",
        ".",
        "nULL",
        "销售",
        "a#b",
        "'yes'",
        "!!str 1",
        "!!int '1'",
        "! 1",
    ),
]
STRUCTURES = """
    keys: {1: a, on: b, 0x10: c, 1.5: d, 2027-01-01: e}
    base: &base {a: 1, b: 1}
    other: &other {b: 2, c: 2}
    after: {<<: *base, a: 3}
    before: {a: 3, <<: *base}
    several: {<<: [*base, *other]}
    kept: |+
      a

    folded: >-
      a
      b
"""


def as_kubectl_reads(text):
    return json.loads(succeed(*DRY_RUN, text=text))["spec"]["container"]


def test_yaml_is_read_as_kubectl_reads_it():
    scalars = "".join(f"    value{n}: {scalar}\n" for n, scalar in enumerate(SCALARS))
    text = f"{job().partition('spec')[0]}spec:\n  container:\n{scalars}{STRUCTURES}"
    (document,) = documents(text)
    ours = document.value["spec"]["container"]
    assert json.dumps(ours, sort_keys=True, indent=0) == json.dumps(as_kubectl_reads(text), sort_keys=True, indent=0)


def test_kubectl_reads_back_what_is_dumped():
    texts = [*SCALARS, "", "~", ".inf", "a\n---\nb\n", " a\n b ", "\x1b[0m", "😀", "word " * 100]
    container = {"texts": texts, "keys": dict.fromkeys(texts, 1), "others": [1, 1.5, 1e-07, True, [], {}]}
    (document,) = documents(job())
    assert as_kubectl_reads(dump_yaml([document.value | {"spec": {"container": container}}])) == container


@pytest.fixture
def namespace():
    name = f"schemas-{uuid.uuid4().hex[:8]}"
    succeed("create", "namespace", name)
    yield name
    succeed("delete", "namespace", name, "--wait=false")


RUNNING, FAILED = {"phase": "Running", "run": 2}, {"phase": "Failed", "run": 2}
INSTANCE = manifest("JobInstance", "job: a, run: 2")
BACKFILL = manifest("Backfill", "jobs: [a], ranges: [{from: 2026-03-01, to: 2026-03-31}]")


@pytest.mark.parametrize(
    ("text", "status", "patch", "words"),
    [
        (INSTANCE, RUNNING, {"cancel": True}, None),
        (INSTANCE, RUNNING, {"job": "b"}, "job never changes"),
        (INSTANCE, RUNNING, {"planTime": "2027-01-05"}, "planTime never changes"),
        (INSTANCE, RUNNING, {"rerun": True}, "only a finished or Paused instance"),
        (INSTANCE, RUNNING, {"run": 3}, "only a finished or Paused instance"),
        (INSTANCE, FAILED | {"run": 1}, {"rerun": True}, "only a finished or Paused instance"),
        (INSTANCE, FAILED, {"rerun": True}, None),
        (INSTANCE, FAILED, {"run": 3}, None),
        (INSTANCE, FAILED, {"run": 1}, None),
        (INSTANCE, RUNNING, {"run": 1}, None),
        (INSTANCE, RUNNING | {"run": 3}, {"run": 3}, None),
        (INSTANCE, FAILED | {"run": 3}, {"rerun": True}, None),
        (INSTANCE, {"phase": "Scheduled"}, {"run": 1}, "only a finished or Paused instance"),
        (BACKFILL, {"phase": "Pending"}, {"jobs": ["b"]}, None),
        (BACKFILL, {"total": 31}, {"suspend": True}, None),
        (BACKFILL, {"total": 31}, {"downstream": True}, "fixed once a Backfill has begun"),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_edits(namespace, text, status, patch, words):
    name = succeed("create", "-n", namespace, "-o", "name", "-f", "-", text=text).strip()
    command = ("patch", "-n", namespace, name, "--type=merge", "-p")
    succeed(*command, json.dumps({"status": status}), "--subresource=status")
    result = kubectl(*command, json.dumps({"spec": patch}), "--dry-run=server")
    assert words in result.stderr if words else result.returncode == 0, result.stderr


def test_a_new_instance_is_scheduled_and_cannot_ask_for_a_rerun():
    created = json.loads(succeed(*DRY_RUN, text=manifest("JobInstance", "job: a")))
    assert (created["spec"]["run"], created["status"]["phase"]) == (1, "Scheduled")
    assert "only a finished" in kubectl(*DRY_RUN, text=manifest("JobInstance", "job: a, rerun: true")).stderr
