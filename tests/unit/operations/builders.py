from copy import deepcopy

from tidewheel.operations.snapshot import Snapshot
from tidewheel.ports.requests import OUR_RESOURCES


def body(kind, name, spec, namespace="sales", **status):
    metadata = {
        "namespace": namespace,
        "name": name,
        "uid": f"{kind}/{name}",
        "resourceVersion": "1",
        "generation": 1,
        "creationTimestamp": "2020-01-01T00:00:00Z",
    }
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status}


def job(name, **spec):
    return body("Job", name, {"container": {"image": "busybox"}, **spec})


def instance(name, phase, reason="", message="", job="a", **status):
    return body("JobInstance", name, {"job": job, "run": 1}, phase=phase, reason=reason, message=message, **status)


def blocker(name, kind="JobInstance", namespace="sales"):
    return {"kind": kind, "namespace": namespace, "name": name, "job": "a", "planTime": "2020-01-02T00:00:00Z"}


def snapshot(*bodies, cluster=None):
    made = Snapshot(cluster, "sales")
    for resource in OUR_RESOURCES:
        made.replace(resource, [each for each in bodies if each["kind"] == resource.kind])
    return made


def snapshot_of(world):
    """What the console would hold of a simulated cluster. A snapshot changes its bodies, so they are copies."""
    made = Snapshot(None, "default")
    for resource in OUR_RESOURCES:
        made.replace(resource, deepcopy(list(world.store.objects[resource].values())))
    return made
