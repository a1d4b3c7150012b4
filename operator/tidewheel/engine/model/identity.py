"""Which period an instance is, going by its name, its spec and its Job's record."""

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.api.instance import Phase
from tidewheel.api.values import parse_time
from tidewheel.engine.model.objects import Instance
from tidewheel.periods.clock import parse_bound, parse_stamp, zone
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable


def plan_time_of(instance: Instance) -> int:
    job, written = instance.job, instance.written_time
    if instance.origin is None and not instance.read_error and (seen := instance.status.get("planTime")):
        return parse_time(seen)  # a later change of zone must not move it
    try:
        timetable = job.record.timetable
        local = timetable.zone if timetable else zone(job.spec.time_zone if job.spec else "UTC")
        if written:
            return parse_bound(written, local, end=False)
        named = parse_stamp(instance.name.removeprefix(f"{job.name}-"), local)
        if named is not None and timetable_if_period(instance, named):
            return named
    except Invalid:
        pass  # the instance or its Job reports the bad value in its status
    return instance.meta.created


def needs_no_record(instance: Instance) -> bool:
    """It was started by hand and is surely no period, so nothing would run again if its Job's record lacked it."""
    stamp = parse_stamp(instance.name.removeprefix(f"{instance.job.name}-"), zone("UTC"))
    return instance.origin is None and not instance.is_period and stamp is None


def timetable_if_period(instance: Instance, plan_time: int) -> Timetable | None:
    job = instance.job
    if instance.spec.event:
        return None
    period = job.record.at(plan_time, extended=instance.origin is not None)
    if instance.origin is not None and instance.is_owned:
        if period:
            return period.timetable
        return instance.first_timetable or job.record.timetable or instance.timetable
    if period and instance.name in job.period_names(plan_time, period.timetable):
        return period.timetable
    if period and not period.virtual and period.outcome is not Outcome.PENDING and _is_named_as_written(instance):
        return period.timetable  # it has the name that it had before a change of zone
    return instance.timetable if instance.phase != Phase.SCHEDULED else None


def precedence(instance: Instance) -> tuple[bool, int, str]:
    """Of two instances for one period the lower stays: the one that has been acted on, then the older."""
    return instance.phase == Phase.SCHEDULED, instance.meta.created, instance.name


def _is_named_as_written(instance: Instance) -> bool:
    stamp = (instance.written_time or "")[:16].replace("-", "").replace(":", "").replace("T", "-")
    return instance.name in (labels.instance_name(instance.job.name, stamp + again) for again in ("", "b"))
