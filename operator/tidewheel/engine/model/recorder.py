"""The one owner of a Job's record. Every change goes through it, and it knows which changes have been stored."""

from typing import NamedTuple, cast

from tidewheel.api.base import Json
from tidewheel.api.status import JobStatus
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.runtime.waiters import Waiters
from tidewheel.periods.history import CalendarLookup
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.timetable import Timetable, timetable

_RECORD_FIELDS = frozenset({"since", "through", "history", "pending"})


class AppliedSchedule(NamedTuple):
    """The part of the spec that decides which periods there are. It is stored before any instance follows it."""

    recurrence: str | None
    suspended: bool


class Recorder:
    __slots__ = ("_stored_schedule", "_stored_version", "dependants", "later_periods", "record", "schedule")

    def __init__(self) -> None:
        self.record = Record(None, 0, 0)
        self.schedule: AppliedSchedule | None = None  # None until a valid schedule, or the lack of one, is applied
        # What waits for this Job's periods: periods of other Jobs, and its own later ones.
        self.dependants = Waiters()
        self.later_periods = Waiters()
        self._stored_schedule: AppliedSchedule | None = None
        self._stored_version = 0

    def wake_waiters(self, first: int, last: int) -> None:
        self.dependants.wake(first, last)
        self.later_periods.wake(first, last)

    @property
    def schedule_is_stored(self) -> bool:
        return self.schedule is not None and self.schedule == self._stored_schedule

    @property
    def plan_times_unknown(self) -> bool:
        """Its plan times are working days of a calendar that is missing, so nobody can tell which have passed."""
        timetable = self.record.timetable
        return timetable is not None and timetable.provisional and timetable.counts_workdays

    def next_period(self) -> int | None:
        """The period that gets an instance ahead of time."""
        if self.schedule is None or self.schedule.suspended or self.plan_times_unknown:
            return None
        return self.record.after(self.record.through)

    def is_stored(self, version: int) -> bool:
        return version <= self._stored_version

    def mark_stored(self, schedule: AppliedSchedule | None, version: int) -> None:
        self._stored_schedule, self._stored_version = schedule, version

    def load(self, status: JobStatus, created: int, calendars: CalendarLookup) -> None:
        """Starts afresh from a stored status. If that cannot be read, this raises and leaves an empty record."""
        self.record, self.schedule = Record(None, created, created), None
        self.mark_stored(None, 0)
        if _RECORD_FIELDS.isdisjoint(status):
            return
        schedule = AppliedSchedule(status.get("recurrence"), status.get("suspended", False))
        today = timetable(schedule.recurrence, None) if schedule.recurrence else None
        record = Record(today, parse_time(status["since"]), parse_time(status["through"]))
        record.load(dict(status), calendars)
        self.record, self.schedule = record, schedule
        self.mark_stored(schedule, record.version)

    def status_fields(self) -> JobStatus:
        record, schedule = self.record, self.schedule
        if schedule is None:
            return {}
        fields: Json = {"since": format_time(record.created), "through": format_time(record.through), **record.dump()}
        if schedule.recurrence:
            fields["recurrence"] = schedule.recurrence
        return cast(JobStatus, {**fields, "suspended": schedule.suspended})

    def use_calendars(self, calendars: CalendarLookup) -> None:
        was_stored = self.record.version == self._stored_version
        self.record.rebind(calendars)
        if was_stored:
            self._stored_version = self.record.version

    def set_suspended(self, suspended: bool) -> None:
        self.schedule = self.schedule and self.schedule._replace(suspended=suspended)

    def end_schedule(self, now: float) -> None:
        """Prepares for another schedule. Whatever fell due under this one must have been recorded."""
        record = self.record
        self.pass_time(max(record.through, int(now)))
        # A period that ended early shares a span with those before it, which would hide the new ones between.
        early = record.after(record.through)
        while early is not None and record.remove(early):
            early = record.after(early)

    def apply_schedule(self, schedule: AppliedSchedule, today: Timetable | None) -> None:
        self.schedule, self.record.timetable = schedule, today

    def pass_time(self, through: int) -> None:
        """Moves on over time that holds no period. Before a Job's first period, all of that can be backfilled."""
        if self.record.created == self.record.through:
            self.record.created = through
        self.record.through = through

    def add_due(self, first: int, first_to_run: int, last: int) -> None:
        """Records periods that have fallen due: as Missed before `first_to_run`, and as Pending from there."""
        record = self.record
        self.pass_time(first - 1)
        if first_to_run > first:
            record.fill(first, first_to_run - 1, Outcome.MISSED)
            self.wake_waiters(first, first_to_run - 1)
        if first_to_run <= last:
            record.fill(first_to_run, last, Outcome.PENDING)
        record.through = last

    def set_outcome(self, plan_time: int, outcome: Outcome, own: Timetable) -> bool:
        """Tells whether that changed anything."""
        return self._wake_if(self.record.put(plan_time, outcome, own), plan_time)

    def remove(self, plan_time: int) -> bool:
        """Tells whether the period was on record."""
        return self._wake_if(self.record.remove(plan_time), plan_time)

    def cancel_pending(self, first: int, last: int) -> None:
        self.record.replace(first, last, Outcome.PENDING, Outcome.CANCELED)
        self.wake_waiters(first, last)

    def _wake_if(self, changed: bool, plan_time: int) -> bool:
        if changed:
            self.wake_waiters(plan_time, plan_time)
        return changed
