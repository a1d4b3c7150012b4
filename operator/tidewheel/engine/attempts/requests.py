"""The next request that an attempt needs: to create, stop, look for, release or diagnose its batch Job and pods."""

from tidewheel.api import labels
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line
from tidewheel.engine.attempts.creation import (
    as_slow_creation,
    explain_wait,
    look_for_late_creation,
    waits_for_its_mark,
    waits_for_late_creation,
)
from tidewheel.engine.attempts.doubts import doubt_request
from tidewheel.engine.attempts.events import blocking_cause, full_quota, list_events
from tidewheel.engine.attempts.stopping import stop_request
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import (
    BATCH_JOBS,
    LONG_TIMEOUT,
    PODS,
    USUAL_TIMEOUT,
    Priority,
    Request,
    Response,
    Verb,
    creation,
    encode,
)

_RELEASE = encode(
    {"metadata": {"labels": {labels.ACTIVE: None}, "$deleteFromPrimitiveList/finalizers": [labels.FINALIZER]}}
)


def queue_attempt_request(state: State, attempt: Attempt, *, release: bool) -> None:
    if attempt.needs_creating and not attempt.stop_requested:
        state.queue_write(attempt, Priority.START, lambda: _create(state, attempt))
        explain_wait(state, attempt)
    elif attempt.submission is Submission.AWAITED:
        look_for_late_creation(state, attempt)
    elif _urgent(state, attempt):
        state.queue_write(attempt, Priority.START, lambda: _urgent(state, attempt))
    elif release:
        state.queue_write(attempt, Priority.BACKGROUND, lambda: _release(state, attempt))
    elif (since := _unexplained_since(attempt)) is not None:
        if (check_at := max(since, attempt.next_event_check)) <= state.now:
            state.queue_write(attempt, Priority.BACKGROUND, lambda: _diagnose(state, attempt))
        else:
            state.requeue(Stage.ATTEMPT, attempt, at=check_at)


def _urgent(state: State, attempt: Attempt) -> Request | None:
    return (
        stop_request(attempt)
        or doubt_request(state, attempt)
        or _release_preempted(attempt)
        or _look_for(state, attempt)
    )


def _create(state: State, attempt: Attempt) -> Request | None:
    if attempt.manifest is None or attempt.stop_requested or waits_for_its_mark(state, attempt):
        return None
    manifest, sent_at = as_slow_creation(attempt.manifest()) if attempt.is_slow else attempt.manifest(), state.now
    before, attempt.submission = attempt.submission, Submission.SENT

    def on_response(response: Response) -> None:
        if response.code == 0 and attempt.is_slow:
            attempt.awaited_until = max(attempt.awaited_until, sent_at + LONG_TIMEOUT + 1)
        if response.refused and attempt.needs_creating:
            attempt.submission = before
            refusal = Cause(Reason.REFUSED, one_line(f"its batch Job was refused: {response.message}", 400))
            _note_refusal(attempt, full_quota(response.message) if response.exceeds_quota else refusal, state.now)
        elif not (response.ok or response.code in (409, 504)) and attempt.needs_creating:
            # A webhook that is down gives a 500. It is shown, but does not count towards startTimeout.
            message = f"its batch Job cannot be created: {response.message}"
            attempt.refusal = Cause(Reason.REFUSED, one_line(message, 400))
        state.requeue(Stage.ATTEMPT, attempt)

    request = creation(BATCH_JOBS, manifest, on_response)
    request.timeout, request.shown_codes = LONG_TIMEOUT if attempt.is_slow else USUAL_TIMEOUT, range(600)
    return request


def _look_for(state: State, attempt: Attempt) -> Request | None:
    """Watches lag, so an attempt is called lost only after reading its batch Job and listing its pods."""
    batch = attempt.batch
    could_make_a_pod = batch and not (batch.deleting or batch.finished)
    if attempt.result or attempt.pods or attempt.submission is Submission.MISSING or could_make_a_pod:
        return None
    if not attempt.was_submitted and waits_for_late_creation(state, attempt):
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


def _release_pod(attempt: Attempt, name: str) -> Request:
    return Request(Verb.STRATEGIC_MERGE, PODS, (attempt.key[0], name), _RELEASE, uid=attempt.pods[name].uid)


def _release_preempted(attempt: Attempt) -> Request | None:
    return next((_release_pod(attempt, name) for name, pod in attempt.pods.items() if pod.is_preempted), None)


def _release(state: State, attempt: Attempt) -> Request | None:
    if waits_for_late_creation(state, attempt):
        return None
    for name in attempt.pods:
        return _release_pod(attempt, name)
    batch = attempt.batch
    return Request(Verb.STRATEGIC_MERGE, BATCH_JOBS, attempt.key, _RELEASE, uid=batch.uid) if batch else None


def _unexplained_since(attempt: Attempt) -> float | None:
    """From when its start is overdue with no cause given. A refused pod and a failed mount show only in Events."""
    if attempt.result or attempt.stop_requested:
        return None
    if pod := attempt.live_pod:
        return (
            pod.starting_since + (4 if pod.mounts_volumes else 30) if pod.starting_since and not pod.obstacle else None
        )
    batch = attempt.batch
    return batch.podless_since + 2 if batch and batch.podless_since and not batch.suspended else None


def _diagnose(state: State, attempt: Attempt) -> Request | None:
    since, subject = _unexplained_since(attempt), attempt.live_pod or attempt.batch
    if since is None or subject is None or attempt.next_event_check > state.now:
        return None

    def on_response(response: Response) -> None:
        if subject.uid == (current.uid if (current := attempt.live_pod or attempt.batch) else None):
            cause = blocking_cause(response.body.get("items") or [])
            # Events expire, so only a pod's own progress, or the pod's creation, ends a refusal.
            if response.ok and (cause or attempt.live_pod):
                _note_refusal(attempt, cause, since - 2 if attempt.refusal is None else state.now)
            attempt.next_event_check = state.now + min(max(2, state.now - since), 120)
        state.requeue(Stage.ATTEMPT, attempt)

    return list_events(attempt.key[0], subject.uid, on_response)


def _note_refusal(attempt: Attempt, cause: Cause | None, since: float) -> None:
    """A full quota is a wait for capacity, so `startTimeout` does not count it."""
    attempt.refusal = cause
    attempt.refused_at = (attempt.refused_at or since) if cause and cause.reason != Reason.QUOTA_FULL else None
