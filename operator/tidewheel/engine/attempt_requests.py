"""The next request that an attempt needs: to create, look for, stop, diagnose or release its batch Job and pods."""

from tidewheel.api import labels
from tidewheel.api.reasons import Cause
from tidewheel.api.values import one_line
from tidewheel.engine.agenda import Stage
from tidewheel.engine.objects import Attempt
from tidewheel.engine.state import State
from tidewheel.ports.requests import (
    BATCH_JOBS,
    EVENTS,
    PODS,
    Priority,
    Request,
    Response,
    Verb,
    creation,
    deletion,
    encode,
)

_RELEASE = encode(
    {"metadata": {"labels": {labels.ACTIVE: None}, "$deleteFromPrimitiveList/finalizers": [labels.FINALIZER]}}
)
# The kubelet stops a pod that is past its deadline and, unlike a deletion, leaves its log.
_EXPIRE = {"activeDeadlineSeconds": 1}


def plan(state: State, attempt: Attempt, *, release: bool) -> None:
    if attempt.manifest and not attempt.stop:
        state.want(attempt, Priority.START, lambda: _create(state, attempt))
    elif _stop(attempt) or _look(state, attempt):
        state.want(attempt, Priority.START, lambda: _stop(attempt) or _look(state, attempt))
    elif release:
        state.want(attempt, Priority.BACKGROUND, lambda: _release(attempt))
    elif (since := _silent_since(attempt)) is not None:
        if max(since, attempt.next_probe) <= state.now:
            state.want(attempt, Priority.BACKGROUND, lambda: _probe(state, attempt))
        else:
            state.agenda.wake_at(max(since, attempt.next_probe), Stage.ATTEMPT, attempt)


def _create(state: State, attempt: Attempt) -> Request | None:
    if attempt.manifest is None or attempt.stop:
        return None
    unanswered_before, attempt.unanswered = attempt.unanswered, True

    def then(answer: Response) -> None:
        if answer.refused and attempt.manifest:
            attempt.unanswered = unanswered_before
            attempt.refusal = Cause("Refused", one_line(f"its batch Job was refused: {answer.message}", 400))
            attempt.refused_at = attempt.refused_at or state.now
        elif answer.code == 500 and attempt.manifest:  # as from a webhook that is down: shown, and not limited
            attempt.refusal = Cause("Refused", one_line(f"its batch Job cannot be created: {answer.message}", 400))
        state.touch(Stage.ATTEMPT, attempt)

    return creation(BATCH_JOBS, attempt.manifest(), then)


def _stop(attempt: Attempt) -> Request | None:
    batch, namespace = attempt.batch, attempt.key[0]
    if not (attempt.stop or (batch and batch.deleting) or (batch and batch.suspended and attempt.result)):
        return None
    live = {name: pod for name, pod in attempt.pods.items() if not pod.result and not pod.deleting}
    could_make_a_pod = batch and not (batch.deleting or batch.finished) and (batch.suspended or not attempt.pods)
    if batch and could_make_a_pod and (attempt.result is None or batch.suspended):
        return deletion(BATCH_JOBS, attempt.key, batch.uid)
    for name, pod in live.items():
        if not pod.running:
            return deletion(PODS, (namespace, name), pod.uid)
        if not pod.has_deadline:
            # Only on the version seen: on a deleted pod that has ended, a newer generation would read as success.
            patch = {"metadata": {"resourceVersion": str(pod.version)}, "spec": _EXPIRE}
            return Request(Verb.MERGE, PODS, (namespace, name), encode(patch), uid=pod.uid)
    return None


def _look(state: State, attempt: Attempt) -> Request | None:
    """Watches lag, so an attempt is called lost only after reading its batch Job and listing its pods."""
    batch = attempt.batch
    if attempt.result or attempt.pods or attempt.missing or (batch and not (batch.deleting or batch.finished)):
        return None

    def found_job(answer: Response) -> None:
        if answer.code == 404:
            attempt.manifest, attempt.exists = None, True
        state.touch(Stage.ATTEMPT, attempt)

    def found_pods(answer: Response) -> None:
        attempt.missing = answer.ok and not attempt.pods
        state.touch(Stage.ATTEMPT, attempt)

    if not attempt.exists:
        return Request(Verb.GET, BATCH_JOBS, attempt.key, on_response=found_job)
    query = {"labelSelector": f"{labels.BATCH_JOB}={attempt.key[1]},{labels.ACTIVE}"}
    return Request(Verb.LIST, PODS, (attempt.key[0], ""), query=query, on_response=found_pods)


def _release(attempt: Attempt) -> Request | None:
    for name, pod in attempt.pods.items():
        return Request(Verb.STRATEGIC_MERGE, PODS, (attempt.key[0], name), _RELEASE, uid=pod.uid)
    batch = attempt.batch
    return Request(Verb.STRATEGIC_MERGE, BATCH_JOBS, attempt.key, _RELEASE, uid=batch.uid) if batch else None


def _silent_since(attempt: Attempt) -> float | None:
    """When to ask why nothing starts: a refused pod and a failed mount say so only in Events."""
    if attempt.result or attempt.stop:
        return None
    for pod in attempt.pods.values():
        if pod.scheduled_at is None or pod.started_at or pod.trouble:
            return None
        return pod.scheduled_at + (4 if pod.mounts_volumes else 30)
    batch = attempt.batch
    return batch.podless_since + 2 if batch and batch.podless_since and not batch.suspended else None


def _probe(state: State, attempt: Attempt) -> Request | None:
    since, subject = _silent_since(attempt), next(iter(attempt.pods.values()), attempt.batch)
    if since is None or subject is None or attempt.next_probe > state.now:
        return None

    def then(answer: Response) -> None:
        events = answer.body.get("items") or []
        if events:
            latest = max(events, key=lambda event: event.get("lastTimestamp") or "")
            attempt.refusal = Cause(latest["reason"], one_line(latest.get("message", ""), 400))
            attempt.refused_at = attempt.refused_at or since - 2
        attempt.next_probe = state.now + min(max(2, state.now - since), 120)
        state.touch(Stage.ATTEMPT, attempt)

    query = {"fieldSelector": f"involvedObject.uid={subject.uid},type=Warning"}
    return Request(Verb.LIST, EVENTS, (attempt.key[0], ""), query=query, on_response=then)
