"""The one owner of a Job's record and runs. Every change goes through it, and it knows which have been stored."""

from typing import Any

from tidewheel.api import labels
from tidewheel.api.history import LISTED_FOR, LoggedRun, is_failure
from tidewheel.engine.model.failure_log import FailedMessage, FailedRange, FailureLog
from tidewheel.engine.model.history import AppliedSchedule, Contents
from tidewheel.engine.runtime.waiters import Waiters
from tidewheel.periods.clock import EARLIEST
from tidewheel.periods.gaps import ABSENT, RESTORED, fill_gap, take_outcomes
from tidewheel.periods.history import NO_FACTS, CalendarLookup, Detail, PeriodFacts
from tidewheel.periods.record import Outcome, Record, Segment
from tidewheel.periods.timetable import PeriodClass, Timetable

_TROUBLE = frozenset({Outcome.FAILED, Outcome.UNKNOWN})
_BACKFILLS_KEPT = 100


class Recorder:
    __slots__ = (
        "_needed_version",
        "_stored_schedule",
        "_stored_version",
        "contents",
        "dependants",
        "later_periods",
        "record",
        "version",
    )

    def __init__(self) -> None:
        self.record = Record(None, 0, 0)
        self.contents = Contents(self.record)
        self.version = 0  # rises with every change
        # What waits for this Job's periods: periods of other Jobs, and its own later ones.
        self.dependants = Waiters()
        self.later_periods = Waiters()
        self._stored_schedule: AppliedSchedule | None = None
        self._stored_version = self._needed_version = 0

    def wake_waiters(self, first: int, last: int) -> None:
        self.dependants.wake(first, last)
        self.later_periods.wake(first, last)

    @property
    def schedule(self) -> AppliedSchedule | None:
        return self.contents.schedule

    @property
    def schedule_is_stored(self) -> bool:
        is_current = self.schedule is not None and self.schedule == self._stored_schedule
        return is_current and not self.is_held

    @property
    def is_held(self) -> bool:
        return not self.is_stored(self._needed_version)

    def is_new_schedule(self, own: Timetable) -> bool:
        """Whether it is today's and not stored yet, so that a restart would not know of its periods."""
        stored = self._stored_schedule and self._stored_schedule.recurrence
        return self.schedule is not None and own.recurrence == self.schedule.recurrence != stored

    def hold_until_stored(self) -> None:
        """Lets no instance be created or started before the history is stored as it is now."""
        self._needed_version = self.version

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

    def mark_sent(self) -> None:
        """Until that write is confirmed, either schedule may be the stored one."""
        if self.schedule and self._stored_schedule and self.schedule.recurrence != self._stored_schedule.recurrence:
            self._stored_schedule = None

    @property
    def stored_schedule_is_in_doubt(self) -> bool:
        return self.schedule is not None and self._stored_schedule is None

    def mark_stored(self, schedule: AppliedSchedule | None, version: int) -> None:
        self._stored_schedule, self._stored_version = schedule, version

    def load(self, contents: Contents, *, stored: bool, schedule_is_stored: bool = False) -> None:
        self.contents, self.record = contents, contents.record
        self.version += 1
        self._stored_schedule = contents.schedule if stored or schedule_is_stored else None
        self._stored_version, self._needed_version = self.version if stored else 0, 0

    def update(self, **fields: Any) -> None:
        """Sets plain fields of the contents."""
        for name, value in fields.items():
            if getattr(self.contents, name) != value:
                setattr(self.contents, name, value)
                self.version += 1

    def bind(self, calendars: CalendarLookup, past: Outcome) -> None:
        self.record.past = past
        self.record.rebind(calendars)

    def set_suspended(self, suspended: bool) -> None:
        self.update(schedule=self.schedule and self.schedule._replace(suspended=suspended))

    def end_schedule(self, now: float, edited: Timetable | None) -> None:
        """Prepares for another schedule. Whatever fell due under this one must have been recorded."""
        record = self.record
        self.pass_time(max(record.through, int(now)))
        if not record.month_goes_on_under(edited):
            record.applied = record.through
        # A period that ended early would hide the new schedule's periods before it.
        early = record.after(record.through)
        while early is not None and record.remove(early):
            early = record.after(early)

    def apply_schedule(self, schedule: AppliedSchedule, today: Timetable | None) -> None:
        self.record.timetable = today
        self.update(schedule=schedule)

    def pass_time(self, through: int) -> None:
        """Moves on over time that holds no period. Before a Job's first period, all of that can be backfilled."""
        if self.record.created == self.record.through:
            self.record.created = through
        self.record.through = through
        self.version += 1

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

    def set_outcome(
        self, plan_time: int, outcome: Outcome, own: Timetable, facts: PeriodFacts = NO_FACTS, ended_at: int = 0
    ) -> bool:
        """Tells whether that changed anything."""
        if not self.record.put(plan_time, outcome, own, facts):
            return False
        if outcome in _TROUBLE or facts.detail in (Detail.INTERRUPTED, Detail.EXPIRED):
            self._note_trouble(ended_at)
            if ended_at:
                self._add_failures(FailureLog(ranges=(FailedRange(plan_time, plan_time, ended_at),)))
        self._changed(plan_time, plan_time)
        return True

    def remove(self, plan_time: int) -> bool:
        """Tells whether the period was on record."""
        if removed := self.record.remove(plan_time):
            self._changed(plan_time, plan_time)
        return removed

    def cancel_pending(self, first: int, last: int) -> None:
        self.record.replace(first, last, Outcome.PENDING, Outcome.CANCELED)
        self._changed(first, last)

    def force(self, periods: Segment) -> None:
        self.record.set_all(periods, Outcome.SUCCEEDED, periods.facts._replace(detail=Detail.FORCED))
        self._changed(periods.first, periods.last)

    def log_run(self, run: LoggedRun, most: int) -> None:
        self.contents.runs.add(run, most)
        if is_failure(run["phase"], run["reason"]):
            self._note_trouble(run["finishedAt"])
        self.version += 1

    def note_message(self, instance: str, plan_time: int, run: int, phase: str, reason: str, ended_at: int) -> None:
        """Takes how the run of a message ended, whether or not the Job keeps runs."""
        if is_failure(phase, reason):
            self._note_trouble(ended_at)
            self._add_failures(FailureLog(messages=(FailedMessage(ended_at, instance, plan_time, run, phase, reason),)))
        else:
            self._set_failures(self.contents.runs.failures().mended(instance, ended_at))

    def add_backfill(self, name: str) -> None:
        if (digest := labels.digest(name)) not in self.contents.backfills:
            self.update(backfills=(*self.contents.backfills, digest)[-_BACKFILLS_KEPT:])

    def remove_backfill(self, name: str) -> None:
        digest, contents = labels.digest(name), self.contents
        self.update(
            backfills=tuple(each for each in contents.backfills if each != digest),
            restored_backfills=tuple(each for each in contents.restored_backfills if each != digest),
        )

    def is_restored_backfill(self, name: str, created: int) -> bool:
        contents = self.contents
        return created < (contents.snapshot_restored_at or 0) or labels.digest(name) in contents.restored_backfills

    def record_absence(self, until: int, now: float) -> None:
        """The Job has been away for too long to catch up."""
        self._note_gap(fill_gap(self.record, until, ABSENT), now)

    def record_restore(self, until: int, now: float) -> None:
        """This history is a copy, so whatever was unfinished in it, or due by `until`, may have run elsewhere."""
        self._note_gap(_fill_restored(self.contents, until), now)
        self._note_restored(self.contents, until)
        self.pass_time(max(self.record.through, until))

    def record_moved(self, plan_time: int, own: Timetable, now: float, *, suspended: bool) -> None:
        """An edit has moved a period to a time that has passed."""
        if plan_time <= (self.contents.restored_through or EARLIEST):
            self.set_outcome(plan_time, Outcome.UNKNOWN, own, RESTORED.facts)  # the edit may be older than the restore
            self._note_gap(plan_time, now)
        else:
            self.set_outcome(plan_time, Outcome.MISSED if suspended else Outcome.PENDING, own)

    def merge_earlier(self, other: Contents, most_runs: int, now: float) -> None:
        """Takes in the history of the same Job from before a restore, or of the Job that it replaces."""
        record, theirs, contents = self.record, other.record, self.contents
        gap_from, began = theirs.through + 1, record.created
        gap = ABSENT if other.restored_at is None else RESTORED
        if gap is RESTORED:
            first = _fill_restored(other, max(began, contents.restored_through or began))
            self._note_restored(other, began)
        else:
            first = fill_gap(theirs, began, gap) if gap_from <= began else None
        take_outcomes(record, theirs)
        record.created, record.through = min(began, theirs.created), max(record.through, theirs.through)
        if record.timetable and theirs.timetable and record.timetable.recurrence == theirs.timetable.recurrence:
            record.applied = min(record.applied, theirs.applied)
        # Today's schedule may have had a date in the gap, on which theirs had not come to its time yet.
        if record.timetable and record.timetable.period_class >= PeriodClass.DAY and gap_from <= began:
            first = gap_from if record.fill(gap_from, began, *gap) and first is None else first
        self._note_gap(first, now)
        contents.runs.merge(other.runs, most_runs)
        self.update(
            previous_names=tuple(dict.fromkeys((*contents.previous_names, *other.previous_names))),
            restored_backfills=tuple(sorted({*contents.restored_backfills, *other.restored_backfills})),
        )
        self._note_trouble(other.troubled_at or 0)

    def _note_restored(self, copy: Contents, until: int) -> None:
        contents = self.contents
        self.update(
            restored_backfills=tuple(sorted({*contents.restored_backfills, *copy.backfills})),
            restored_through=max(until, contents.restored_through or until),
        )

    def _note_gap(self, first: int | None, now: float) -> None:
        contents = self.contents
        self.version += 1
        if first is None:
            return
        is_still_listed = contents.gap_from is not None and now - (contents.gap_recorded_at or 0) < LISTED_FOR
        self.update(
            gap_from=min(first, contents.gap_from or first) if is_still_listed else first, gap_recorded_at=int(now)
        )
        self._note_trouble(int(now))

    def _add_failures(self, failures: FailureLog) -> None:
        self._set_failures(self.contents.runs.failures().merged(failures))

    def _set_failures(self, failures: FailureLog) -> None:
        if failures != self.contents.runs.failures():
            self.contents.runs.set_failures(failures)
            self.version += 1

    def _note_trouble(self, time: int) -> None:
        self.update(troubled_at=max(time, self.contents.troubled_at or 0) or None)

    def _changed(self, first: int, last: int) -> None:
        self.version += 1
        self.wake_waiters(first, last)


def _fill_restored(copy: Contents, until: int) -> int | None:
    record = copy.record
    changed = [fill_gap(record, until, RESTORED)]
    for plan_time, run in (map(int, entry.split()) for entry in copy.reruns):
        if (period := record.at(plan_time, extended=True)) and period.facts.runs < run:
            record.put(plan_time, Outcome.UNKNOWN, period.timetable, PeriodFacts(run, Detail.RESTORED))
            changed.append(plan_time)
    return min(filter(None, changed), default=None)
