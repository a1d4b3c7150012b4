"""Reads a history from its objects, or from the status of a Job that has none yet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import orjson

from tidewheel.api.base import Invalid, Json
from tidewheel.api.history import FORMAT
from tidewheel.api.reasons import Reason
from tidewheel.api.status import JobStatus
from tidewheel.api.values import parse_time
from tidewheel.engine.model.history import AppliedSchedule, Contents, HistoryObject, JobHistories
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.run_log import Page, RunLog
from tidewheel.periods.history import CalendarLookup, bind, unpack_spans
from tidewheel.periods.record import Record, Segment
from tidewheel.periods.status_spans import read_status_spans
from tidewheel.ports.metadata import Meta

_STATUS_FIELDS = frozenset({"since", "through", "history", "pending", "trigger"})
TIME_FIELDS = {
    "jobDeletedAt": "job_deleted_at",
    "expiresAt": "expires_at",
    "restoredAt": "restored_at",
    "restoredThrough": "restored_through",
    "snapshotRestoredAt": "snapshot_restored_at",
    "troubledAt": "troubled_at",
    "gapFrom": "gap_from",
    "gapRecordedAt": "gap_recorded_at",
    "periodsFrom": "periods_from",
}
LIST_FIELDS = {
    "previousNames": "previous_names",
    "backfills": "backfills",
    "restoredBackfills": "restored_backfills",
    "reruns": "reruns",
}


def read_head(histories: JobHistories, head: HistoryObject, job_uid: str | None, calendars: CalendarLookup) -> Contents:
    spec, is_copy = head.spec, head.is_copy_for(job_uid)
    with _unreadable(
        f"JobHistory {head.name}", "run the version that wrote it, restore it, or delete it to start afresh"
    ):
        if spec.get("format", FORMAT) != FORMAT:
            raise ValueError(f"it has format {spec['format']}")
        period_pages = _pages(histories, spec.get("periodPages", ()), "periods")
        texts = (*(page.text for page in period_pages), spec.get("periods", ""))
        spans = (span for text in texts for span in unpack_spans(text, calendars))
        contents = _contents(spec, spans, calendars)
        run_pages = _pages(histories, spec.get("runPages", ()), "runs")
        contents.runs = RunLog(spec.get("runs", ""), run_pages, spec.get("failures", ""))
        # These are unpacked once, so that damage shows now, and not in the middle of a run.
        contents.runs.runs()
        contents.runs.failures()
        if "stream" in spec:
            contents.stream = _positions(spec["stream"], is_restored=is_copy or head.marked_restored)
        contents.period_pages, contents.job_uid = period_pages, spec.get("jobUid")
        for name, attribute in TIME_FIELDS.items():
            setattr(contents, attribute, parse_time(spec[name]) if name in spec else None)
        for name, attribute in LIST_FIELDS.items():
            setattr(contents, attribute, tuple(spec.get(name, ())))
    if is_copy:
        contents.restored_at = head.meta.created
    return contents


def _positions(text: str, *, is_restored: bool) -> Positions:
    """The instance of an unfinished message may not be restored. One that had started marks it as done again."""
    fields = orjson.loads(text)
    positions = Positions.read(fields)
    for partition, offset in fields.get("unfinished", ()) if is_restored else ():
        positions.take_back(partition, offset)
    return positions


def holds_history(status: JobStatus) -> bool:
    """Whether it is a status of version 0.1.0, which held the Job's whole history."""
    return "jobHistory" not in status and not _STATUS_FIELDS.isdisjoint(status)


def read_status(status: JobStatus, meta: Meta, calendars: CalendarLookup) -> Contents:
    with _unreadable("status: its history", "run the version that wrote it, restore the status, or recreate the Job"):
        fields = {"suspended": False, **status}
        contents = _contents(fields, read_status_spans(fields, calendars), calendars)
        contents.stream = Positions.read(status["trigger"]) if "trigger" in status else None
    record, contents.job_uid = contents.record, meta.uid
    # A status that an operator wrote before this Job was created has come from a copy.
    if "conditions" in status and record.created < meta.created and record.through <= meta.created:
        contents.restored_at = meta.created
    return contents


def _contents(fields: Json, spans: Iterable[Segment], calendars: CalendarLookup) -> Contents:
    schedule = AppliedSchedule(fields.get("recurrence"), fields["suspended"]) if "suspended" in fields else None
    today = bind(schedule.recurrence, calendars) if schedule and schedule.recurrence else None
    since, through, applied = fields["since"], fields["through"], fields.get("appliedAt") or fields["since"]
    return Contents(Record(today, parse_time(since), parse_time(through), spans, parse_time(applied)), schedule)


def _pages(histories: JobHistories, entries: Iterable[str], part: str) -> list[Page]:
    pages = []
    for name, mark in map(str.split, entries):
        if name not in histories.objects:
            raise ValueError(f"its page {name} is missing")
        pages.append(Page(histories.objects[name].spec.get(part, ""), int(mark), name))
    return pages


@contextmanager
def _unreadable(subject: str, fix: str) -> Iterator[None]:
    try:
        yield
    except (Invalid, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Invalid(Reason.INVALID_HISTORY, f"{subject} cannot be read ({cause}); {fix}") from None
