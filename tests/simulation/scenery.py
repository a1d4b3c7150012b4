"""Random manifests. A history spans a few hours of short periods, or a few days of long ones, near a clock change."""

from tests.simulation import builders
from tidewheel.api.values import format_time, parse_time

JOBS = ("a", "b", "c", "d")
GROUPS = ("pool", "lane")
NODES = ("extract", "clean", "load")
_ZONES = ("UTC", "UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata")
_HOURS_BEFORE = ("2027-01-05T10:00:00Z", "2027-03-27T23:30:00Z", "2027-10-30T23:30:00Z", "2027-11-07T04:30:00Z")
_DAYS_BEFORE = ("2027-01-28T03:00:00Z", "2027-03-26T03:00:00Z", "2027-11-05T03:00:00Z")
_WINDOWS = ({"from": "-1h", "until": "0h"}, {"from": "-1d", "until": "0d"}, {"from": "0d", "until": "1d"})


class Scenery:
    def __init__(self, random):
        self.random = random
        self.days = random.random() < 0.35
        self.start = parse_time(random.choice(_DAYS_BEFORE if self.days else _HOURS_BEFORE)) - random.uniform(0, 1800)
        self.span = 4 * 86400 if self.days else 3 * 3600
        self.end = self.start + self.span
        self.jobs = JOBS[: random.choice((1, 2, 3, 3, 4, 4))]

    def sometimes(self, **choices):
        """Each field, with its chance, gets one of its values."""
        random = self.random
        return {name: random.choice(values) for name, (chance, values) in choices.items() if random.random() < chance}

    def schedule(self):
        random = self.random
        if self.days:
            at = random.choice(("0:00", "2:30", "9:00", "23:00"))
            choices = (
                *[{"daily": {"at": at}}] * 4,
                {"hourly": {"every": 12}},
                {"weekly": {"days": ["Fri", "Sun", "Mon"], "at": at}},
                {"monthly": {"days": [-1, 1, 7, 28], "at": at}},
                {"cron": "30 2 * * *"},
            )
        else:
            at = format_time(self.start + random.uniform(0, self.span))[11:16]
            choices = (
                {"minutely": {"every": random.choice((10, 15, 20, 50))}},
                {"minutely": {"every": 30}},
                {"hourly": {}},
                {"hourly": {"minutes": [10, 40]}},
                {"cron": "0 * * * *"},
                {"daily": {"at": at}},
            )
        extras = self.sometimes(catchUp=(0.15, ("Latest", "None")), start=(0.5, (format_time(self.start),)))
        return {**random.choice(choices), **extras, "end": format_time(self.end)}

    def dependencies(self, name):
        earlier = self.jobs[: self.jobs.index(name)]
        if self.random.random() < 0.02:
            earlier = self.jobs  # this may close a cycle
        return [self._dependency(upstream) for upstream in earlier if self.random.random() < 0.55]

    def _dependency(self, upstream):
        windows = [{"window": window} for window in (_WINDOWS[1:] if self.days else _WINDOWS[:1])]
        rule = self.random.choice(({}, {}, {}, {"rule": "Recent"}, {"rule": "Traditional"}, *windows))
        options = self.sometimes(
            onFailure=(0.4, ("Continue", "Cancel")),
            require=(0.2, ("All", "Any", "Last")),
            cyclesBack=(0.1, (1,)),
            afterPreviousCycle=(0.1, (True,)),
        )
        return {"job": upstream, **rule, **options}

    def work(self, share=1.0):
        return self.sometimes(
            retry=(0.3 * share, ({"limit": 1, "interval": "0s"}, {"limit": 2, "interval": "90s", "onTimeout": True})),
            taskGroup=(0.5 * share, GROUPS),
            timeout=(0.15 * share, ("30s", "10m")),
            onFailure=(0.3 * share, ("Fail", "SkipDependents", "Ignore", "Pause")),
        )

    def nodes(self):
        return [
            {
                "name": name,
                "after": [earlier for earlier in NODES[:index] if self.random.random() < 0.6],
                **self.work(0.5),
                **self.sometimes(when=(0.1, ("planTime | hour < 12",)), mode=(0.06, ("DryRun", "Skip"))),
            }
            for index, name in enumerate(NODES[: self.random.choice((2, 3))])
        ]

    def policies(self, share=1.0):
        return self.sometimes(
            concurrency=(0.4 * share, (1, 2, 3)),
            crossCycle=(0.3 * share, ("SelfDependent", "LatestOnly", "Independent")),
            requireConfirmation=(0.15 * share, (True, True, False)),
            retention=(0.6 * share, ({"succeeded": 0, "failed": 0}, {"succeeded": 1, "failed": 1})),
            priority=(0.2 * share, (-1, 5)),
            mode=(0.05 * share, ("DryRun", "Skip", "Normal")),
            deadline=(0.15 * share, ("10m",)),
            expireAfter=(0.1 * share, ("20m", "2h")),
            timeZone=(0.4 * share, _ZONES),
        )

    def job(self, name):
        random, spec = self.random, {"parameters": {"DAY": "{{ dataDate }}"}, **self.work(), **self.policies()}
        if random.random() < 0.3:
            spec["nodes"] = self.nodes()
        if not self.days and name == self.jobs[-1] and random.random() < 0.1:
            spec.pop("crossCycle", None)
            source = {"kafka": {"connection": "events", "topic": "orders"}, "pollInterval": "2m"}
            return builders.job(name, trigger={**source, "onFailure": random.choice(("Suspend", "Ignore"))}, **spec)
        schedule, spec["dependencies"] = self.schedule(), self.dependencies(name)
        if self.days and random.random() < 0.5:
            moving = ("PreviousWorkday", "NextWorkday") if "hourly" not in schedule else ()
            spec["calendar"] = {"name": "office", "nonWorkdays": random.choice(("DryRun", "Omit", *moving))}
        if spec["dependencies"] and random.random() < 0.15:
            spec["parameters"]["ROWS"] = f"{{{{ upstream['{spec['dependencies'][0]['job']}'].outputs.rows }}}}"
        if not self.days and random.random() < 0.1:
            spec["waitForObjects"] = [{"connection": "lake", "object": "s3://raw/{{ planTime }}", "interval": "5m"}]
        return builders.job(name, schedule, **spec)

    def edited(self, manifest):
        name, spec = manifest["metadata"]["name"], manifest["spec"]
        changes = [self.policies(0.5), self.work(), {"suspend": not spec.get("suspend")}, {"nodes": self.nodes()}]
        changes.append({"container": {"image": f"busybox:{self.random.randrange(2)}"}})
        if "schedule" in spec and "calendar" not in spec:
            changes += [{"schedule": self.schedule()}] * 2
        if "schedule" in spec and "ROWS" not in spec["parameters"]:
            changes.append({"dependencies": self.dependencies(name)})
        change = {"suspend": False} if spec.get("suspend") else self.random.choice(changes)
        if "trigger" in spec:
            change.pop("crossCycle", None)
        return {**manifest, "spec": {**spec, **change}}

    def group(self, name):
        return builders.manifest("TaskGroup", name, limit=self.random.choice((0, 1, 1, 1, 1, 1, 2, 2, 3)))

    def calendar(self):
        days = [format_time(self.start + 86400 * offset)[:10] for offset in range(5)]
        dates = self.sometimes(holidays=(0.6, [[day] for day in days]), workdays=(0.4, [[day] for day in days]))
        return builders.manifest("SchedulingCalendar", "office", **dates)

    def backfill(self, name, now):
        random = self.random
        first = now - random.uniform(0.1, 1) * self.span
        last = first + random.uniform(0.1, 0.8) * self.span
        options = self.sometimes(
            downstream=(0.35, (True,)),
            existing=(0.5, ("Rerun", "Rerun", "Keep")),
            concurrency=(0.4, (1, 2, 4)),
            order=(0.2, ("NewestFirst",)),
            forceSuccess=(0.1, (True,)),
            stopOnFailure=(0.1, (True,)),
            ignoreDependencies=(0.3, (True,)),
            parameters=(0.1, ({"DAY": "any"},)),
        )
        jobs = random.sample(self.jobs, random.choice((1, 1, min(2, len(self.jobs)))))
        return builders.backfill(name, jobs, format_time(first), format_time(last), **options)
