"""The creation of a batch Job that the API server is slow to answer.

With the long timeout a creation can land after another replica has begun to lead. So its node is first marked in the
stored status, and a leader that finds the mark keeps the attempt's slot until the request can no longer land.

A creation whose connection breaks is sent again at once, and the first may still land. So its batch Job is annotated,
and keeps its finalizer, and with that its name, until no other request for that name can land.
"""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line
from tidewheel.engine.attempts.tracking import remove_attempt
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import BATCH_JOBS, LONG_TIMEOUT, Priority, Request, Response, Verb

_EXPLAINED_AFTER = 3
_SLOW = Cause(
    Reason.SLOW_API,
    "the API server is slow to create its batch Job; look for an admission webhook that does not answer",
)


def explain_wait(state: State, attempt: Attempt) -> None:
    """Gives a cause to a creation that no response has explained yet."""
    if attempt.refusal:
        return
    holdup = state.write_queue.holdup(attempt, sent_before=state.now - _EXPLAINED_AFTER + 1)
    if holdup is None:
        state.requeue(Stage.ATTEMPT, attempt, at=state.now + _EXPLAINED_AFTER)
        return
    attempt.refusal = _SLOW
    if holdup.failure:
        message = f"its batch Job waits behind others that cannot be created: {holdup.failure.message}"
        attempt.refusal = Cause(Reason.REFUSED, one_line(message, 400))
    state.requeue(Stage.ATTEMPT, attempt)


def waits_for_its_mark(state: State, attempt: Attempt) -> bool:
    """Asked as the creation is about to be sent. The instance requeues the attempt once the mark is stored."""
    instance = state.instance_of(attempt)
    if state.write_queue.needs_long and not attempt.is_slow:
        attempt.is_slow, attempt.refusal = True, _SLOW
        state.requeue(Stage.ATTEMPT, attempt)
        if instance:
            instance.wake()
    if attempt.is_slow:
        node = instance.stored.read().get("nodes", {}).get(attempt.node, {}) if instance else {}
        attempt.waits_for_mark = not (node.get("slowCreation") and node["batchJob"] == attempt.key[1])
    return attempt.waits_for_mark


def as_slow_creation(manifest: Json) -> Json:
    annotations = {**manifest["metadata"].get("annotations", {}), labels.SLOW_CREATION: "true"}
    return {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}


def waits_for_late_creation(state: State, attempt: Attempt) -> bool:
    """Requeues the attempt for when no request to create it can land any more."""
    if waits := state.now < attempt.awaited_until:
        state.requeue(Stage.ATTEMPT, attempt, at=attempt.awaited_until)
    return waits


def await_late_creation(state: State, attempt: Attempt) -> None:
    """For an attempt whose node an earlier leader has marked."""
    if not attempt.was_submitted:
        attempt.submission, attempt.refusal = Submission.AWAITED, _SLOW
        attempt.awaited_until = state.now + LONG_TIMEOUT + 1


def look_for_late_creation(state: State, attempt: Attempt) -> None:
    if waits_for_late_creation(state, attempt):
        return

    def on_response(response: Response) -> None:
        if response.code == 404 and attempt.submission is Submission.AWAITED:
            # Its node is then one whose batch Job was never created, and begins again.
            attempt.settle_submission(Submission.WITHDRAWN)
            remove_attempt(state, attempt)
            if instance := state.instance_of(attempt):
                instance.status.get("nodes", {}).get(attempt.node, {}).pop("slowCreation", None)

    read = Request(Verb.GET, BATCH_JOBS, attempt.key, on_response=on_response)
    state.queue_write(attempt, Priority.START, lambda: read if attempt.submission is Submission.AWAITED else None)
