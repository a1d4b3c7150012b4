"""Everything the engine knows, indexed, with the agenda and the outbox that deciding fills."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tidewheel.engine.agenda import Agenda, Stage
from tidewheel.engine.objects import Attempt, Backfill, Calendar, Instance, Job, Lookout, Owed, TaskGroup, Work
from tidewheel.engine.outbox import Build, Outbox
from tidewheel.engine.queues import Queue
from tidewheel.engine.waiters import Waiters, Window
from tidewheel.ports.connectors import ConnectorRequest
from tidewheel.ports.requests import (
    BACKFILLS,
    BATCH_JOBS,
    CALENDARS,
    INSTANCES,
    JOBS,
    PODS,
    TASK_GROUPS,
    Key,
    Priority,
    Resource,
)

# The least time between two writes of a status that sums up many instances.
SUMMARY_GAP = 1.0


@dataclass(frozen=True)
class Settings:
    expire_after: int | None = 60 * 86400


class Monitor:
    """What the engine tells its driver, for logs and metrics."""

    def started(self, instance: Instance, lag: float | None) -> None:
        """A run passed its last gate. `lag` is the time since a live period fell due."""

    def changed(self, instance: Instance, phase: str, reason: str, message: str) -> None:
        """A new phase or reason was stored."""

    def turned_late(self, instance: Instance) -> None:
        """A period missed its deadline."""

    def missed(self, job: Job, periods: int) -> None:
        """Periods were passed over."""

    def crashed(self, subject: object, error: Exception) -> None:
        """Deciding on one object raised. If this returns, the engine goes on with the others."""
        raise error


class State:
    def __init__(self, settings: Settings, monitor: Monitor) -> None:
        self.settings = settings
        self.monitor = monitor
        self.now = 0.0
        self.agenda = Agenda()
        self.outbox = Outbox()
        self.touch = self.agenda.touch
        self.jobs: dict[Key, Job] = {}
        self.instances: dict[Key, Instance] = {}
        self.attempts: dict[Key, Attempt] = {}
        self.pods: dict[Key, Attempt] = {}
        self.calendars: dict[Key, Calendar] = {}
        self.groups: dict[Key, TaskGroup] = {}
        self.backfills: dict[Key, Backfill] = {}
        self.objects: dict[Resource, dict[Key, Any]] = {
            JOBS: self.jobs,
            INSTANCES: self.instances,
            BATCH_JOBS: self.attempts,
            PODS: self.pods,
            CALENDARS: self.calendars,
            TASK_GROUPS: self.groups,
            BACKFILLS: self.backfills,
        }
        self.questions: deque[ConnectorRequest] = deque()
        self.lookouts: dict[tuple[Key, str, int], Lookout] = {}
        self.rewired: dict[Job, None] = {}  # Jobs whose dependencies have not been searched for cycles
        self.name_waiters: dict[Key, Job] = {}  # Jobs that wait for an abandoned instance's name
        self.job_waiters: dict[Job, dict[Backfill, None]] = {}  # Backfills that wait for a Job to be ready

    def job(self, key: Key) -> Job:
        job = self.jobs.get(key)
        if job is None:
            job = self.jobs[key] = Job(key, Queue(self.agenda, Stage.CONCURRENCY, 1))
            self.touch(Stage.READINESS, job)
        return job

    def calendar(self, key: Key) -> Calendar:
        return self.calendars.get(key) or self.calendars.setdefault(key, Calendar(key))

    def group(self, key: Key) -> TaskGroup:
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = TaskGroup(key)
            group.queue = Queue(self.agenda, Stage.TASK_GROUP, 0, group)
        return group

    def work(self, instance: Instance) -> Work:
        if instance.work is None:
            instance.work = Work(instance.stored.read())
        return instance.work

    def want(self, lane: Hashable, priority: Priority, build: Build, gap: float = 0) -> None:
        self.outbox.want(lane, priority, build, self.now, gap)

    def periods_changed(self, job: Job, first: int, last: int) -> None:
        self.wake(job.waiters, first, last)
        self.wake(job.followers, first, last)

    def wake(self, waiters: Waiters, first: int, last: int) -> None:
        for waiter in waiters.within(first, last):
            if isinstance(waiter, Owed):
                if waiter.job.backlog:
                    waiter.job.backlog.recheck.add(waiter.plan_time)
                self.touch(Stage.UPKEEP, waiter.job)
            else:
                self.touch(Stage.INSTANCE, waiter)


def stop_watching(waiter: Hashable, watching: list[tuple[Waiters, Window]]) -> None:
    for waiters, window in watching:
        waiters.remove(window, waiter)
    watching.clear()
