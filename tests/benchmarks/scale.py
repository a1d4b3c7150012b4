"""10,000 Jobs and 50,000 instances under one operator, and a tenth of that for comparison."""

import asyncio
import time

from tests.benchmarks import fleet, handoff
from tests.benchmarks.lab import IDLE_POD, NO_LIMIT, Figure, named, until
from tidewheel.ports.requests import BATCH_JOBS, HISTORIES, INSTANCES, JOBS


async def settled_fleet(lab, count):
    namespace, now = await lab.namespace(f"fleet-{count}"), time.time()
    await fleet.populate(lab, namespace, fleet.job_specs(count, now), now)
    await lab.create(JOBS, named(namespace, "probe", spec={"template": IDLE_POD}))
    async with lab.operator([namespace], *NO_LIMIT) as operator:
        await operator.quiet(3)
    # Had the operator not taken the histories as they are, the figures would be of Jobs with no past.
    heads = [body for body in await lab.list(HISTORIES, namespace) if "pageOf" not in body["spec"]]
    taken = {body["metadata"]["name"] for body in heads if body["spec"]["job"] != "probe"}
    assert taken == {fleet.history_name(f"job-{n}") for n in range(count)}
    assert not any("gapFrom" in body["spec"] for body in heads)
    return namespace


async def restart(lab, namespace, then=None):
    """Seconds from the start of the process to its first batch Job, and its peak memory."""
    await lab.create(INSTANCES, named(namespace, "probe", spec={"job": "probe"}))
    audit, started = lab.audit(), time.time()
    async with lab.operator([namespace], wait=False) as operator:
        ready = (await until(lambda: audit.creations(BATCH_JOBS, namespace)))[0] - started
        await operator.quiet()
        more = await then(operator) if then else None
        return ready, operator.megabytes("VmHWM"), more


async def scale(lab):
    small = await settled_fleet(lab, 10)
    _, _, (gap_with_few, _) = await restart(lab, small, lambda _: handoff.between_jobs(lab, small))
    tenth_ready, tenth_size, _ = await restart(lab, await settled_fleet(lab, 1000))
    namespace = await settled_fleet(lab, 10_000)
    started = time.time()
    counts = [sum([len(page) async for page in lab.client.pages(kind, namespace)]) for kind in (JOBS, INSTANCES)]
    plain_list = time.time() - started
    assert counts == [10_001, 50_000], counts

    async def idle_then_chain(operator):
        before = operator.cpu_seconds()
        await asyncio.sleep(30)
        return (operator.cpu_seconds() - before) / 30, (await handoff.between_jobs(lab, namespace))[0]

    ready, size, (idle, gap) = await restart(lab, namespace, idle_then_chain)
    title = "10,000 Jobs"
    return [
        Figure(f"{title}: peak memory", size, "MB", 400),
        Figure(f"{title}: idle processor", idle * 100, "%", 1),
        Figure(f"{title}: plain paged list", plain_list, "s"),
        Figure(f"{title}: from process start to first batch Job", ready, "s"),
        Figure(f"{title}: that, over the plain list", ready / plain_list, "x", 6),
        Figure(f"{title}: hand-off between Jobs", gap * 1000, "ms"),
        Figure(f"{title}: that, over hand-off with 10 Jobs", gap / gap_with_few, "x", 2),
        Figure("1,000 Jobs: peak memory", tenth_size, "MB"),
        Figure("1,000 Jobs: from process start to first batch Job", tenth_ready, "s"),
        Figure("growth: 1,000 to 10,000 Jobs, time", ready / tenth_ready, "x", 12),
        Figure("growth: 1,000 to 10,000 Jobs, memory", size / tenth_size, "x", 12),
    ]
