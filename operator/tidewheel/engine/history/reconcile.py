"""Decides which history a Job has: its own, that of a deleted or renamed Job, a restored copy, or a new one."""

from collections.abc import Iterator

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.api.status import JobStatus
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.history.reading import holds_history, read_head, read_status
from tidewheel.engine.model.history import Contents
from tidewheel.engine.model.objects import Job, history_summary
from tidewheel.engine.model.state import State
from tidewheel.engine.triggers.reconcile import apply_stored_positions, merge_positions
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.history import CalendarLookup
from tidewheel.periods.record import Record
from tidewheel.ports.metadata import Meta

KEPT_AFTER_DELETION = 90 * 86400
_LONGEST_DOWNTIME = 3600  # a Job that was away for longer has missed its periods


def reconcile_history(state: State, job: Job) -> bool:
    """Tells whether the record may have changed as a whole."""
    before = job.recorder.version, job.history_problem
    try:
        _reconcile(state, job)
        job.history_problem = None
    except Invalid as error:
        job.history_problem = error.cause
    return before != (job.recorder.version, job.history_problem)


def note_reruns(job: Job) -> None:
    """Their periods keep the last outcome meanwhile, which a restored copy must not take for the present one."""
    under_way = (each for each in job.open_periods.values() if each.observed.started and not each.is_live)
    job.recorder.update(reruns=tuple(f"{each.plan_time} {each.observed.run}" for each in under_way))


def calendar_lookup(state: State, job: Job) -> CalendarLookup:
    def lookup(name: str) -> WorkCalendar | None:
        calendar = state.calendars.get((job.key[0], name))
        return calendar.days if calendar else None

    return lookup


def unload_history(job: Job) -> None:
    # A head whose merge was never stored is the only copy of what it holds.
    job.histories.obsolete = {name: 0 for name, at in job.histories.obsolete.items() if job.recorder.is_stored(at)}
    job.recorder.load(Contents(Record(None, 0, 0)), stored=True)
    job.histories.head_name, job.histories.job_uids, job.histories.refusal = None, (), None
    job.histories.inherited.clear()
    job.wake_history_waiters()


def _reconcile(state: State, job: Job) -> None:
    histories, recorder = job.histories, job.recorder
    # Without a Job, a history that was never stored has nothing to keep.
    if histories.head_was_deleted or (histories.head_name and not job.exists and histories.head is None):
        unload_history(job)
        apply_stored_positions(state, job)
    if histories.head_name is None:
        _load(state, job)
        if histories.head_name:
            apply_stored_positions(state, job)
    histories.head_was_deleted = False
    if histories.head_name is None:
        return
    recorder.bind(calendar_lookup(state, job), state.settings.past)
    if (head := histories.head) and head.marked_restored and not histories.restore_mark_is_handled:
        histories.restore_mark_is_handled = True
        recorder.update(restored_at=int(state.now), snapshot_restored_at=int(state.now))
    if job.meta and job.exists:
        was_absent = _take_up(state, job, job.meta)
        _merge_others(state, job, job.meta)
        if was_absent:  # also for the pending periods that a merge has just brought
            recorder.record_absence(job.meta.created, state.now)
    elif recorder.contents.expires_at is None:
        recorder.update(job_deleted_at=_deletion_time(job, state.now), expires_at=int(state.now) + KEPT_AFTER_DELETION)


def _load(state: State, job: Job) -> None:
    histories, recorder, calendars = job.histories, job.recorder, calendar_lookup(state, job)
    if heads := histories.other_heads():
        head = max(
            heads,
            key=lambda each: (each.spec.get("jobUid") == job.uid and not each.is_copy, each.spec.get("through", "")),
        )
        recorder.load(read_head(histories, head, job.uid, calendars), stored=True)
        recorder.version += head.is_copy_for(job.uid)
        histories.head_name, histories.job_uids = head.name, (str(recorder.contents.job_uid),)
        return
    if (meta := job.meta) is None or not job.exists:
        return
    status: JobStatus = job.stored.read()
    if holds_history(status) and not histories.head_was_deleted:
        contents = read_status(status, meta, calendars)
        _require_calendar(job, contents)
        recorder.load(contents, stored=False, schedule_is_stored=True)
    elif former := next(_predecessors(job), None):
        recorder.load(_read_predecessor(state, job, former), stored=False)
        _note_inherited(job, former)
    else:
        # A Job that has had a history starts from now. From its creation, it would run all of its periods again.
        start = int(state.now) if histories.head_was_deleted or "jobHistory" in status else meta.created
        recorder.load(Contents(Record(None, start, start), job_uid=meta.uid), stored=False)
    # No two histories get one name, so a copy that is restored later finds its name free.
    histories.head_name = labels.hashed_name(
        job.name, "history", f"{meta.uid}/{recorder.record.created}/{int(state.now)}"
    )
    histories.job_uids = (meta.uid,)


def _take_up(state: State, job: Job, meta: Meta) -> bool:
    """Accounts for the time in which this history had no Job, or in which a copy of it lay in a backup. Tells whether
    the Job was away for too long to catch up."""
    recorder, contents, was_absent = job.recorder, job.recorder.contents, False
    if contents.job_uid == meta.uid and contents.restored_at is None and contents.expires_at is None:
        return False
    _require_calendar(job, contents)
    if contents.restored_at is not None:
        recorder.record_restore(max(contents.restored_at, meta.created), state.now)
        if job.stream:
            job.stream.positions.restored = True
    elif was_absent := meta.created - (contents.job_deleted_at or _deletion_time(job, state.now)) > _LONGEST_DOWNTIME:
        recorder.record_absence(meta.created, state.now)
    recorder.update(job_uid=meta.uid, job_deleted_at=None, expires_at=None, restored_at=None)
    recorder.hold_until_stored()  # until the history names this Job, a restart would not count its runs
    job.histories.job_uids = (*job.histories.job_uids[-3:], meta.uid)
    return was_absent


def _deletion_time(job: Job, now: float) -> int:
    """If the operator was down, the garbage collector's mark on the instances tells when it was.
    Without one, all of that time counts as downtime."""
    uid, removal = job.recorder.contents.job_uid, job.histories.removal
    marks = [instance.meta.deleted or int(now) for instance in job.instances if instance.owner_uid == uid]
    known = [*([removal[1]] if removal and removal[0] == uid else ()), *([max(marks)] if marks else ())]
    # Another history of the Job may have been the one to see it go.
    specs = (each.spec for each in job.histories.objects.values())
    dated = (parse_time(spec["jobDeletedAt"]) for spec in specs if "jobDeletedAt" in spec)
    known += [time for time in dated if time >= job.record.through]
    return min(known, default=int(now))


def _require_calendar(job: Job, contents: Contents) -> None:
    """Periods are about to be fixed for good, so they must not be guessed."""
    today = contents.record.timetable
    is_guessed = today and (today.provisional or (today.moves_periods and job.days is None))
    if today and is_guessed and job.calendar and job.calendar.key[1] == today.calendar_name:
        raise Invalid(*job.calendar.unusable())


def _merge_others(state: State, job: Job, meta: Meta) -> None:
    histories, calendars = job.histories, calendar_lookup(state, job)
    for head in histories.other_heads():
        _merge(state, job, read_head(histories, head, job.uid, calendars))
        histories.obsolete[head.name] = job.recorder.version
    if is_restored_status(job, status := job.stored.read()):
        contents = read_status(status, meta, calendars)
        contents.restored_at = meta.created
        _merge(state, job, contents)
    for former in _predecessors(job):
        _merge(state, job, _read_predecessor(state, job, former))
        _note_inherited(job, former)


def is_restored_status(job: Job, status: JobStatus) -> bool:
    """Whether a status of version 0.1.0 has been written over ours, and reaches further back than our history."""
    since, head = status.get("since"), job.histories.head_name
    if since is None or head is None or status.get("jobHistory", head) != head or since == status.get("through"):
        return False
    return job.meta is not None and since < format_time(min(job.record.created, job.meta.created))


def _merge(state: State, job: Job, other: Contents) -> None:
    _require_calendar(job, other)
    job.recorder.merge_earlier(other, job.runs_kept, state.now)
    if other.stream:
        other.stream.restored |= other.restored_at is not None
        merge_positions(job, other.stream)


def _predecessors(job: Job) -> Iterator[Job]:
    """The Jobs whose history this one is to take over now. Raises Invalid while it must wait for one."""
    for former in job.predecessors:
        is_listed = job.spec is not None and former.name in job.spec.previous_names
        is_taken = former.name in job.recorder.contents.previous_names
        # Created again under the name that it had before `former`, as by a revert.
        is_back = not is_listed and job.histories.head_name is None
        if former.exists:
            if is_listed and not is_taken:
                raise _must_wait(f"previousNames: Job {former.name} still exists; delete it")
            if is_back and former.spec and former.spec.previous_names:
                fix = "delete that, or remove its previousNames"
                raise _must_wait(f"its history has gone to Job {former.name}; {fix}")
        # One that is taken over still has its objects after a crash. Merging it again changes nothing.
        elif (is_listed or is_back or is_taken) and former.name not in job.histories.inherited:
            if former.history_problem:
                raise Invalid(*former.history_problem)
            if former.histories.head or former.histories.other_heads():
                if not _is_settled(former):
                    raise _must_wait(f"the last runs of Job {former.name} are being recorded")
                yield former


def _is_settled(former: Job) -> bool:
    unrecorded = any(
        instance.recorded_in is None and (instance.is_orphaned or instance.has_started) for instance in former.instances
    )
    contents = former.recorder.contents
    return (
        not unrecorded
        and contents.expires_at is not None
        and former.histories.stored_summary == history_summary(former)
    )


def _must_wait(message: str) -> Invalid:
    return Invalid(Reason.PREVIOUS_JOB, message)


def _read_predecessor(state: State, job: Job, former: Job) -> Contents:
    assert former.histories.head is not None
    contents = read_head(
        former.histories, former.histories.head, former.recorder.contents.job_uid, calendar_lookup(state, job)
    )
    for page in (*contents.period_pages, *contents.runs.pages):
        page.name = None  # they are written again, under this Job
    return contents


def _note_inherited(job: Job, former: Job) -> None:
    names = dict.fromkeys((*job.recorder.contents.previous_names, former.name))
    job.recorder.update(previous_names=tuple(name for name in names if name != job.name))
    job.histories.inherited[former.name] = job.recorder.version
