"""Ten times the load must cost at most twelve times the time and memory. Each case sets its load up and returns the
part to time."""

import time
from datetime import UTC, datetime, timedelta

from tests.benchmarks.burst import FAST_CONTROLLERS
from tests.benchmarks.lab import IDLE_POD, NO_LIMIT, Figure, finish_pods, named
from tidewheel.api import labels
from tidewheel.api.values import format_time
from tidewheel.periods.history import unpack_spans
from tidewheel.ports.requests import BACKFILLS, HISTORIES, INSTANCES, JOBS, TASK_GROUPS

# Pruning begins after a minute, which only the larger size would reach.
KEPT = {"template": IDLE_POD, "retention": {"succeeded": 10_000, "failed": 10_000}}
DRY = {**KEPT, "mode": "DryRun"}


async def all_succeed(lab, namespace, operator, count, begin):
    """Until the operator's last write, so that what it puts off is counted too."""
    before = len(await lab.list(INSTANCES, namespace, fieldSelector="status.phase=Succeeded"))
    audit, started = lab.audit(), time.time()
    await begin()
    await operator.quiet(3)
    seconds = max(call.answered for call in audit.of_operator(namespace)) - started
    assert len(await lab.list(INSTANCES, namespace, fieldSelector="status.phase=Succeeded")) == before + count
    return seconds


def backfill(namespace, jobs, first, last, **more):
    return named(namespace, "load", spec={"jobs": jobs, "ranges": [{"from": first, "to": last}], **more})


async def waiting_instances(lab, namespace, operator, size):
    now = datetime.now(UTC)
    schedule = {"daily": {"at": f"{now + timedelta(hours=12):%H:%M}"}}
    await lab.create(JOBS, named(namespace, "source", spec={"schedule": schedule, "template": IDLE_POD}))
    spec = {**DRY, "schedule": schedule, "dependencies": [{"job": "source"}]}
    await lab.create_all(JOBS, (named(namespace, f"job-{n}", spec=spec) for n in range(size)))
    await operator.quiet(1)
    day = now - timedelta(days=2)
    await lab.create(BACKFILLS, backfill(namespace, ["source"], f"{day:%Y-%m-%d}", f"{day:%Y-%m-%d}", downstream=True))
    await lab.planned(namespace, "load")
    await operator.quiet()
    source = namespace, f"source-{day:%Y%m%d}-{schedule['daily']['at'].replace(':', '')}"
    return await all_succeed(
        lab, namespace, operator, size + 1, lambda: lab.patch(INSTANCES, source, forceSuccess=True)
    )


async def task_group_queue(lab, namespace, operator, size):
    await lab.create(TASK_GROUPS, named(namespace, "group", spec={"limit": 0}))
    spec = {**KEPT, "taskGroup": "group", "concurrency": 128}
    await lab.create_all(JOBS, (named(namespace, f"job-{n}", spec=spec) for n in range(20)))
    await lab.create_all(INSTANCES, (named(namespace, f"run-{n}", spec={"job": f"job-{n % 20}"}) for n in range(size)))
    await operator.quiet()
    kubelet = await finish_pods(lab, namespace)
    seconds = await all_succeed(
        lab, namespace, operator, size, lambda: lab.patch(TASK_GROUPS, (namespace, "group"), limit=5)
    )
    kubelet.cancel()
    return seconds


async def backfill_periods(lab, namespace, operator, size):
    await lab.create(
        JOBS, named(namespace, "job", spec={**DRY, "schedule": {"minutely": {"every": 1}, "end": "2026-12-31"}})
    )
    await operator.quiet()
    first = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
    body = backfill(namespace, ["job"], format_time(first), format_time(first + 60 * (size - 1)), concurrency=5)
    await lab.create(BACKFILLS, {**body, "spec": {**body["spec"], "suspend": True}})
    await lab.planned(namespace, "load")
    await operator.quiet()
    return await all_succeed(
        lab, namespace, operator, size, lambda: lab.patch(BACKFILLS, (namespace, "load"), suspend=False)
    )


async def history_spans(lab, namespace, operator, size):
    """Every other period of a history fails; then 200 periods of a dependant each look at all of it."""
    hourly = {"hourly": {}, "start": "2026-01-01", "end": "2026-12-31"}
    await lab.create(JOBS, named(namespace, "source", spec={**DRY, "schedule": hourly, "mode": "Normal", "rules": [
        {"name": "odd", "when": "planTime | hour is odd", "mode": "Skip"},
        {"name": "even", "when": "true", "mode": "DryRun"},
    ]}))  # fmt: skip
    dependency = {"job": "source", "window": {"from": "-12mo", "until": "0d"}, "onFailure": "Continue"}
    await lab.create(JOBS, named(namespace, "job", spec={**DRY, "schedule": hourly, "dependencies": [dependency]}))
    first = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    past = backfill(namespace, ["source"], format_time(first), format_time(first + 3600 * (size - 1)), concurrency=64)
    await lab.create(BACKFILLS, {**past, "metadata": {**past["metadata"], "name": "past"}})
    await lab.planned(namespace, "past")
    await operator.quiet()
    stored = await lab.list(HISTORIES, namespace, labelSelector=f"{labels.JOB}=source")
    assert sum(1 for body in stored for _ in unpack_spans(body["spec"].get("periods", ""), {}.get)) == size
    body = backfill(namespace, ["job"], "2026-06-01T00:00", "2026-06-09T07:00", concurrency=5, suspend=True)
    await lab.create(BACKFILLS, body)
    await lab.planned(namespace, "load")
    await operator.quiet()
    return await all_succeed(
        lab, namespace, operator, 200, lambda: lab.patch(BACKFILLS, (namespace, "load"), suspend=False)
    )


async def growth(lab):
    await lab.controller_manager(*FAST_CONTROLLERS)
    figures = []
    for case, size in (
        (waiting_instances, 200),
        (task_group_queue, 100),
        (backfill_periods, 300),
        (history_spans, 190),
    ):
        measured = []
        for count in (size, size * 10):
            namespace = await lab.namespace("growth")
            async with lab.operator([namespace], *NO_LIMIT) as operator:
                measured.append((await case(lab, namespace, operator, count), operator.megabytes("VmHWM")))
        (few, small), (many, large) = measured
        title = f"growth: {size:,} to {size * 10:,} {case.__name__.replace('_', ' ')}"
        figures += [
            Figure(f"{title}, time of the larger", many, "s"),
            Figure(f"{title}, time", many / few, "x", 12),
            Figure(f"{title}, memory", large / small, "x", 12),
        ]
    return figures
