"""The batch Job of one attempt."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.engine.model.definition import Step


def batch_job(step: Step, metadata: Json, environment: dict[str, str]) -> Json:
    template = step.template
    pod_metadata = template.get("metadata") or {}
    user_labels = pod_metadata.get("labels") or {}
    ours = metadata.get("labels", {})
    # The kubelet expands $(NAME) in values and turns $$ into $.
    variables = [{"name": name, "value": value.replace("$", "$$")} for name, value in environment.items()]

    def with_variables(container: Json) -> Json:
        own = [variable for variable in container.get("env") or () if variable.get("name") not in environment]
        return {**container, "env": variables + own}

    pod, declared = dict(template["spec"]), []
    for kind in ("initContainers", "containers"):
        if pod.get(kind):
            pod[kind] = [with_variables(container) for container in pod[kind]]
            declared += [str(container.get("name")) for container in pod[kind]]
    return {
        "metadata": {
            **metadata,
            # Kueue and policies read labels on the batch Job, and a template is the only place to set any.
            "labels": {**user_labels, **ours},
            "finalizers": [labels.FINALIZER],
        },
        "spec": {
            "backoffLimit": 0,
            "podReplacementPolicy": "Failed",
            "template": {
                **template,
                "metadata": {
                    **pod_metadata,
                    "labels": {**user_labels, **ours, labels.BATCH_JOB: metadata["name"]},
                    "annotations": {**(pod_metadata.get("annotations") or {}), labels.CONTAINERS: ",".join(declared)},
                    # An evicted pod that exits 0 completes its Job and vanishes; only the pod can tell.
                    "finalizers": [*(pod_metadata.get("finalizers") or ()), labels.FINALIZER],
                },
                "spec": pod,
            },
        },
    }
