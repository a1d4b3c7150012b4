"""The next request that an attempt needs: to create, stop, look for, release or diagnose its batch Job and pods."""

from tidewheel.api import labels
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line
from tidewheel.engine.attempts.creation import explain_wait, look_for_late_creation, waits_for_its_mark
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import (
    BATCH_JOBS,
    EVENTS,
    LONG_TIMEOUT,
    PODS,
    USUAL_TIMEOUT,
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


def queue_attempt_request(state: State, attempt: Attempt, *, release: bool) -> None:
    if attempt.needs_creating and not attempt.stop_requested:
        state.queue_write(attempt, Priority.START, lambda: _create(state, attempt))
        explain_wait(state, attempt)
    elif attempt.submission is Submission.AWAITED:
        look_for_late_creation(state, attempt)
    elif _stop(attempt) or _look_for(state, attempt):
        state.queue_write(attempt, Priority.START, lambda: _stop(attempt) or _look_for(state, attempt))
    elif release:
        state.queue_write(attempt, Priority.BACKGROUND, lambda: _release(attempt))
    elif (since := _unexplained_since(attempt)) is not None:
        if (check_at := max(since, attempt.next_event_check)) <= state.now:
            state.queue_write(attempt, Priority.BACKGROUND, lambda: _list_warnings(state, attempt))
        else:
            state.requeue(Stage.ATTEMPT, attempt, at=check_at)


def _create(state: State, attempt: Attempt) -> Request | None:
    if attempt.manifest is None or attempt.stop_requested or waits_for_its_mark(state, attempt):
        return None
    manifest = attempt.manifest()
    before, attempt.submission = attempt.submission, Submission.SENT

    def on_response(response: Response) -> None:
        if response.refused and attempt.needs_creating:
            attempt.submission = before
            attempt.refusal = Cause(Reason.REFUSED, one_line(f"its batch Job was refused: {response.message}", 400))
            attempt.refused_at = attempt.refused_at or state.now
        elif not (response.ok or response.code in (409, 504)) and attempt.needs_creating:
            # A webhook that is down gives a 500. It is shown, but does not count towards startTimeout.
            message = f"its batch Job cannot be created: {response.message}"
            attempt.refusal = Cause(Reason.REFUSED, one_line(message, 400))
        state.requeue(Stage.ATTEMPT, attempt)

    request = creation(BATCH_JOBS, manifest, on_response)
    request.timeout, request.shown_codes = LONG_TIMEOUT if attempt.is_slow else USUAL_TIMEOUT, range(600)
    return request


def _stop(attempt: Attempt) -> Request | None:
    batch, namespace = attempt.batch, attempt.key[0]
    if not (attempt.stop_requested or (batch and batch.deleting) or (batch and batch.suspended and attempt.result)):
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


def _look_for(state: State, attempt: Attempt) -> Request | None:
    """Watches lag, so an attempt is called lost only after reading its batch Job and listing its pods."""
    batch = attempt.batch
    could_make_a_pod = batch and not (batch.deleting or batch.finished)
    if attempt.result or attempt.pods or attempt.submission is Submission.MISSING or could_make_a_pod:
        return None

    def on_job_read(response: Response) -> None:
        if response.code == 404:
            attempt.settle_submission(Submission.JOB_MISSING)
        state.requeue(Stage.ATTEMPT, attempt)

    def on_pods_listed(response: Response) -> None:
        if response.ok and not attempt.pods:
            attempt.settle_submission(Submission.MISSING)
        state.requeue(Stage.ATTEMPT, attempt)

    if not attempt.was_submitted:
        return Request(Verb.GET, BATCH_JOBS, attempt.key, on_response=on_job_read)
    query = {"labelSelector": f"{labels.BATCH_JOB}={attempt.key[1]},{labels.ACTIVE}"}
    return Request(Verb.LIST, PODS, (attempt.key[0], ""), query=query, on_response=on_pods_listed)


def _release(attempt: Attempt) -> Request | None:
    for name, pod in attempt.pods.items():
        return Request(Verb.STRATEGIC_MERGE, PODS, (attempt.key[0], name), _RELEASE, uid=pod.uid)
    batch = attempt.batch
    return Request(Verb.STRATEGIC_MERGE, BATCH_JOBS, attempt.key, _RELEASE, uid=batch.uid) if batch else None


def _unexplained_since(attempt: Attempt) -> float | None:
    """From when its start is overdue with no cause given. A refused pod and a failed mount show only in Events."""
    if attempt.result or attempt.stop_requested:
        return None
    for pod in attempt.pods.values():
        if pod.scheduled_at is None or pod.started_at or pod.obstacle:
            return None
        return pod.scheduled_at + (4 if pod.mounts_volumes else 30)
    batch = attempt.batch
    return batch.podless_since + 2 if batch and batch.podless_since and not batch.suspended else None


def _list_warnings(state: State, attempt: Attempt) -> Request | None:
    since, subject = _unexplained_since(attempt), next(iter(attempt.pods.values()), attempt.batch)
    if since is None or subject is None or attempt.next_event_check > state.now:
        return None

    def on_response(response: Response) -> None:
        if events := response.body.get("items"):
            latest = max(events, key=lambda event: event.get("lastTimestamp") or "")
            attempt.refusal = Cause(latest["reason"], one_line(latest.get("message", ""), 400))
            attempt.refused_at = attempt.refused_at or since - 2
        attempt.next_event_check = state.now + min(max(2, state.now - since), 120)
        state.requeue(Stage.ATTEMPT, attempt)

    query = {"fieldSelector": f"involvedObject.uid={subject.uid},type=Warning"}
    return Request(Verb.LIST, EVENTS, (attempt.key[0], ""), query=query, on_response=on_response)
