"""A read-only state for `validate`, `plan`, `graph` and the console, made by the operator's own stages."""

from collections.abc import Iterable

from tidewheel.api.base import Json
from tidewheel.api.values import format_time
from tidewheel.engine.agenda import Stage
from tidewheel.engine.engine import Engine
from tidewheel.engine.objects import Job
from tidewheel.engine.state import Monitor, State
from tidewheel.periods.clock import EARLIEST
from tidewheel.ports.requests import JOBS, OUR_RESOURCES

_RESOURCES = {resource.kind: resource for resource in OUR_RESOURCES}


def load(bodies: Iterable[Json], now: float, through: Stage = Stage.READINESS, monitor: Monitor | None = None) -> State:
    """Takes objects of our kinds as a cluster lists them. Through LINK_INSTANCE, periods know their instances too.

    No template has been through a dry run here, so ask `readiness.problem_in_files` whether a Job is ready.
    """
    engine = Engine(monitor=monitor)
    for body in bodies:
        engine.on_object(_RESOURCES[body["kind"]], body, now)
    engine.decide(now, through)
    return engine.state


def load_files(bodies: Iterable[Json]) -> State:
    """Takes manifests, each with a namespace. They have no past, so a Job without `start` has always existed."""
    return load(map(_as_created, bodies), EARLIEST)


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


def lone_job(spec: Json) -> Job:
    """A Job that belongs to no set of manifests."""
    return load_files([{"kind": JOBS.kind, "metadata": {"namespace": "", "name": ""}, "spec": spec}]).jobs["", ""]
