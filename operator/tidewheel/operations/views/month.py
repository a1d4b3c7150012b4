"""One Job: a month of its periods, with what the plan says of each, and one day's or hour's in detail."""

import asyncio
import time
from collections import Counter
from datetime import date

from pydantic import BaseModel, Field

from tidewheel.api.base import Invalid, Json
from tidewheel.engine import (
    Job,
    PlannedPeriod,
    UpstreamWait,
    calendar_remarks,
    dependency_remarks,
    planned_periods,
    timetable_of,
    upstreams_in_rules,
)
from tidewheel.operations.cluster import ObjectReader, not_found, require
from tidewheel.operations.job_loading import load, upstreams_of, zone_of
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.runs import run_rows
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.period_counts import PeriodCounts, summary, with_state
from tidewheel.periods.clock import EARLIEST, HOUR, LATEST, first_day_of, local_date, local_day, local_text, month_of
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import JOBS, Key

PAGE = 48


class MonthQuery(BaseModel):
    day: date | None = Field(None, ge=date(1901, 1, 1), le=date(2998, 1, 1))
    hour: int | None = Field(None, ge=EARLIEST, le=LATEST - HOUR)  # the start of one to list in place of the day
    state: str = ""
    page: int = Field(0, ge=0)


async def month(reader: ObjectReader, namespace: str, key: Key, query: MonthQuery) -> Json:
    """`namespace` is where to look for the instances that it blocks."""
    body = await require(reader, JOBS, key)
    job, no_preview = await _with_upstreams(reader, body)
    blocking = await read_blocking(reader, namespace)
    period_counts = PeriodCounts(job, await reader.instances_of(key), blocking)
    today = local_date(int(time.time()), period_counts.zone)
    chosen = (query.day or today).toordinal()
    days = []
    for day in range(first_day_of(month_of(chosen)), first_day_of(month_of(chosen) + 1)):
        lo, end, _ = local_day(day, period_counts.zone)
        modes = [] if no_preview else _modes(job, lo, end - 1)
        days.append(
            {"date": date.fromordinal(day).isoformat(), "cell": period_counts.cell(lo, end - 1), "modes": modes}
        )
        await asyncio.sleep(0)
    lo, end = local_day(chosen, period_counts.zone)[:2] if query.hour is None else (query.hour, query.hour + HOUR)
    counts = (period_counts.cell(lo, end - 1) or {}).get("counts", Counter())
    _, pager = page_of(range(counts[query.state] if query.state else counts.total()), query.page, PAGE)
    periods = period_counts.rows(lo, end - 1, pager["page"] * PAGE, PAGE, query.state)
    return {
        "job": {
            **summary(body, blocking),
            "nextPlanTime": body["status"].get("nextPlanTime"),
            "stream": body["status"].get("trigger"),
            "upstreams": [blocking.job_link(each) for each in dict.fromkeys(upstreams_of(body))],
            "parameters": sorted(job.compiled.definition.parameter_names) if job.compiled else [],
        },
        "blocking": [with_state(row) for row in blocking.roots_of(key) if row["kind"] != JOBS.kind],
        "runs": run_rows(job),
        "runsKept": job.runs_kept,
        "today": today.isoformat(),
        "day": date.fromordinal(chosen).isoformat(),
        "hour": None if query.hour is None else local_text(query.hour, period_counts.zone),
        "days": days,
        "noPreview": no_preview if job.record.timetable else None,
        "remarks": [] if no_preview else [*dependency_remarks(job), *calendar_remarks(job, lo, end - 1)],
        "upstreamsInRules": sorted(upstreams_in_rules(job.compiled)) if job.compiled and not no_preview else [],
        "counts": counts,
        **pager,
        "periods": [period | ({} if no_preview else _plan(job, period)) for period in periods],
    }


async def _with_upstreams(reader: ObjectReader, body: Json) -> tuple[Job, str | None]:
    """The Job as `plan` loads it, and the reason if it has no plan."""
    key = key_of(body)
    upstreams = await asyncio.gather(*(reader.find(JOBS, each) for each in upstreams_of(body)), return_exceptions=True)
    bodies = {key_of(each): each for each in (*upstreams, body) if isinstance(each, dict)}
    jobs = await load(reader, list(bodies.values()), with_instances=[each for each in bodies if each[0] == key[0]])
    if key not in jobs:
        raise not_found(JOBS, key)
    refusal = next((each.message for each in upstreams if isinstance(each, Invalid)), None)
    return jobs[key], refusal or _why_no_preview(jobs[key])


def _why_no_preview(job: Job) -> str | None:
    try:
        timetable_of(job)
    except Invalid as error:
        return error.message
    return None


def _modes(job: Job, lo: int, hi: int) -> list[Json]:
    decisions = Counter((row.forecast, _decided_by(row)) for row in planned_periods(job, lo, hi))
    return [{"mode": mode, "decidedBy": by, "count": n} for (mode, by), n in decisions.most_common() if mode]


def _decided_by(planned: PlannedPeriod) -> str | None:
    return planned.decided_by if planned.forecast == planned.mode else None


def _plan(job: Job, period: Json) -> Json:
    planned = next(planned_periods(job, period["instant"], period["instant"]), None)
    if planned is None or planned.instance != period["name"]:
        return {}
    is_canceled = planned.forecast == Outcome.CANCELED
    return {
        "mode": planned.forecast,
        "decidedBy": _decided_by(planned),
        "canceledBy": planned.canceled_by.name_seen_from(job) if planned.canceled_by and is_canceled else None,
        "error": str(planned.error) if planned.error and planned.forecast in (Outcome.FAILED, planned.mode) else None,
        "dataDate": planned.data_date,
        "dueTime": planned.due_time,
        "waitsFor": [] if is_canceled else list(map(_wait, planned.waits)),
    }


def _wait(wait: UpstreamWait) -> Json:
    upstream = wait.upstream
    return {
        "namespace": upstream.key[0],
        "job": upstream.name,
        "first": local_text(wait.first, zone_of(upstream)),
        "last": local_text(wait.last, zone_of(upstream)),
        "count": upstream.record.count(wait.first, wait.last),
        "anyOne": wait.any_one,
    }
