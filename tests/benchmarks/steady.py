"""A thousand dry runs a minute for ten minutes, at default settings."""

from statistics import mean

from tests.benchmarks.lab import IDLE_POD, Figure, minute_after, named, sleep_until
from tidewheel.api.values import format_time
from tidewheel.ports.requests import JOBS

COUNT = 1000
MINUTES = 10
ZONES = ("UTC", "Asia/Kolkata", "America/St_Johns", "Europe/Berlin", "Australia/Eucla")


async def steady(lab):
    namespace, first = await lab.namespace("steady"), minute_after(30)

    def job(n):
        schedule = {"minutely": {"every": 1}} if n % 2 else {"cron": "* * * * *"}
        spec = {"schedule": {**schedule, "start": format_time(first)}, "timeZone": ZONES[n % len(ZONES)]}
        return named(namespace, f"job-{n}", spec={**spec, "mode": "DryRun", "template": IDLE_POD})

    lags, sizes = [], []
    async with lab.operator([namespace]) as operator:
        await lab.create_all(JOBS, map(job, range(COUNT)))
        for minute in range(first, first + 60 * MINUTES, 60):
            await sleep_until(minute - 1)
            audit = lab.audit()
            await sleep_until(minute + 55)
            stored = {
                call.name: call.answered
                for call in audit.read()
                if (call.namespace, call.resource, call.subresource, call.code)
                == (namespace, "jobinstances", "status", 200)
            }
            assert len(stored) == COUNT, f"{len(stored)} of {COUNT} instances ended in their minute"
            lags.append(max(stored.values()) - minute)
            sizes.append(operator.megabytes())
    # Retention keeps three instances of each Job, so the state is at its full size from the fifth minute.
    return [
        Figure("steady: status behind, at worst", max(lags), "s", 5),
        Figure(
            "steady: lag of the last three minutes over the first three", mean(lags[-3:]) / mean(lags[:3]), "x", 1.2
        ),
        Figure("steady: memory at the end", sizes[-1], "MB"),
        Figure("steady: memory of the tenth minute over the sixth", sizes[-1] / sizes[5], "x", 1.03),
    ]
