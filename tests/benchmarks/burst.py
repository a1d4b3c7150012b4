"""A thousand Jobs due in the same minute: Tidewheel, CronJob, and a client that only creates batch Jobs."""

import asyncio
import time
from statistics import median

from tests.benchmarks.lab import IDLE_POD, NO_LIMIT, Figure, batch_job, minute_after, named, sleep_until, until
from tidewheel.controller.writer import TokenBucket
from tidewheel.ports.requests import BATCH_JOBS, JOBS, PODS, Resource

CRON_JOBS = Resource("batch/v1", "cronjobs", "CronJob")
COUNT = 1000
FAST_CONTROLLERS = (
    "--kube-api-qps=100000",
    "--kube-api-burst=100000",
    "--concurrent-job-syncs=32",
    "--concurrent-cron-job-syncs=32",
)


def cron(instants):
    return f"{','.join(str(instant // 60 % 60) for instant in instants)} * * * *"


async def apply_cron_jobs(lab, namespace, instants):
    spec = {
        "schedule": cron(instants),
        "timeZone": "UTC",
        "jobTemplate": {"spec": {"backoffLimit": 0, "template": IDLE_POD}},
    }
    await lab.create_all(CRON_JOBS, (named(namespace, f"job-{n}", spec=spec) for n in range(COUNT)))


async def apply_jobs(lab, namespace, instants):
    spec = {"schedule": {"cron": cron(instants)}, "template": IDLE_POD, "concurrency": len(instants)}
    await lab.create_all(JOBS, (named(namespace, f"job-{n}", spec=spec) for n in range(COUNT)))


async def floor(lab, namespace, stem, bucket):
    async def create(n):
        while wait := bucket.wait():
            await asyncio.sleep(wait)
        bucket.spend()
        await lab.create(BATCH_JOBS, batch_job(namespace, f"{stem}-{n}", IDLE_POD))

    await lab.each(range(COUNT), create)


async def timed(lab, namespace, due, work=None):
    """Seconds from the due time to the last batch Job, and to the last pod."""
    assert time.time() < due, "the set-up took too long"
    await sleep_until(due - 0.5)
    audit = lab.audit()
    await sleep_until(due)
    if work:
        await work
    await sleep_until(due + 12)  # reading the log takes processor time too
    await until(lambda: len(audit.creations(PODS, namespace)) >= COUNT, every=2)
    return tuple(audit.creations(resource, namespace)[COUNT - 1] - due for resource in (BATCH_JOBS, PODS))


def rows(title, results):
    return [
        Figure(f"{title}: {who}, last {what}", times[index], "s")
        for who, times in results.items()
        for index, what in enumerate(("batch Job", "pod"))
    ]


async def limited(lab):
    """Every client at 20 requests a second with a burst of 30, which is the controller manager's default."""
    ours, theirs, bare = [await lab.namespace(stem) for stem in ("tidewheel", "cronjob", "floor")]
    first = minute_after(10)
    await apply_cron_jobs(lab, theirs, [first])
    measuring = asyncio.create_task(timed(lab, theirs, first))
    # Set up meanwhile: at this rate, nothing waits for the processor.
    await apply_jobs(lab, ours, [first + 180])
    async with lab.operator([ours], *NO_LIMIT) as operator:
        await operator.quiet()
    results = {"CronJob": await measuring}
    async with lab.operator([ours], "--qps", "20", "--burst", "30"):
        results["Tidewheel"] = await timed(lab, ours, first + 180)
    await lab.controller_manager()  # or the floor's pods would wait behind what the last burst left queued
    due = time.time() + 5
    results["floor"] = await timed(lab, bare, due, floor(lab, bare, "job", TokenBucket(20, 30)))
    title = "burst at 20 requests/s"
    cron_job, tidewheel, least = (results[who][0] for who in ("CronJob", "Tidewheel", "floor"))
    return [
        *rows(title, results),
        Figure(f"{title}: last batch Job, CronJob over Tidewheel", cron_job / tidewheel, "x", 2.3, higher=True),
        Figure(f"{title}: last batch Job, Tidewheel over floor", tidewheel / least, "x", 1.05),
    ]


async def unlimited(lab, rounds=3):
    """No rate limits and 32 workers. The contenders take turns; each figure is the median of its rounds."""
    await lab.controller_manager(*FAST_CONTROLLERS)
    ours, theirs, bare = [await lab.namespace(stem) for stem in ("tidewheel", "cronjob", "floor")]
    first = minute_after(25)
    minutes = [first + 120 * n for n in range(rounds)]
    await apply_cron_jobs(lab, theirs, [minute + 60 for minute in minutes])
    await apply_jobs(lab, ours, minutes)
    runs = {"CronJob": [], "Tidewheel": [], "floor": []}
    async with lab.operator([ours], *NO_LIMIT):
        for minute in minutes:
            runs["Tidewheel"].append(await timed(lab, ours, minute))
            runs["CronJob"].append(await timed(lab, theirs, minute + 60))
            bucket = TokenBucket(100_000, 100_000)
            runs["floor"].append(await timed(lab, bare, minute + 90, floor(lab, bare, f"job-{minute}", bucket)))
    results = {who: tuple(map(median, zip(*times, strict=True))) for who, times in runs.items()}
    title = "burst with no limits"
    job_ratio, pod_ratio = (slow / fast for slow, fast in zip(results["CronJob"], results["Tidewheel"], strict=True))
    return [
        *rows(title, results),
        Figure(f"{title}: last batch Job, CronJob over Tidewheel", job_ratio, "x", 2, higher=True),
        Figure(f"{title}: last pod, CronJob over Tidewheel", pod_ratio, "x", 1.3, higher=True),
    ]
