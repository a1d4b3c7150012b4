"""Tells whether a namespace's Pod Security level would refuse a Job's pod.

The dry run of a batch Job only warns of that, and warns too where the level is not enforced. The dry run of the pod
itself decides. Its other refusals are passed over, since they may be meant for the operator and not for the Job
controller. The API server gives neither the warning nor the refusal a code of its own.
"""

from tidewheel.api.base import Json
from tidewheel.ports.requests import Response


def warns_of_pod_security(response: Response) -> bool:
    return any("would violate PodSecurity" in warning for warning in response.warnings)


def pod_of(batch_job: Json) -> Json:
    template, metadata = batch_job["spec"]["template"], batch_job["metadata"]
    identity = {"namespace": metadata["namespace"], "name": metadata["name"]}
    return {"metadata": {**template["metadata"], **identity}, "spec": template["spec"]}
