"""A run that has not started, as the gates see it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.dependency import Dependency
from tidewheel.api.instance import InstanceSpec
from tidewheel.api.status import UpstreamUse
from tidewheel.engine.lookups.survey import Survey
from tidewheel.engine.model.compiled_job import CompiledJob
from tidewheel.engine.model.object_poller import ObjectPollers
from tidewheel.engine.model.objects import BackfillJobProgress, Instance, Job, PeriodWithoutInstance
from tidewheel.engine.runtime.waiters import Subscriptions, Waiters
from tidewheel.periods.timetable import Timetable
from tidewheel.periods.windows import Match


class ModeDecision(NamedTuple):
    mode: str
    decided_by: str | None = None


class UpstreamMatch(NamedTuple):
    """The upstream periods that one dependency gives a run."""

    dependency: Dependency
    upstream: Job
    window: Match
    survey: Survey | None = None  # None if the window is empty, or the run ignores its dependencies

    @property
    def any_one_will_do(self) -> bool:
        return self.window.require == "Any"

    @property
    def latest(self) -> int | None:
        """The period whose outputs expressions read."""
        if self.any_one_will_do and self.survey and self.survey.success is not None:
            return self.survey.success
        return self.window.last


@dataclass(slots=True)
class Candidate:
    """Made afresh for each pass through the gates. A gate reads it, and says through `subscribe` and `recheck_at`
    what could change its answer."""

    job: Job
    name: str
    plan_time: int
    timetable: Timetable | None  # None unless it is a period
    spec: InstanceSpec
    live: bool
    now: float = 0
    instance: Instance | None = None  # None for a period that has none yet
    waiter: Instance | PeriodWithoutInstance | None = None
    subscriptions: Subscriptions = field(default_factory=Subscriptions)
    backfill_progress: BackfillJobProgress | None = None
    default_expiry: int | None = None
    pollers: ObjectPollers | None = None

    # Each is looked up when it is first needed.
    cached_matches: list[UpstreamMatch] | None = None
    cached_upstreams: list[UpstreamUse] | None = None
    cached_mode: ModeDecision | None = None

    @property
    def compiled(self) -> CompiledJob:
        """For the gates after JOB_READY."""
        assert self.job.compiled is not None
        return self.job.compiled

    @property
    def backfill_spec(self) -> BackfillSpec | None:
        return self.backfill_progress.backfill.spec if self.backfill_progress else None

    def subscribe(self, waiters: Waiters, first: int, last: int) -> None:
        if self.waiter is not None:
            self.subscriptions.add(self.waiter, waiters, first, last)

    def recheck_at(self, time: float) -> None:
        if self.instance is not None:
            self.instance.wake_at(time)
