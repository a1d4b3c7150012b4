"""What one uneventful run costs the API server, from its due time until it has been pruned."""

import asyncio

from tests.benchmarks.burst import cron
from tests.benchmarks.lab import REAL_POD, Figure, minute_after, named, sleep_until, until
from tidewheel.ports.requests import BATCH_JOBS, HISTORIES, JOBS


async def requests(lab):
    namespace, due = await lab.namespace("requests"), minute_after(10)
    spec = {"schedule": {"cron": cron([due])}, "template": REAL_POD, "retention": {"succeeded": 0}}
    await lab.create(JOBS, named(namespace, "once", spec=spec))
    async with lab.operator([namespace]):
        await sleep_until(due - 2)
        audit = lab.audit()
        await until(
            lambda: any(
                call.verb == "delete" and call.resource == "jobinstances" for call in audit.of_operator(namespace)
            )
        )
        await asyncio.sleep(2)
        of_the_run = audit.of_operator(namespace)
        await asyncio.sleep(20)
        idle = len(audit.of_operator(namespace)) - len(of_the_run)
    submitted = audit.creations(BATCH_JOBS, namespace)[0]
    return [
        Figure("requests: until the work is submitted", sum(call.received <= submitted for call in of_the_run), "", 1),
        Figure("requests: in all, with the next instance and pruning", len(of_the_run), "", 10),
        Figure(
            "requests: of those, for the JobHistory", sum(call.resource == HISTORIES.plural for call in of_the_run), ""
        ),
        Figure("requests: in 20 s with nothing due", idle, "", 0),
    ]
