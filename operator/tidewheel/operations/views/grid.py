"""Jobs by period: one page of Jobs, over days or hours."""

import time
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.operations.attention import attention
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.period_counts import PeriodCounts, summary
from tidewheel.operations.views.search import search
from tidewheel.periods.clock import HOUR, local_date, local_day
from tidewheel.ports.requests import JOBS

PAGE = 50
DAYS, HOURS = 21, 24


class GridQuery(BaseModel):
    search: str = ""
    troubled: bool = False
    scale: Literal["day", "hour"] = "day"
    today: date = Field(default_factory=date.today)  # the viewer's
    back: int = Field(0, ge=-1000, le=1000)  # whole screens
    page: int = Field(0, ge=0)


async def grid(reader: ObjectReader, namespace: str, query: GridQuery) -> Json:
    found = sorted(search(await reader.list_objects(JOBS, namespace), query.search), key=key_of)
    blocking = await read_blocking(reader, namespace)
    if query.troubled:
        troubled = {
            (item["namespace"], item["job"]) for item in (await attention(reader, namespace, None, ()))["items"]
        }
        found = [job for job in found if key_of(job) in troubled or blocking.roots_of(key_of(job))]
    bodies, pager = page_of(found, query.page, PAGE)
    jobs = await load(reader, bodies, with_instances=[key_of(body) for body in bodies])
    last_day = query.today.toordinal() + 1 - query.back * DAYS
    last_hour = (int(time.time()) // HOUR + 2 - query.back * HOURS) * HOUR
    days, hours = range(last_day - DAYS + 1, last_day + 1), range(last_hour - (HOURS - 1) * HOUR, last_hour + 1, HOUR)
    rows = []
    for body in bodies:
        if (job := jobs.get(key_of(body))) is None:
            continue
        period_counts = PeriodCounts(job, await reader.instances_of(job.key), blocking)
        if query.scale == "day":
            bounds = [local_day(day, period_counts.zone)[:2] for day in days]
        else:
            bounds = [(hour, hour + HOUR) for hour in hours]
        cells = [
            (cell := period_counts.cell(lo, end - 1))
            and {**cell, "date": local_date(lo, period_counts.zone).isoformat()}
            for lo, end in bounds
        ]
        rows.append({**summary(body, blocking), "cells": cells})
    columns = [date.fromordinal(day).isoformat() for day in days] if query.scale == "day" else list(hours)
    return {**pager, "columns": columns, "rows": rows}
