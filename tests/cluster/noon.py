"""Schedules for tests that must pass at any time of day, and pods that end when they are told to."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.cluster.harness import condition, eventually, job, manifest
from tidewheel.api.values import parse_time

EVERY_DAY = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
UNTIL_RELEASED = "until [ -e /dev/shm/go ]; do sleep 0.3; done"
FAILS_ONCE = '[ "$TIDEWHEEL_RUN" != 1 ]'


class Noon:
    """A zone in which it is now between 12:00 and 13:00. Days are counted from today, so -1 is yesterday."""

    def __init__(self):
        now = datetime.now(UTC)
        self.offset = (21 - now.hour) % 24 - 9  # from -9 to 14, which leaves three zones to the west
        self.zone = self.zone_to_the_west(0)
        self.midnight = now.astimezone(ZoneInfo(self.zone)).replace(hour=0, minute=0, second=0, microsecond=0)

    def zone_to_the_west(self, hours):
        return f"Etc/GMT{hours - self.offset:+d}"

    def at(self, day, clock="02:00"):
        hours, minutes = map(int, clock.split(":"))
        return self.midnight + timedelta(days=day, hours=hours, minutes=minutes)

    def text(self, day, clock="02:00"):
        return self.at(day, clock).isoformat()

    def date(self, day):
        return f"{self.at(day):%Y-%m-%d}"

    def weekday(self, day):
        return EVERY_DAY[self.at(day).weekday()]

    def name(self, job, day=0, clock="02:00"):
        return f"{job}-{self.at(day, clock):%Y%m%d-%H%M}"

    def job(self, name, script="true", at="02:00", **spec):
        """Daily unless told otherwise, and never pruned under a slow test."""
        spec.setdefault("schedule", {"daily": {"at": at}})
        spec.setdefault("retention", {"succeeded": 1000, "failed": 1000})
        return job(name, script, timeZone=self.zone, **spec)

    def calendar(self, name, *days_off, **spec):
        spec.setdefault("holidays", [self.date(day) for day in days_off])
        return manifest("SchedulingCalendar", name, workweek=EVERY_DAY, **spec)

    def since(self, ns, day, *manifests):
        """Starts the operator on Jobs whose periods from this day on are all due."""
        ns.after_downtime(time.time() - self.at(day, "00:00").timestamp() + 50, *manifests)


def instances_of(ns, job):
    return sorted(body["metadata"]["name"] for body in ns.list("ji") if body["spec"]["job"] == job)


def has_instances(ns, job, *names):
    eventually(lambda: instances_of(ns, job) == sorted(names), lambda: f"{names}, not {instances_of(ns, job)}")


def has_history(ns, job, *spans):
    """Each span is (first, last, outcome), with datetimes."""
    wanted = [(first.timestamp(), last.timestamp(), outcome) for first, last, outcome in spans]

    def history():
        return ns.status("twjob", job).get("history", [])

    eventually(
        lambda: (
            [(parse_time(s["from"]), parse_time(s.get("to", s["from"])), s["outcome"]) for s in history()] == wanted
        ),
        lambda: f"the history of {job} to be {spans}, not {history()}",
    )


def says(ns, name, words):
    eventually(
        lambda: words in ns.status("ji", name).get("message", ""), lambda: f"{words!r} in {ns.status('ji', name)}"
    )


def conditions(ns, name, *kinds):
    body = ns.get("ji", name)
    return [condition(body, kind).get("status") for kind in kinds]


def logs(ns, name):
    return [ns.log(pod).strip() for pod in ns.pods(name)]


def live_pods(ns, name):
    return [pod for pod in ns.pods(name) if pod["status"]["phase"] in ("Pending", "Running")]


def running_pod(ns, name):
    pods = eventually(lambda: [p for p in ns.pods(name) if p["status"]["phase"] == "Running"], f"a pod of {name}")
    return pods[0]["metadata"]["name"]


def release(ns, name):
    """Lets an instance that runs UNTIL_RELEASED succeed."""
    # The container may end before the command's answer is back.
    ns.kubectl("exec", running_pod(ns, name), "--", "touch", "/dev/shm/go", check=False)


def ran(ns, name):
    """When the container of its only pod started and ended."""
    (pod,) = ns.pods(name)
    state = pod["status"]["containerStatuses"][0]["state"]["terminated"]
    return parse_time(state["startedAt"]), parse_time(state["finishedAt"])
