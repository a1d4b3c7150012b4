"""The request that stops an attempt's pod, or keeps its batch Job from making one."""

from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.workloads import Pod
from tidewheel.ports.requests import BATCH_JOBS, PODS, Key, Request, Response, Verb, deletion, encode

# The kubelet stops a pod that is past its deadline and, unlike a deletion, leaves its log.
_EXPIRE = {"activeDeadlineSeconds": 1}


def stop_request(attempt: Attempt) -> Request | None:
    batch, pods = attempt.batch, attempt.pods
    # The Job controller keeps its finalizer on a pod that never reports an end, for as long as the batch Job exists.
    if batch and not batch.deleting and any(pod.is_abandoned for pod in pods.values()):
        return deletion(BATCH_JOBS, attempt.key, batch.uid)
    if not (attempt.stop_requested or (batch and batch.deleting) or (batch and batch.suspended and attempt.result)):
        return None
    could_make_a_pod = batch and not (batch.deleting or batch.finished) and (batch.suspended or not pods)
    if batch and could_make_a_pod and (attempt.result is None or batch.suspended):
        return deletion(BATCH_JOBS, attempt.key, batch.uid)
    requests = (_stop_pod(attempt, (attempt.key[0], name), pod) for name, pod in pods.items())
    return next(filter(None, requests), None)


def _stop_pod(attempt: Attempt, key: Key, pod: Pod) -> Request | None:
    if pod.result or pod.deleting:
        return None
    if not pod.running or attempt.stop_patch_refused:
        return deletion(PODS, key, pod.uid)
    if pod.has_deadline:
        return None

    def on_response(response: Response) -> None:
        # A quota of scope Terminating, or a policy, may forbid the patch. The request is then built again.
        attempt.stop_patch_refused = response.refused

    # Only on the version seen: on a deleted pod that has ended, a newer generation would read as success.
    patch = {"metadata": {"resourceVersion": str(pod.version)}, "spec": _EXPIRE}
    return Request(Verb.MERGE, PODS, key, encode(patch), uid=pod.uid, on_response=on_response)
