"""The reads that settle a pod's result where the pod alone cannot. An ordinary run needs none."""

from tidewheel.engine.attempts.events import killing, list_events
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.model.workloads import Doubt, Pod
from tidewheel.ports.requests import BATCH_JOBS, Request, Response, Verb


def doubt_request(state: State, attempt: Attempt) -> Request | None:
    name = next((name for name, pod in attempt.pods.items() if pod.doubt), None)
    if name is None:
        return None

    def on_response(response: Response) -> None:
        # Without the right to read, what the pod tells is all that there is to know.
        if (pod := attempt.pods.get(name)) and (response.ok or response.refused):
            if pod.doubt is Doubt.KILLED:
                pod.settle(killing(response.body.get("items") or [], pod.work_containers))
            elif pod.doubt is Doubt.PREEMPTED:
                pod.is_preempted = response.ok and _was_preempted(attempt, pod)
                pod.settle(None)
        state.requeue(Stage.ATTEMPT, attempt)

    if attempt.pods[name].doubt is Doubt.KILLED:
        return list_events(attempt.key[0], attempt.pods[name].uid, on_response)
    # The watch may not have delivered the count that the Job controller stored before it let go of the pod.
    return Request(Verb.GET, BATCH_JOBS, attempt.key, on_response=on_response)


def _was_preempted(attempt: Attempt, pod: Pod) -> bool:
    """A batch Job fails with any pod that it counts, and makes no other."""
    batch = attempt.batch
    if batch is None or batch.deleting:
        return False
    return not batch.has_counted_a_pod or any(
        other is not pod and not other.deleting for other in attempt.pods.values()
    )
