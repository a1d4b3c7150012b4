"""The Backfills, unfinished and newest first, each with its periods that are under way or have not succeeded."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel, Field

from tidewheel.api import labels
from tidewheel.api.backfill import BACKFILL_ENDED
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.status import internal_error, unsuccessful_counts
from tidewheel.api.values import parse_time
from tidewheel.engine import BackfillPlan
from tidewheel.operations.backfills import parse_spec, planned, progress
from tidewheel.operations.cluster import ObjectReader, require
from tidewheel.operations.dependants import with_dependants
from tidewheel.operations.job_loading import load
from tidewheel.operations.object_fields import instance_row, key_of, phase_of, plan_time_sort_key
from tidewheel.operations.periods import Period, period_row
from tidewheel.operations.unanswered import has_unanswered_edit
from tidewheel.operations.views.blocking import Blocking, read_blocking
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.period_counts import with_state
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import BACKFILLS, INSTANCES, JOBS, Key

PAGE, FIRST_PERIODS = 100, 8
_UNSUCCESSFUL = (Outcome.FAILED, Outcome.CANCELED, Outcome.SKIPPED)


class BackfillsQuery(BaseModel):
    only: str = ""  # as namespace/name, one to show alone, with all of those periods
    page: int = Field(0, ge=0)


async def backfills(reader: ObjectReader, namespace: str, query: BackfillsQuery) -> Json:
    blocking = await read_blocking(reader, namespace)
    taken: defaultdict[Key, list[Json]] = defaultdict(list)
    for instance in await reader.list_objects(INSTANCES, namespace):
        name = instance["metadata"].get("labels", {}).get(labels.BACKFILL)
        if name and phase_of(instance) != Phase.SUCCEEDED:
            taken[instance["metadata"]["namespace"], name].append(instance_row(instance))
    if query.only:
        in_namespace, _, name = query.only.partition("/")
        body = await require(reader, BACKFILLS, (in_namespace, name))
        rows = {row["name"]: row for row in (*await _from_histories(reader, body), *taken[key_of(body)])}
        periods, pager = page_of(sorted(rows.values(), key=_ended_first), query.page, PAGE)
        return {**pager, "backfills": [_backfill(body, list(periods), len(rows), blocking)]}
    found = sorted(await reader.list_objects(BACKFILLS, namespace), key=_unfinished_and_new_last, reverse=True)
    bodies, pager = page_of(found, query.page, PAGE)
    listed = [(body, sorted(taken[key_of(body)], key=_ended_first)) for body in bodies]
    return {**pager, "backfills": [_backfill(body, its[:FIRST_PERIODS], len(its), blocking) for body, its in listed]}


def _unfinished_and_new_last(body: Json) -> tuple[bool, str]:
    return body["status"].get("phase") not in BACKFILL_ENDED, body["metadata"]["creationTimestamp"]


def _ended_first(row: Json) -> tuple[bool, int]:
    return row["phase"] not in FINISHED, plan_time_sort_key(row)


def _backfill(body: Json, periods: list[Json], found: int, blocking: Blocking) -> Json:
    """`periods` are some of the `found` that there are rows for. Its status may count more."""
    shown, spec = progress(body), body["spec"]
    return {
        **shown,
        **unsuccessful_counts(body["status"]),
        "ended": shown["phase"] in BACKFILL_ENDED,
        "failing": internal_error(body["status"]) is not None,
        "suspend": spec.get("suspend", False),
        "cancel": spec.get("cancel", False),
        "unanswered": has_unanswered_edit(body),
        "blocks": blocking.held_by({**shown, "kind": BACKFILLS.kind}),
        "jobLinks": [blocking.job_link((shown["namespace"], job)) for job in shown["jobs"]],
        "periods": [{**with_state(row), "blocks": blocking.held_by(row)} for row in periods],
        "periodsCounted": max(found, shown["running"] + shown["failed"]),
    }


async def _from_histories(reader: ObjectReader, backfill: Json) -> list[Json]:
    """The periods that it covers and that have ended without success, whether or not they still have an instance."""
    if not backfill["status"].get("failed"):
        return []
    namespace, spec = key_of(backfill)[0], parse_spec(backfill["spec"])
    roots = [body for name in dict.fromkeys(spec.jobs) if (body := await reader.find(JOBS, (namespace, name)))]
    jobs = await load(reader, (await with_dependants(reader, roots))[0] if spec.downstream else roots)
    scheduled = [job for key in map(key_of, roots) if (job := jobs.get(key)) and job.record.timetable]
    plan = await planned(spec, scheduled, parse_time(backfill["metadata"]["creationTimestamp"]))
    return [
        instance_row(body) if (body := await reader.find(INSTANCES, period.key)) else period_row(period)
        for period in _unsuccessful_periods(plan)
    ]


def _unsuccessful_periods(plan: BackfillPlan) -> Iterator[Period]:
    for job, periods in plan.jobs.items():
        for span in (span for lo, hi in periods.covered for span in job.record.stored(lo, hi)):
            if span.outcome in _UNSUCCESSFUL:
                yield from (Period(job, span.clip(plan_time, plan_time) or span) for plan_time in span.periods())
