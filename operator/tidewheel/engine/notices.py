"""Kubernetes Events, for what a person must act on."""

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.api.instance import Phase
from tidewheel.api.values import format_time, one_line
from tidewheel.engine.objects import Instance, Job
from tidewheel.engine.state import State
from tidewheel.ports.requests import EVENTS, INSTANCES, JOBS, Key, Priority, Resource, creation

_WAITS_FOR_A_PERSON = frozenset({"UpstreamFailed", "InvalidSteering"})


def about_job(state: State, job: Job, problem: Invalid) -> None:
    if job.meta and job.noticed != problem.message:
        job.noticed = problem.message
        notify(state, JOBS, job.key, job.meta.uid, problem.reason, problem.message, problem.message)


def about_phase(state: State, instance: Instance, phase: str, reason: str, message: str) -> None:
    if phase in (Phase.FAILED, Phase.PAUSED):
        about_instance(state, instance, phase, message)
    elif phase == Phase.WAITING_CONFIRMATION:
        about_instance(state, instance, phase, message, "Normal")
    elif reason == "Expired" or (phase == Phase.WAITING and reason in _WAITS_FOR_A_PERSON):
        about_instance(state, instance, reason, message)


def about_instance(state: State, instance: Instance, reason: str, message: str, kind: str = "Warning") -> None:
    notify(state, INSTANCES, instance.key, instance.meta.uid, reason, message, str(instance.spec.run), kind)


def notify(
    state: State,
    resource: Resource,
    key: Key,
    uid: str,
    reason: str,
    message: str,
    occasion: str,
    kind: str = "Warning",
) -> None:
    """One Event for each occasion, also across restarts, since its name comes from it."""
    name = f"{key[1]}.{labels.digest(f'{uid}/{reason}/{occasion}', 16)}"
    subject = {"apiVersion": resource.api_version, "kind": resource.kind, "namespace": key[0], "name": key[1]}
    event = {
        "metadata": {"namespace": key[0], "name": name},
        "involvedObject": {**subject, "uid": uid},
        "type": kind,
        "reason": reason,
        "message": one_line(message),
        "count": 1,
        "firstTimestamp": format_time(state.now),
        "lastTimestamp": format_time(state.now),
        "source": {"component": "tidewheel"},
    }
    tries = iter([creation(EVENTS, event)] * 3)
    state.want((key[0], name), Priority.BACKGROUND, lambda: next(tries, None))
