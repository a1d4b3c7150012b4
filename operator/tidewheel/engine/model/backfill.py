"""A Backfill, its plan, its progress with each Job, and the mark that it puts on instances."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import orjson

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.api.status import BackfillStatus, StalePeriods
from tidewheel.engine.model.job import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.periods.clock import ALL_TIME
from tidewheel.periods.intervals import Intervals
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key, encode

if TYPE_CHECKING:
    from tidewheel.engine.model.instance import Instance


class Claim(NamedTuple):
    """A Backfill's mark on an instance, from which a restart finds the periods that the Backfill has in progress."""

    name: str
    uid: str
    run: int
    live: bool = False  # the Backfill found it waiting, and only counts it
    all_nodes: bool = False
    replaced: dict[str, str | None] | None = None  # the merge patch that takes the Backfill's parameters back
    force: bool = False  # this run is to be marked as succeeded
    by: str | None = None
    note: str | None = None

    @classmethod
    def parse(cls, annotation: str | None) -> Claim | None:
        try:
            return cls(**orjson.loads(annotation)) if annotation else None
        except (ValueError, TypeError):  # anyone may edit an annotation
            return None

    def metadata(self) -> Json:
        return {"labels": {labels.BACKFILL: self.name}, "annotations": {labels.CLAIM: encode(self._asdict()).decode()}}


@dataclass(slots=True)
class JobPlan:
    """One Job's periods in a Backfill's plan."""

    covered: Intervals = field(default_factory=Intervals)
    stale: Intervals = field(default_factory=Intervals)
    to_run: Intervals = field(default_factory=Intervals)


@dataclass(slots=True)
class Staleness:
    """What follows from running some periods again."""

    affected: dict[Job, Intervals] = field(default_factory=dict)  # the successes built on them, rerun or not
    jobs: list[str] = field(default_factory=list)  # as namespace/name, those with affected periods that are not rerun
    listed: list[StalePeriods] = field(default_factory=list)
    omitted: int = 0


@dataclass(slots=True)
class BackfillPlan:
    jobs: dict[Job, JobPlan] = field(default_factory=dict)
    total: int = 0
    kept: int = 0
    staleness: Staleness = field(default_factory=Staleness)


@dataclass(slots=True, eq=False)
class Backfill:
    key: Key
    meta: Meta
    spec: BackfillSpec | None = None
    problem: Cause | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)
    status: BackfillStatus | None = None
    planning: Generator[None, None, BackfillPlan] | None = None
    stale_search: Generator[None, None, Staleness] | None = None
    awaited_jobs: list[Job] = field(default_factory=list)
    jobs: list[BackfillJobProgress] = field(default_factory=list)
    unfinished: dict[BackfillJobProgress, None] = field(default_factory=dict)
    plan_is_stored: bool = False
    reported_reason: str | None = None  # of its last warning Event
    seen_as: str | None = None  # the operator's mark on it
    is_restored: bool = False  # as its mark, its status or a Job's history has shown
    status_since: str = ""  # no status that we write for it has a condition from before this time
    gone: bool = False

    @property
    def own_mark(self) -> str:
        return f"{self.key[1]}/{self.meta.uid}"

    @property
    def is_copy(self) -> bool:
        """One that was copied under another name is a new order, and not a restore."""
        return self.seen_as is not None and self.seen_as != self.own_mark and self.seen_as.startswith(f"{self.key[1]}/")

    def is_foreign(self, status: BackfillStatus) -> bool:
        """Whether a restore has written this status over ours. Backup tools do so just after they create an object."""
        return any(
            each.get("lastTransitionTime", self.status_since) < self.status_since
            for each in status.get("conditions", ())
        )

    @property
    def is_stopping(self) -> bool:
        spec, failed = self.spec, (self.status or {}).get("failed", 0)
        return self.gone or self.is_restored or spec is None or spec.cancel or (spec.stop_on_failure and failed > 0)

    @property
    def is_claiming(self) -> bool:
        return self.plan_is_stored and not self.is_stopping and not (self.spec and self.spec.suspend)

    @property
    def own_concurrency(self) -> int | None:
        return self.spec.concurrency if self.spec else None


@dataclass(slots=True, eq=False)
class BackfillJobProgress:
    """One Job's part of a Backfill."""

    backfill: Backfill
    job: Job
    job_uid: str
    remaining: Intervals
    stale: Intervals
    ran: Intervals
    concurrency: Semaphore
    claimed: dict[int, Instance] = field(default_factory=dict)
    unstored: set[int] = field(default_factory=set)  # counted, but not yet in the stored status
    forced_in: int = 0  # the version of the history that has the periods that it has forced

    def is_outstanding(self, plan_time: int) -> bool:
        """Whether a restart would still find this period to do."""
        return plan_time in self.unstored or plan_time in self.remaining

    def note_if_ran(self, instance: Instance) -> None:
        """For a claimed instance that has ended. A dry or forced run counts, and one that was called off does not."""
        observed = instance.observed
        succeeded = observed.outcome is not None and observed.outcome.is_success
        if observed.started or (succeeded and not instance.stored.read().get("notRun")):
            # From the period before, so that neighbours make one range.
            before = self.job.record.before(instance.plan_time, extended=True)
            self.ran.add(instance.plan_time if before is None else before + 1, instance.plan_time)

    def has_marked(self, instance: Instance) -> bool:
        return instance.claim is not None and instance.claim.uid == self.backfill.meta.uid

    def adopt_if_marked(self, instance: Instance) -> None:
        if self.has_marked(instance) and instance.plan_time in self.remaining:
            self.claimed[instance.plan_time] = instance

    def attach(self) -> None:
        """From now on its remaining periods count as unfinished for whatever depends on them."""
        job = self.job
        self.wake()
        job.backfills.append(self)
        job.backfills.sort(key=lambda other: (other.backfill.meta.created, other.backfill.key))
        for instance in job.periods.values():
            self.adopt_if_marked(instance)
        self._wake_job()

    def detach(self) -> None:
        self.job.backfills.remove(self)
        self._wake_job()
        self.on_stored()

    def on_stored(self) -> None:
        """Wakes whatever waits for this progress to be stored."""
        self.job.requeue_upkeep()
        self.job.wake_history_waiters()
        self.job.wake_backfills()

    def wake(self) -> None:
        self.job.work_queue.add(Stage.BACKFILL_JOB, self)

    def _wake_job(self) -> None:
        self.job.recorder.wake_waiters(*ALL_TIME)
        self.job.wake_open_instances()
