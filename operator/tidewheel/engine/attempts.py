"""An attempt's life: seen or created, judged, stopped if need be, and released once its result is stored."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import NodePhase
from tidewheel.api.reasons import Cause
from tidewheel.engine import attempt_requests
from tidewheel.engine.agenda import Stage
from tidewheel.engine.objects import Attempt, Instance
from tidewheel.engine.pods import BatchJob, Pod, Result, failed
from tidewheel.engine.state import State
from tidewheel.ports.requests import BATCH_JOBS, Key, Resource

UNDER_WAY = frozenset({NodePhase.STARTING, NodePhase.RUNNING})


def is_active(body: Json) -> bool:
    marks = body["metadata"].get("labels", {})
    return (
        all(label in marks for label in (labels.ACTIVE, labels.INSTANCE, labels.INSTANCE_UID, labels.NODE))
        and all(marks.get(label, "").isdecimal() for label in (labels.RUN, labels.ATTEMPT))
        and ("containers" not in body["spec"] or labels.BATCH_JOB in marks)
    )


def see_batch_job(state: State, key: Key, body: Json) -> None:
    attempt = _attempt_for(state, key, body)
    attempt.batch = BatchJob.of(body)
    attempt.start = body["metadata"].get("annotations", {}).get(labels.START)


def see_pod(state: State, key: Key, body: Json) -> None:
    attempt = state.pods.get(key) or _attempt_for(state, (key[0], body["metadata"]["labels"][labels.BATCH_JOB]), body)
    attempt.pods[key[1]] = Pod.of(body, attempt.pods.get(key[1]))
    state.pods[key] = attempt
    state.touch(Stage.ATTEMPT, attempt)


def see_inactive(state: State, resource: Resource, key: Key) -> None:
    """A batch Job under an attempt's name that is not marked as running can tell nothing, and cannot be replaced."""
    attempt = state.attempts.get(key) if resource is BATCH_JOBS else None
    if attempt and attempt.batch is None:
        attempt.manifest, attempt.exists = None, True
        state.touch(Stage.ATTEMPT, attempt)


def forget_batch_job(state: State, key: Key) -> None:
    attempt = state.attempts[key]
    attempt.batch = None
    _lost_an_object(state, attempt)


def forget_pod(state: State, key: Key) -> None:
    attempt = state.pods.pop(key)
    pod = attempt.pods.pop(key[1])
    attempt.result = attempt.result or pod.result or failed("PodDeleted", "its pod was deleted before it ended")
    _lost_an_object(state, attempt)


def _lost_an_object(state: State, attempt: Attempt) -> None:
    if attempt.batch is None and not attempt.pods and attempt.instance is None:
        _drop(state, attempt)  # at once, or a standby would collect them all
    else:
        state.touch(Stage.ATTEMPT, attempt)


def _attempt_for(state: State, key: Key, body: Json) -> Attempt:
    attempt = state.attempts.get(key)
    if attempt is None:
        marks = body["metadata"]["labels"]
        group = marks.get(labels.TASK_GROUP)
        attempt = state.attempts[key] = Attempt(
            key,
            marks[labels.INSTANCE],
            marks[labels.INSTANCE_UID],
            int(marks[labels.RUN]),
            marks[labels.NODE],
            int(marks[labels.ATTEMPT]),
            state.group((key[0], group)) if group else None,
        )
    attempt.exists, attempt.job_name = True, body["metadata"]["labels"].get(labels.JOB)
    if attempt.manifest:
        attempt.manifest = attempt.refusal = attempt.refused_at = None
    state.touch(Stage.ATTEMPT, attempt)
    return attempt


def attempt_name(instance: Instance, run: int, node: str, number: int) -> str:
    return labels.batch_job_name(instance.name, instance.meta.uid, run, node, number)


def expect(state: State, instance: Instance, run: int, node: str, number: int, group: str | None) -> Attempt:
    """An attempt that has not been seen: about to be created or, with no manifest, to be looked for."""
    namespace = instance.key[0]
    key = namespace, attempt_name(instance, run, node, number)
    slot = state.group((namespace, group)) if group else None
    attempt = Attempt(key, instance.name, instance.meta.uid, run, node, number, slot, instance)
    state.attempts[key] = state.work(instance).attempts[key[1]] = attempt
    if slot:
        slot.queue.hold(attempt)
    state.touch(Stage.ATTEMPT, attempt)
    return attempt


def has_stopped(attempt: Attempt) -> bool:
    return attempt.result is not None and all(pod.result for pod in attempt.pods.values())


def trouble(attempt: Attempt) -> Cause | None:
    """Why the attempt is not running yet, if there is more to it than time."""
    for pod in attempt.pods.values():
        if pod.trouble:
            return pod.trouble
    if attempt.batch and attempt.batch.suspended:
        return Cause("Suspended", "its batch Job is suspended, waiting for admission")
    return attempt.refusal if started_at(attempt) is None else None


def started_at(attempt: Attempt) -> int | None:
    return next((pod.started_at for pod in attempt.pods.values() if pod.started_at), None)


def stuck_since(attempt: Attempt) -> float | None:
    """From when `startTimeout` counts. Waiting for capacity, or for the Job controller, does not count."""
    for pod in attempt.pods.values():
        return pod.scheduled_at if pod.trouble or pod.started_at is None else None
    return None if attempt.batch and attempt.batch.suspended else attempt.refused_at


def reconcile(state: State, attempt: Attempt) -> None:
    instance = attempt.instance = attempt.instance or _owner(state, attempt)
    attempt.result = attempt.result or _judge(attempt)
    stopped = has_stopped(attempt)
    if attempt.group:
        queue = attempt.group.queue
        (queue.release if stopped else queue.hold)(attempt)
    if instance is None or instance.gone:
        _keep_seat(state, attempt, not stopped)
    else:
        state.work(instance).attempts[attempt.key[1]] = attempt
        summary = attempt.exists, stopped, trouble(attempt), started_at(attempt), stuck_since(attempt)
        if summary != attempt.summary:
            attempt.summary = summary
            state.touch(Stage.INSTANCE if stopped else Stage.LATER, instance)
    settled = _is_settled(attempt)
    attempt.stop |= settled or (attempt.result is not None and not stopped)
    if settled and stopped and attempt.batch is None and not attempt.pods:
        _drop(state, attempt)
    else:
        attempt_requests.plan(state, attempt, release=settled and stopped)


def _keep_seat(state: State, attempt: Attempt, running: bool) -> None:
    """An instance without the finalizer goes at once, and its pods must still count against its Job's concurrency."""
    job = attempt.instance.job if attempt.instance else state.jobs.get((attempt.key[0], attempt.job_name or ""))
    attempt.seat = attempt.seat or (job.queue if job else None)
    if attempt.seat:
        (attempt.seat.hold if running else attempt.seat.release)(attempt)


def _owner(state: State, attempt: Attempt) -> Instance | None:
    instance = state.instances.get((attempt.key[0], attempt.instance_name))
    return instance if instance and instance.meta.uid == attempt.instance_uid else None


def _judge(attempt: Attempt) -> Result | None:
    if attempt.pods:
        results = [pod.result for pod in attempt.pods.values() if pod.result]
        return next((result for result in results if result.failure), results[0] if results else None)
    if attempt.missing:
        return failed("Lost", "its batch Job or pod was deleted before the result could be read")
    if attempt.stop and attempt.manifest and not attempt.unanswered:
        attempt.manifest = None
        return failed("NotStarted", "it was stopped before it was submitted")
    return None


def _is_settled(attempt: Attempt) -> bool:
    """Whether the stored status has no more use for this attempt."""
    instance = attempt.instance
    if instance is None or instance.gone or instance.abandoned:
        return True
    facts = instance.facts
    if facts.run != attempt.run:
        return facts.run > attempt.run
    if facts.outcome is not None:
        return True
    if not facts.started:
        return False  # any nodes in that status are the last run's
    node = instance.stored.read().get("nodes", {}).get(attempt.node, {})
    number = node.get("attempt", 0)
    return bool(number > attempt.number or (number == attempt.number and node["phase"] not in UNDER_WAY))


def _drop(state: State, attempt: Attempt) -> None:
    if state.attempts.get(attempt.key) is attempt:
        del state.attempts[attempt.key]
    state.agenda.drop(Stage.ATTEMPT, attempt)
    if attempt.group:
        attempt.group.queue.release(attempt)
    if attempt.seat:
        attempt.seat.release(attempt)
    instance = attempt.instance
    if instance and instance.work and not instance.gone:
        instance.work.attempts.pop(attempt.key[1], None)
        state.touch(Stage.INSTANCE, instance)
