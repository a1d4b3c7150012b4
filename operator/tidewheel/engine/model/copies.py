"""Tells whether an instance, or the request for its next run, has come from a backup."""

from tidewheel.api.status import has_started
from tidewheel.api.values import parse_time
from tidewheel.engine.model.objects import Instance
from tidewheel.periods.record import Outcome


def is_copy(instance: Instance) -> bool:
    """Its status has come from a backup, or from an etcd snapshot that someone has marked as restored."""
    status = instance.status
    # Both flags are there only if a status was patched over one of ours.
    if status.get("uid", instance.meta.uid) != instance.meta.uid or (has_started(status) and "notRun" in status):
        return True
    lost_owner = instance.origin is not None and instance.owner_uid is None
    was_moved = lost_owner or instance.seen_as not in (None, instance.meta.uid)
    if was_moved and "uid" not in status and instance.observed.run:  # version 0.1.0 wrote no UID
        return True
    restored_at = instance.job.recorder.contents.snapshot_restored_at
    if restored_at is None:
        return False
    # An instance that has outlived its Job has no timetable to tell when it was due.
    due = instance.due_time if instance.timetable or "dueTime" not in status else parse_time(status["dueTime"])
    if due > restored_at:
        return False
    return (parse_time(status["requestedAt"]) if "requestedAt" in status else instance.meta.created) < restored_at


def next_run_is_restored(instance: Instance) -> bool:
    """The request for it has come with a copy, so it may have had that run where it came from."""
    restored_at, asked_at = instance.job.recorder.contents.snapshot_restored_at, instance.rerun_asked_at
    next_run = instance.spec.run + instance.spec.rerun
    if (restored_at and asked_at and asked_at < restored_at) or instance.restored_run == str(next_run):
        return True
    return instance.meta.generation == 1 and is_copy(instance)


def is_unstarted_copy(instance: Instance) -> bool:
    """Its first run has not started here, and never will. So it does not show that its message was dealt with."""
    observed = instance.observed
    if observed.started or instance.spec.run > 1:
        return False
    return observed.outcome is Outcome.UNKNOWN or (observed.outcome is None and is_copy(instance))
