"""One Job: a month of its periods, with the mode that each will have, and one day's in detail."""

import asyncio
import time
from collections import Counter
from datetime import date
from itertools import islice

from pydantic import BaseModel, Field

from tidewheel.api.base import Invalid, Json
from tidewheel.engine import Job, planned_periods, timetable_of
from tidewheel.operations.cluster import ObjectReader, not_found, require
from tidewheel.operations.job_loading import load, upstreams_of
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.runs import run_rows
from tidewheel.operations.views.period_counts import PeriodCounts, summary
from tidewheel.periods.clock import first_day_of, local_date, local_day, local_text, month_of
from tidewheel.ports.requests import JOBS, Key

PAGE = 48


class MonthQuery(BaseModel):
    day: date | None = Field(None, ge=date(1901, 1, 1), le=date(2998, 1, 1))
    page: int = Field(0, ge=0)


async def month(reader: ObjectReader, key: Key, query: MonthQuery) -> Json:
    body = await require(reader, JOBS, key)
    upstreams = await asyncio.gather(*(reader.find(JOBS, each) for each in upstreams_of(body)), return_exceptions=True)
    readable = [each for each in upstreams if isinstance(each, dict)]
    if (job := (await load(reader, [body, *readable], with_instances=[key])).get(key)) is None:
        raise not_found(JOBS, key)
    period_counts = PeriodCounts(job, {key_of(instance): instance for instance in await reader.instances_of(key)})
    today = local_date(int(time.time()), period_counts.zone)
    chosen = (query.day or today).toordinal()
    refusal = next((each.message for each in upstreams if isinstance(each, Invalid)), None)
    no_preview = refusal or _why_no_preview(job)
    days = []
    for day in range(first_day_of(month_of(chosen)), first_day_of(month_of(chosen) + 1)):
        lo, end, _ = local_day(day, period_counts.zone)
        modes = {} if no_preview else _modes(job, lo, end - 1)
        days.append({"date": date.fromordinal(day).isoformat(), "cell": period_counts.cell(lo, end - 1), **modes})
        await asyncio.sleep(0)
    lo, end, _ = local_day(chosen, period_counts.zone)
    periods = period_counts.rows(lo, end - 1, query.page * PAGE, PAGE)
    return {
        "job": {
            **summary(body),
            "nextPlanTime": body["status"].get("nextPlanTime"),
            "upstreams": upstreams_of(body),
            "parameters": sorted(job.compiled.definition.parameter_names) if job.compiled else [],
        },
        "runs": run_rows(job),
        "today": today.isoformat(),
        "day": date.fromordinal(chosen).isoformat(),
        "days": days,
        "noPreview": no_preview if job.record.timetable else None,
        "page": query.page,
        "pageSize": PAGE,
        "periods": [period | ({} if no_preview else _plan(job, period)) for period in periods],
    }


def _why_no_preview(job: Job) -> str | None:
    try:
        timetable_of(job)
    except Invalid as error:
        return error.message
    return None


def _modes(job: Job, lo: int, hi: int) -> Json:
    decisions = Counter((row.mode, row.decided_by) for row in planned_periods(job, lo, hi))
    return {"modes": [{"mode": mode, "decidedBy": by, "count": n} for (mode, by), n in decisions.most_common()]}


def _plan(job: Job, period: Json) -> Json:
    planned = next(planned_periods(job, period["instant"], period["instant"]), None)
    if planned is None or planned.instance != period["name"]:
        return {}
    waits = [
        {"job": wait.upstream.name, "first": times[0], "count": wait.upstream.record.count(wait.first, wait.last)}
        for wait in planned.waits
        if (times := [local_text(plan_time, timetable.zone) for plan_time, timetable in islice(wait.periods(), 1)])
    ]
    facts = {"mode": planned.mode, "decidedBy": planned.decided_by, "dataDate": planned.data_date}
    return {**facts, "dueTime": planned.due_time, "waitsFor": waits}
