"""Jobs by period: one page of Jobs, over days or hours."""

import time
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.api.selectors import matcher
from tidewheel.operations.attention import attention
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load
from tidewheel.operations.label_selectors import job_labels
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.views.period_counts import PeriodCounts, summary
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


def search(jobs: list[Json], text: str) -> list[Json]:
    """By label selector if the text is one with a value, else by words of the name, owner and description."""
    if "=" in text:
        matches = matcher(text)
        return [job for job in jobs if matches(job_labels(job))]
    words = text.casefold().split()

    def has_words(job: Json) -> bool:
        searched = " ".join(
            (*key_of(job)[1:], job["spec"].get("owner", ""), job["spec"].get("description", ""))
        ).casefold()
        return all(word in searched for word in words)

    return list(filter(has_words, jobs))


async def grid(reader: ObjectReader, namespace: str, query: GridQuery) -> Json:
    found = sorted(search(await reader.list_objects(JOBS, namespace), query.search), key=key_of)
    if query.troubled:
        troubled = {
            (item["namespace"], item["job"]) for item in (await attention(reader, namespace, None, ()))["items"]
        }
        found = [job for job in found if key_of(job) in troubled]
    page = min(query.page, max(len(found) - 1, 0) // PAGE)
    bodies = found[page * PAGE : (page + 1) * PAGE]
    jobs = await load(reader, bodies, with_instances=[key_of(body) for body in bodies])
    last_day = query.today.toordinal() + 1 - query.back * DAYS
    last_hour = (int(time.time()) // HOUR + 2 - query.back * HOURS) * HOUR
    days, hours = range(last_day - DAYS + 1, last_day + 1), range(last_hour - (HOURS - 1) * HOUR, last_hour + 1, HOUR)
    rows = []
    for body in bodies:
        if (job := jobs.get(key_of(body))) is None:
            continue
        period_counts = PeriodCounts(
            job, {key_of(instance): instance for instance in await reader.instances_of(job.key)}
        )
        if query.scale == "day":
            bounds = [local_day(day, period_counts.zone)[:2] for day in days]
        else:
            bounds = [(hour, hour + HOUR) for hour in hours]
        cells = [
            (cell := period_counts.cell(lo, end - 1))
            and {**cell, "date": local_date(lo, period_counts.zone).isoformat()}
            for lo, end in bounds
        ]
        rows.append({**summary(body), "cells": cells})
    columns = [date.fromordinal(day).isoformat() for day in days] if query.scale == "day" else list(hours)
    return {"total": len(found), "page": page, "pageSize": PAGE, "columns": columns, "rows": rows}
