"""Chains of real pods: the time from one pod's end, or from a confirming patch, to the next pod's creation."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

from tests.benchmarks.lab import REAL_POD, Figure, batch_job, named, until
from tidewheel.ports.requests import BACKFILLS, BATCH_JOBS, INSTANCES, JOBS, PODS, TASK_GROUPS

LENGTH = 12


class Chain:
    """When each new pod of a namespace was seen to be created, and to end."""

    def __init__(self, on_end=None):
        self.created, self.ended, self.on_end = {}, {}, on_end

    def see(self, now, event):
        name, phase = event["object"]["metadata"]["name"], event["object"]["status"]["phase"]
        if event["type"] == "ADDED" and phase == "Pending":
            self.created[name] = now
        elif phase == "Succeeded" and name in self.created and name not in self.ended:
            self.ended[name] = now
            if self.on_end:
                self.on_end()

    async def run(self, lab, namespace, begin):
        """The median hand-off and the median time of a step."""
        watch = await lab.watch(PODS, namespace, self.see)
        await begin()
        await until(lambda: len(self.ended) >= LENGTH, every=1)
        watch.cancel()
        created, ended = sorted(self.created.values()), sorted(self.ended.values())
        gaps = [following - end for end, following in zip(ended, created[1:], strict=False)]
        assert min(gaps) > 0, "the pods overlapped"
        return median(gaps), median(later - earlier for earlier, later in pairwise(ended))


async def floor(lab, namespace):
    tasks = []

    def next_one():
        if len(tasks) < LENGTH:
            tasks.append(
                asyncio.create_task(lab.create(BATCH_JOBS, batch_job(namespace, f"floor-{len(tasks)}", REAL_POD)))
            )
            return tasks[-1]
        return None

    return await Chain(next_one).run(lab, namespace, next_one)


async def between_nodes(lab, namespace):
    nodes = [{"name": f"step-{n}", "after": [f"step-{n - 1}"] if n else []} for n in range(LENGTH)]
    await lab.create(JOBS, named(namespace, "nodes", spec={"template": REAL_POD, "nodes": nodes}))
    return await Chain().run(
        lab, namespace, lambda: lab.create(INSTANCES, named(namespace, "nodes", spec={"job": "nodes"}))
    )


async def between_jobs(lab, namespace):
    now = datetime.now(UTC)
    schedule = {"daily": {"at": f"{now + timedelta(hours=12):%H:%M}"}}
    for n in range(LENGTH):
        dependencies = [{"job": f"link-{n - 1}"}] if n else []
        spec = {"template": REAL_POD, "schedule": schedule, "dependencies": dependencies}
        await lab.create(JOBS, named(namespace, f"link-{n}", spec=spec))
    day = f"{now - timedelta(days=2):%Y-%m-%d}"
    spec = {"jobs": [f"link-{n}" for n in range(LENGTH)], "ranges": [{"from": day, "to": day}]}
    return await Chain().run(lab, namespace, lambda: lab.create(BACKFILLS, named(namespace, "links", spec=spec)))


async def in_a_task_group(lab, namespace):
    await lab.create(TASK_GROUPS, named(namespace, "one", spec={"limit": 0}))
    for n in range(LENGTH):
        await lab.create(JOBS, named(namespace, f"member-{n}", spec={"template": REAL_POD, "taskGroup": "one"}))
        await lab.create(INSTANCES, named(namespace, f"member-{n}", spec={"job": f"member-{n}"}))
    await asyncio.sleep(2)
    return await Chain().run(lab, namespace, lambda: lab.patch(TASK_GROUPS, (namespace, "one"), limit=1))


async def after_confirming(lab, namespace):
    await lab.create(JOBS, named(namespace, "gated", spec={"template": REAL_POD, "requireConfirmation": True}))
    names = [f"gated-{n}" for n in range(LENGTH)]
    await lab.create_all(INSTANCES, (named(namespace, name, spec={"job": "gated"}) for name in names))
    await asyncio.sleep(2)
    patched, tasks = [], []

    async def confirm(name):
        await lab.patch(INSTANCES, (namespace, name), confirmed=True)
        patched.append(time.time())

    def next_one():
        tasks.extend(asyncio.create_task(confirm(name)) for name in names[len(tasks) : len(tasks) + 1])
        return tasks[-1]

    chain = Chain(next_one)
    _, step = await chain.run(lab, namespace, next_one)
    return median(created - patch for patch, created in zip(patched, sorted(chain.created.values()), strict=True)), step


async def handoff(lab):
    namespace = await lab.namespace("chain")
    least, least_step = await floor(lab, namespace)
    figures = [Figure("hand-off: floor", least * 1000, "ms"), Figure("step: floor", least_step, "s")]
    async with lab.operator([namespace]):
        for chain in (between_nodes, between_jobs, in_a_task_group, after_confirming):
            gap, step = await chain(lab, namespace)
            how = chain.__name__.replace("_", " ").replace("jobs", "Jobs")
            figures += [
                Figure(f"hand-off: {how}", gap * 1000, "ms"),
                Figure(f"hand-off: {how}, over floor", gap / least, "x", 5),
                Figure(f"step: {how}, over floor", step / least_step, "x", 1.05),
            ]
    return figures
