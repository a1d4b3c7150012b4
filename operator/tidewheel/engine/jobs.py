"""A Job that is new, edited or gone: its links to other objects, its record, and the schedule in force."""

from collections.abc import Callable

from tidewheel.api.base import Invalid
from tidewheel.api.status import JobStatus
from tidewheel.api.values import parse_time
from tidewheel.engine import falling_due, notices, pinning, streams
from tidewheel.engine.agenda import Stage
from tidewheel.engine.backlog import drop_backlog
from tidewheel.engine.linking import period_name
from tidewheel.engine.objects import Job, Pinning, Terms
from tidewheel.engine.positions import Positions
from tidewheel.engine.state import State
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import local_date
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.timetable import PeriodClass, Timetable, recurrence_of, timetable
from tidewheel.ports.requests import JOBS

ALL_TIME = (-(2**62), 2**62)


def read_job(state: State, job: Job) -> None:
    reborn = job.loaded_uid != job.uid or job.unreadable is not None
    _link(state, job)
    if reborn:
        _load(state, job)
    if job.exists and not job.unreadable:
        _follow_spec(state, job)
        pinning.pin(state, job)
    streams.read_trigger(state, job, reborn=reborn)
    drop_backlog(job)
    job.refusal = None  # the edit may have withdrawn that instance; if not, the next try tells
    job.queue.set_limit(job.spec.concurrency if job.spec else 1)
    for instance in job.instances:
        early = instance.is_period and instance.plan_time > job.record.through
        if reborn or early or instance in job.open or instance.from_stream:
            instance.linked = False
            instance.recorded = None if early else instance.recorded
            state.touch(Stage.LINK_INSTANCE, instance)
    state.periods_changed(job, *ALL_TIME)
    for affected in (job, *job.dependants):
        state.touch(Stage.READINESS, affected)
    for portion in job.portions:
        state.touch(Stage.PORTION, portion)
    state.touch(Stage.CLOCK, job)


def _link(state: State, job: Job) -> None:
    namespace, spec = job.key[0], job.spec if job.exists else None
    calendar = state.calendar((namespace, spec.calendar.name)) if spec and spec.calendar else None
    if job.calendar and job.calendar is not calendar:
        del job.calendar.users[job]
        if job.calendar.meta is None and not job.calendar.users:
            state.calendars.pop(job.calendar.key, None)
    job.calendar = calendar
    if calendar:
        calendar.users[job] = None
    for upstream in job.upstreams:
        upstream.dependants.pop(job, None)
        state.touch(Stage.UPKEEP, upstream)
    job.upstreams = [state.job((d.namespace or namespace, d.job)) for d in (spec.dependencies if spec else ())]
    for upstream in job.upstreams:
        upstream.dependants[job] = None
    if job.cycle or (job.upstreams and job.dependants):
        state.rewired[job] = None
        state.touch(Stage.CYCLES, state)


def _calendars(state: State, job: Job) -> Callable[[str], WorkCalendar | None]:
    def lookup(name: str) -> WorkCalendar | None:
        calendar = state.calendars.get((job.key[0], name))
        return calendar.days if calendar else None

    return lookup


def _load(state: State, job: Job) -> None:
    status: JobStatus = job.stored.read() if job.exists else {}
    created = job.meta.created if job.meta else 0
    record = Record(None, created, created)
    job.terms = job.unreadable = None
    try:
        Positions.read(status.get("trigger", {}))
        if status.keys() & {"since", "through", "history", "pending"}:
            record.created, record.through = parse_time(status["since"]), parse_time(status["through"])
            job.terms = Terms(status.get("recurrence"), status.get("suspended", False))
            if job.terms.recurrence:
                record.timetable = timetable(job.terms.recurrence, None)
            record.load(dict(status), _calendars(state, job))
    except (Invalid, LookupError, TypeError, ValueError) as error:
        record, job.terms = Record(None, created, created), None
        cause = f"{error} is missing" if isinstance(error, KeyError) else error.__cause__ or error
        fix = "run the version that wrote it, restore the status, or recreate the Job"
        job.unreadable = Invalid("InvalidHistory", f"status: its history cannot be read ({cause}); {fix}")
    job.record, job.stored_terms, job.stored_version = record, job.terms, record.version
    job.conditions = status.get("conditions", [])
    revision = status.get("revision")
    job.pinning = Pinning(current=revision, stored=revision, earlier=status.get("revisions", []))
    job.stranded.clear()
    for instance in job.instances:
        instance.recorded = None
    job.loaded_uid = job.uid


def _follow_spec(state: State, job: Job) -> None:
    """Periods that fell due under the old terms are recorded first, so an edit loses none."""
    record, spec = job.record, job.spec
    unchanged = record.version == job.stored_version
    record.rebind(_calendars(state, job))
    if unchanged:
        job.stored_version = record.version
    if spec is None:
        return
    if job.terms and job.terms.suspended != spec.suspend:
        falling_due.advance(state, job, min(job.suspend_set_at or state.now, state.now))
        job.terms = job.terms._replace(suspended=spec.suspend)
    try:
        recurrence = recurrence_of(spec.schedule, spec.time_zone, spec.calendar) if spec.schedule else None
        edited = timetable(recurrence, job.days) if recurrence else None
    except Invalid as error:
        job.invalid = error.with_traceback(None)  # the last good schedule goes on making periods, which wait
        return
    if job.terms and job.terms.recurrence != recurrence and not falling_due.is_blind(job):
        falling_due.advance(state, job, state.now)
        falling_due.move_on(record, max(record.through, int(state.now)), had_periods=False)
        # A period that ended early shares a span with those before it, which would hide the new ones between.
        early = record.after(record.through)
        while early is not None and record.remove(early):
            early = record.after(early)
        _note_a_lost_date(state, job, edited)
    record.timetable = edited
    job.terms = Terms(recurrence, spec.suspend)


def _note_a_lost_date(state: State, job: Job, edited: Timetable | None) -> None:
    """Moving today's period into the past runs nothing by surprise, but must not lose the date in silence."""
    record, old = job.record, job.record.timetable
    if (
        job.meta is None
        or old is None
        or edited is None
        or min(old.period_class, edited.period_class) < PeriodClass.DAY
    ):
        return
    coming, passed = record.after(record.through), edited.before(record.through + 1)
    if coming is None or passed is None or passed <= record.created:
        return
    if local_date(coming, old.zone) == local_date(passed, edited.zone) and record.at(passed) is None:
        record.put(passed, Outcome.MISSED, edited)
        told = f"the edit moved {period_name(job, passed, edited)} into the past, so it is Missed; rerun or backfill it"
        notices.notify(state, JOBS, job.key, job.meta.uid, "PeriodMissed", told, told)
