"""Loads objects into an engine that reconciles them as far as their links and indexes, and never sends a request."""

from collections.abc import Iterable

from tidewheel.api.base import Json
from tidewheel.api.values import format_time
from tidewheel.engine.core.engine import Engine
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import EARLIEST
from tidewheel.ports.requests import JOBS, OUR_RESOURCES

_RESOURCES = {resource.kind: resource for resource in OUR_RESOURCES}


def load_objects(bodies: Iterable[Json], now: float, *, index_instances: bool = False) -> State:
    """Takes objects of our kinds as a cluster lists them. With `index_instances`, the periods that have fallen due
    are recorded, and each knows its instance.

    No template has been through a dry run here, so ask `problem_in_files` whether a Job is ready.
    """
    engine = Engine()
    for body in bodies:
        engine.on_object(_RESOURCES[body["kind"]], body, now)
    engine.reconcile(now, Stage.INSTANCE_INDEX if index_instances else Stage.READINESS)
    return engine.state


def load_manifests(bodies: Iterable[Json]) -> State:
    """Each must have a namespace. Manifests have no past, so a Job without `start` has always existed."""
    return load_objects(map(_as_created, bodies), EARLIEST)


def load_job_spec(spec: Json) -> Job:
    """A Job that belongs to no set of manifests."""
    return load_manifests([{"kind": JOBS.kind, "metadata": {"namespace": "", "name": ""}, "spec": spec}]).jobs["", ""]


def _as_created(body: Json) -> Json:
    namespace, name = body["metadata"]["namespace"], body["metadata"]["name"]
    metadata = {
        "namespace": namespace,
        "name": name,
        "uid": f"{body['kind']}/{namespace}/{name}",
        "resourceVersion": "1",
        "creationTimestamp": format_time(EARLIEST),
    }
    return {"kind": body["kind"], "metadata": metadata, "spec": body["spec"]}
