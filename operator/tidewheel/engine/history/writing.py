"""Stores a Job's history, and deletes the objects that are no longer part of it."""

from collections.abc import Callable
from functools import partial

import orjson

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.history import FORMAT
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import format_time
from tidewheel.engine.history.reading import LIST_FIELDS, TIME_FIELDS
from tidewheel.engine.history.reconcile import unload_history
from tidewheel.engine.model.history import Contents, HistoryObject
from tidewheel.engine.model.objects import Job, history_summary, stream_for_history
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.run_log import Page
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import SUMMARY_INTERVAL, State
from tidewheel.periods.clock import EARLIEST, LATEST
from tidewheel.periods.history import pack_spans
from tidewheel.ports.metadata import merge_patch
from tidewheel.ports.requests import HISTORIES, REFUSALS, Priority, Request, Response, creation, deletion, encode

# The head is rewritten twice for each run, so it holds few spans. Pages are seldom rewritten, and hold many.
_MOST_IN_HEAD, _LEFT_IN_HEAD, _MOST_IN_PAGE = 400, 100, 3000
# A page may be restored before its head.
_KEPT_WITHOUT_HEAD = 86400


def queue_history_write(state: State, job: Job) -> None:
    histories, expires_at = job.histories, job.recorder.contents.expires_at
    if histories.head_name and expires_at is not None and not job.exists:
        if state.now < expires_at:
            state.requeue(Stage.JOB_UPKEEP, job, at=expires_at)
        else:
            _discard_history(state, job)
    if (histories.head_name and histories.stored_summary != history_summary(job)) or _unwanted(state, job):
        awaited = job.awaiting_history or job.successors or not job.recorder.schedule_is_stored
        priority = Priority.STATUS if awaited else Priority.BACKGROUND
        state.queue_write((job, HISTORIES), priority, lambda: _next_request(state, job), SUMMARY_INTERVAL)


def _discard_history(state: State, job: Job) -> None:
    """Only the one that is loaded. Another that has not been merged into it is loaded next."""
    if job.histories.head_name:
        job.histories.obsolete[job.histories.head_name] = 0
    unload_history(job)
    state.requeue(Stage.JOB_SPEC, job)


def _next_request(state: State, job: Job) -> Request | None:
    histories = job.histories
    is_current = histories.head_name and not histories.head_was_deleted and (job.exists or histories.head)
    if is_current and histories.stored_summary != history_summary(job) and (request := _store(state, job)):
        request.shown_codes = REFUSALS
        return request
    if unwanted := _unwanted(state, job):
        return deletion(HISTORIES, unwanted.key, unwanted.meta.uid)
    return None


def _store(state: State, job: Job) -> Request | None:
    histories, recorder, contents, head = job.histories, job.recorder, job.recorder.contents, job.histories.head
    head_name = histories.head_name
    assert head_name is not None
    recent_periods = _paginate_periods(contents)
    for part, pages in (("periods", contents.period_pages), ("runs", contents.runs.pages)):
        for page in pages:
            # With the head's version in it, the name of a page that is being deleted never comes up again.
            seed = f"{head_name}/{head and head.meta.version}/{page.mark}/{page.text}"
            page.name = page.name or labels.hashed_name(job.name, part, seed)
            if page.name not in histories.objects:
                return _creation(job, page.name, {"pageOf": head_name, part: page.text}, job.requeue_upkeep)
    spec = _head_spec(job, recent_periods)
    summary, schedule, version = history_summary(job), recorder.schedule, recorder.version

    def on_stored() -> None:
        if histories.head_name != head_name:
            return
        # A head that has just been created is written once more, to note its own UID.
        histories.stored_summary = summary if head else ()
        recorder.mark_stored(schedule, version)
        if job.stream:
            job.stream.stored = Positions.read(orjson.loads(spec.get("stream", "{}")))
        _on_history_stored(state, job)

    if head is None:
        return _creation(job, head_name, {**spec, "sentAt": format_time(state.now)}, on_stored)
    spec = {"job": job.name, "format": FORMAT, **spec}
    changes = {name: spec.get(name) for name in spec.keys() | head.spec.keys() if spec.get(name) != head.spec.get(name)}
    if not (changes or head.marked_restored or recorder.stored_schedule_is_in_doubt):
        on_stored()
        return None
    recorder.mark_sent()
    unmark = (
        {"annotations": {labels.RESTORED: None}} if head.marked_restored and histories.restore_mark_is_handled else {}
    )
    request = merge_patch(HISTORIES, head.key, head.meta, {"metadata": unmark, "spec": changes})
    request.on_response = partial(_on_response, job, on_stored)
    return request


def _on_history_stored(state: State, job: Job) -> None:
    for former in job.predecessors:
        version = job.histories.inherited.get(former.name)
        if version is not None and job.recorder.is_stored(version):
            del job.histories.inherited[former.name]
            if not former.exists:
                _discard_history(state, former)
    job.wake_history_waiters()
    state.wake_job_waiters(job)
    job.wake_backfills()
    job.requeue_upkeep()


def _creation(job: Job, name: str, spec: Json, on_stored: Callable[[], None]) -> Request:
    metadata = {"namespace": job.key[0], "name": name, "labels": {labels.JOB: job.name}}
    body = {"metadata": metadata, "spec": {"job": job.name, "format": FORMAT, **spec}}
    return creation(HISTORIES, body, partial(_on_response, job, on_stored))


def _on_response(job: Job, on_stored: Callable[[], None], response: Response) -> None:
    if response.ok:
        job.histories.refusal = None
        on_stored()
    elif response.refused and job.histories.refusal is None:
        message = f"the API server refuses its JobHistory, so no result is kept: {response.message}"
        job.histories.refusal = Cause(Reason.HISTORY_REFUSED, message)
        job.requeue_upkeep()


def _head_spec(job: Job, periods: str) -> Json:
    contents, record, head = job.recorder.contents, job.record, job.histories.head
    stream = stream_for_history(job)
    times = {name: getattr(contents, attribute) for name, attribute in TIME_FIELDS.items()}
    times |= {"since": record.created, "through": record.through, "appliedAt": record.applied}
    spec = {
        "periods": periods,
        "runs": contents.runs.recent,
        "failures": contents.runs.packed_failures,
        "periodPages": [f"{page.name} {page.mark}" for page in contents.period_pages],
        "runPages": [f"{page.name} {page.mark}" for page in contents.runs.pages],
        "recurrence": contents.schedule and contents.schedule.recurrence,
        "suspended": contents.schedule and contents.schedule.suspended,
        "stream": stream and encode(stream).decode(),
        "jobUid": contents.job_uid,
        "ownUid": head and head.meta.uid,
        **{name: format_time(time) for name, time in times.items() if time is not None},
        **{name: list(getattr(contents, attribute)) for name, attribute in LIST_FIELDS.items()},
    }
    return {name: value for name, value in spec.items() if value or value is False}


def _paginate_periods(contents: Contents) -> str:
    """Packs afresh the pages whose periods have changed, and returns the periods that stay in the head."""
    record, changed = contents.record, contents.record.take_changes()
    pages, recent = list(contents.period_pages), record.stored(contents.periods_from or EARLIEST, LATEST)
    if len(recent) > _MOST_IN_HEAD:
        recent = recent[-_LEFT_IN_HEAD:]
        pages, contents.periods_from = pages or [Page("", EARLIEST)], recent[0].first
        changed.add(pages[-1].mark, pages[-1].mark)
    ends = [*(page.mark for page in pages[1:]), contents.periods_from or EARLIEST]
    result = []
    for page, end in zip(pages, ends, strict=False):
        if changed.first_within(page.mark, end - 1) is None:
            result.append(page)
            continue
        spans = record.stored(page.mark, end - 1)
        for start in range(0, len(spans) or 1, _MOST_IN_PAGE):
            packed = Page(pack_spans(spans[start : start + _MOST_IN_PAGE]), spans[start].first if start else page.mark)
            result.append(page if (packed.text, packed.mark) == (page.text, page.mark) else packed)
    contents.period_pages = result
    return pack_spans(recent)


def _unwanted(state: State, job: Job) -> HistoryObject | None:
    """A head goes before its pages, so that no head is ever left with a page missing."""
    histories, head = job.histories, job.histories.head
    if len(histories.objects) == (head is not None):
        histories.obsolete.clear()
        return None
    contents = job.recorder.contents
    stored = (*head.spec.get("periodPages", ()), *head.spec.get("runPages", ())) if head else ()
    in_use = {page.name for page in (*contents.period_pages, *contents.runs.pages)} | {
        entry.split()[0] for entry in stored
    }
    # While a write of the head is in doubt, it may yet come to name any of its pages.
    is_settled = histories.stored_summary == history_summary(job)
    for each in histories.objects.values():
        if each.head_name == histories.head_name:
            unwanted = is_settled and not each.is_head and each.name not in in_use
        elif each.head_name in histories.obsolete:
            merged = job.recorder.is_stored(histories.obsolete[each.head_name])
            unwanted = merged and (each.is_head or each.head_name not in histories.objects)
        elif each.head_name not in histories.objects:
            unwanted = state.now >= each.meta.created + _KEPT_WITHOUT_HEAD
            if not unwanted:
                state.requeue(Stage.JOB_UPKEEP, job, at=each.meta.created + _KEPT_WITHOUT_HEAD)
        else:
            unwanted = False
        if unwanted:
            return each
    return None
