"""An etcd snapshot of a simulated cluster, and its restore by the documented step. Every object keeps its UID."""

from dataclasses import replace

from tidewheel.api import labels
from tidewheel.ports.requests import HISTORIES


class Snapshot:
    def __init__(self, world):
        # What the simulated controllers are about to do is on the clock, which a snapshot does not hold.
        while not _controllers_are_idle(world):
            world.run(0.5)
        self._objects = {resource: dict(bodies) for resource, bodies in world.store.objects.items()}
        self._owned = {uid: dict(dependents) for uid, dependents in world.store._owned.items()}
        self._running = [replace(pod) for pod in world.workloads.unfinished.values()]

    def restore(self, world, downtime):
        """Into an empty cluster. The pods that were running are lost with their nodes."""
        world.restart(downtime)
        for resource, bodies in self._objects.items():
            world.store.objects[resource].update(bodies)
        world.store._owned.update({uid: dict(dependents) for uid, dependents in self._owned.items()})
        for key in list(world.store.objects[HISTORIES]):
            world.server.merge(HISTORIES, key, {"metadata": {"annotations": {labels.RESTORED: "true"}}}, "kubectl")
        for pod in self._running:
            world.workloads.unfinished[pod.key] = replace(pod)
            world.workloads.evict(pod.key)


def _controllers_are_idle(world):
    pods = world.workloads.unfinished.values()
    garbage = (
        owner["uid"] not in world.store._owned and "deletionTimestamp" not in body["metadata"]
        for bodies in world.store.objects.values()
        for body in bodies.values()
        for owner in body["metadata"].get("ownerReferences", ())
    )
    open_batch_jobs = sum("conditions" not in body["status"] for body in world.list("batch"))
    all_run = all(pod.started is not None and not pod.interrupted for pod in pods)
    return all_run and open_batch_jobs == len(pods) and not any(garbage)
