"""Kubernetes Events, for what a person must act on."""

from tidewheel.api import labels
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import NEEDS_A_PERSON, Cause, Reason
from tidewheel.api.values import format_time, one_line, parse_time
from tidewheel.engine.model.objects import Instance, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import EVENTS, INSTANCES, JOBS, Key, Priority, Resource, creation

_TRIES = 3
# The objects of a folder are applied one by one, in any order, so these get an Event only if they last.
_CLEARED_BY_A_LATER_FILE = frozenset(
    {Reason.UPSTREAM_NOT_FOUND, Reason.UPSTREAM_UNSCHEDULED, Reason.CALENDAR_NOT_FOUND, Reason.DEPENDENCY_CYCLE}
)
_SECONDS_TO_APPLY = 30


def report_job_problem(state: State, job: Job, problem: Cause) -> None:
    """For a problem that the Job's stored status gives."""
    if job.meta is None or job.reported_problem == problem.message:
        return
    if problem.reason in _CLEARED_BY_A_LATER_FILE:
        report_at = parse_time(job.conditions[0]["lastTransitionTime"]) + _SECONDS_TO_APPLY
        if state.now < report_at:
            state.requeue(Stage.JOB_UPKEEP, job, at=report_at)
            return
    job.reported_problem = problem.message
    emit_event(state, JOBS, job.key, job.meta.uid, problem, problem.message)


def report_phase(state: State, instance: Instance, phase: str, reason: str, message: str) -> None:
    if phase in (Phase.FAILED, Phase.PAUSED):
        report_run(state, instance, Cause(phase, message))
    elif phase == Phase.WAITING_CONFIRMATION:
        report_run(state, instance, Cause(phase, message), "Normal")
    elif reason == Reason.EXPIRED or (phase == Phase.WAITING and reason in NEEDS_A_PERSON):
        report_run(state, instance, Cause(reason, message))


def report_run(state: State, instance: Instance, cause: Cause, event_type: str = "Warning") -> None:
    emit_event(state, INSTANCES, instance.key, instance.meta.uid, cause, str(instance.spec.run), event_type)


def emit_event(
    state: State, resource: Resource, key: Key, uid: str, cause: Cause, occasion: str, event_type: str = "Warning"
) -> None:
    """The Event's name comes from its reason and occasion, so a restart does not emit it again."""
    name = f"{key[1]}.{labels.digest(f'{uid}/{cause.reason}/{occasion}', 16)}"
    subject = {"apiVersion": resource.api_version, "kind": resource.kind, "namespace": key[0], "name": key[1]}
    event = {
        "metadata": {"namespace": key[0], "name": name},
        "involvedObject": {**subject, "uid": uid},
        "type": event_type,
        "reason": cause.reason,
        "message": one_line(cause.message),
        "count": 1,
        "firstTimestamp": format_time(state.now),
        "lastTimestamp": format_time(state.now),
        "source": {"component": "tidewheel"},
    }
    tries = iter([creation(EVENTS, event)] * _TRIES)
    state.queue_write((key[0], name), Priority.BACKGROUND, lambda: next(tries, None))
