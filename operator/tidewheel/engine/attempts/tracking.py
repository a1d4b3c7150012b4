"""Keeps the attempts in step with the batch Jobs and pods that the watches deliver."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.values import parse_time
from tidewheel.engine.attempts.pods import read_pod
from tidewheel.engine.attempts.results import POD_DELETED
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.model.workloads import BatchJob, Doubt
from tidewheel.ports.requests import LONG_TIMEOUT, Key

_REQUIRED_LABELS = (labels.ACTIVE, labels.INSTANCE, labels.INSTANCE_UID, labels.NODE)


def is_active(body: Json) -> bool:
    """Whether a batch Job or pod has all the labels of an attempt whose result is not stored yet."""
    found = body["metadata"].get("labels", {})
    return (
        all(label in found for label in _REQUIRED_LABELS)
        and all(found.get(label, "").isdecimal() for label in (labels.RUN, labels.ATTEMPT))
        and ("containers" not in body["spec"] or labels.BATCH_JOB in found)
    )


def on_batch_job(state: State, key: Key, body: Json) -> None:
    attempt = _attempt_for(state, key, body)
    attempt.batch = BatchJob.of(body)
    if attempt.batch.suspended:
        attempt.forget_refusal()
    annotations = body["metadata"].get("annotations", {})
    attempt.start_annotation = annotations.get(labels.START)
    if labels.SLOW_CREATION in annotations:
        created = parse_time(body["metadata"]["creationTimestamp"])
        attempt.awaited_until = max(attempt.awaited_until, created + LONG_TIMEOUT + 1)


def on_pod(state: State, key: Key, body: Json) -> None:
    attempt = state.pods.get(key) or _attempt_for(state, (key[0], body["metadata"]["labels"][labels.BATCH_JOB]), body)
    if key[1] not in attempt.pods:
        attempt.forget_refusal()
    attempt.pods[key[1]] = read_pod(body, attempt.pods.get(key[1]))
    state.pods[key] = attempt
    state.requeue(Stage.ATTEMPT, attempt)


def on_inactive_batch_job(state: State, key: Key) -> None:
    """It holds an attempt's name, so that cannot be created, and it no longer tells how the attempt went."""
    attempt = state.attempts.get(key)
    if attempt and attempt.batch is None:
        attempt.settle_submission(Submission.JOB_MISSING)
        state.requeue(Stage.ATTEMPT, attempt)


def on_batch_job_gone(state: State, key: Key) -> None:
    attempt = state.attempts[key]
    attempt.batch = None
    _after_deletion(state, attempt)


def on_pod_gone(state: State, key: Key) -> None:
    attempt = state.pods.pop(key)
    pod = attempt.pods.pop(key[1])
    # If it was not preempted after all, its batch Job ends, and the attempt is then found to be lost.
    if not (pod.is_preempted or pod.doubt is Doubt.PREEMPTED):
        attempt.result = attempt.result or pod.result or pod.early_result or POD_DELETED
    _after_deletion(state, attempt)


def attempt_name(instance: Instance, run: int, node: str, number: int) -> str:
    return labels.batch_job_name(instance.name, instance.meta.uid, run, node, number)


def add_attempt(state: State, instance: Instance, run: int, node: str, number: int, group: str | None) -> Attempt:
    """An attempt that has not been seen. Unless the caller submits it, it is looked for in the cluster."""
    namespace = instance.key[0]
    key = namespace, attempt_name(instance, run, node, number)
    if (seen := state.attempts.get(key)) and seen.was_submitted:
        # Its reconcile has failed before it could link it. A new one would know nothing of its pod.
        seen.is_linked, instance.activate().attempts[key[1]] = True, seen
        return seen
    task_group = state.group((namespace, group)) if group else None
    attempt = Attempt(key, instance.name, instance.meta.uid, run, node, number, task_group, is_linked=True)
    attempt.job_name = instance.job.name
    state.attempts[key] = instance.activate().attempts[key[1]] = attempt
    if task_group:
        task_group.slots.hold(attempt)
    state.requeue(Stage.ATTEMPT, attempt)
    return attempt


def stop_attempt(state: State, attempt: Attempt) -> None:
    if not attempt.stop_requested:
        attempt.request_stop(state.now)
        state.requeue(Stage.ATTEMPT, attempt)


def remove_attempt(state: State, attempt: Attempt) -> None:
    if state.attempts.get(attempt.key) is attempt:
        del state.attempts[attempt.key]
    state.work_queue.discard(Stage.ATTEMPT, attempt)
    if attempt.group:
        attempt.group.slots.release(attempt)
    if attempt.held_slot:
        attempt.held_slot.release(attempt)
    instance = state.instance_of(attempt)
    if instance and instance.active and attempt.is_linked:
        instance.active.attempts.pop(attempt.key[1], None)
        instance.wake()


def _after_deletion(state: State, attempt: Attempt) -> None:
    if attempt.batch is None and not attempt.pods and not attempt.is_linked:
        remove_attempt(state, attempt)  # at once, since a standby never reconciles and would keep them all
    else:
        state.requeue(Stage.ATTEMPT, attempt)


def _attempt_for(state: State, key: Key, body: Json) -> Attempt:
    attempt, found = state.attempts.get(key), body["metadata"]["labels"]
    if attempt is None:
        group = found.get(labels.TASK_GROUP)
        attempt = state.attempts[key] = Attempt(
            key,
            found[labels.INSTANCE],
            found[labels.INSTANCE_UID],
            int(found[labels.RUN]),
            found[labels.NODE],
            int(found[labels.ATTEMPT]),
            state.group((key[0], group)) if group else None,
        )
    attempt.job_name = found.get(labels.JOB)
    attempt.parameters_digest = found.get(labels.PARAMETERS_DIGEST)
    if not attempt.was_submitted:
        attempt.forget_refusal()
    attempt.settle_submission(Submission.SEEN)
    state.requeue(Stage.ATTEMPT, attempt)
    return attempt
