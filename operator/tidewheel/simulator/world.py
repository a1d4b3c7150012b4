"""A cluster with its operator, in memory and on a virtual clock.

world = World("2027-01-04T00:00:00Z")
world.workloads.fate = lambda pod: Fate(seconds=600, exit_code=pod.attempt == 1)
world.apply(manifest)
world.run("3h")
world.status("ji", "hello-20270104-0200"), world.executions, world.requests
"""

from typing import Any

from tidewheel.api import values
from tidewheel.api.base import Json
from tidewheel.engine import Engine, EngineSettings, Monitor
from tidewheel.ports import requests
from tidewheel.ports.requests import Key, key_of
from tidewheel.simulator import ownership
from tidewheel.simulator.clock import Clock
from tidewheel.simulator.outside import Outside
from tidewheel.simulator.replica import Network, Replica
from tidewheel.simulator.server import Served, Server, is_selected
from tidewheel.simulator.store import Store
from tidewheel.simulator.workloads import Execution, Workloads

KINDS = {
    "twjob": requests.JOBS,
    "ji": requests.INSTANCES,
    "tg": requests.TASK_GROUPS,
    "cal": requests.CALENDARS,
    "bf": requests.BACKFILLS,
    "jh": requests.HISTORIES,
    "batch": requests.BATCH_JOBS,
    "pod": requests.PODS,
    "event": requests.EVENTS,
    "revision": requests.REVISIONS,
}
_BY_KIND = {resource.kind: resource for resource in requests.OUR_RESOURCES}


class World:
    """Kinds go by the keys of KINDS, and objects by `name` or `namespace/name`. A write that the API server would
    refuse raises `Refused`. Time passes, and the operator acts, only in `run`. Bodies are shared: never change one."""

    def __init__(
        self,
        start: str | float = "2027-01-04T00:00:00Z",
        *,
        settings: EngineSettings | None = None,
        monitor: Monitor | None = None,
        network: Network | None = None,
        keep_records: bool = True,
    ) -> None:
        self.clock = Clock(_instant(start))
        self.store = Store(self.clock)
        self.server = Server(self.clock, self.store)
        self.workloads = Workloads(self.clock, self.store)
        self.outside = Outside(self.clock)
        self.network = network or Network()
        self.requests: list[Served] = []  # the operator's, as the API server got them
        self.executions: list[Execution] = []  # in the order of their start
        if keep_records:
            self.server.observers.append(self.requests.append)
            self.workloads.on_start.append(self.executions.append)
        self._settings = settings
        self._monitor = monitor
        self.operator = self.new_replica()
        self.operator.lead()

    @property
    def now(self) -> float:
        return self.clock.now

    def run(self, duration: str | float = 5) -> None:
        self.clock.run_until(self.now + _seconds(duration))

    def run_until(self, time: str | float) -> None:
        self.clock.run_until(_instant(time))

    def new_replica(self) -> Replica:
        engine = Engine(self._settings, self._monitor)
        return Replica(engine, self.clock, self.store, self.server, self.outside, self.network)

    def restart(self, downtime: str | float = 0, standby: Replica | None = None) -> None:
        """Kills the operator. As time goes on, the standby or a new process leads: after the downtime, and no sooner
        than the usual timeout of the old one's requests allows, which is what the lease ensures."""
        old = self.operator
        old.kill()

        def take_over() -> None:
            if self.operator is old:
                self.operator = standby if standby and standby.alive else self.new_replica()
                self.operator.lead()

        self.clock.at(max(self.now + _seconds(downtime), old.last_landing + 0.001), take_over)

    def apply(self, *manifests: Json) -> None:
        """As a server-side apply from git."""
        for manifest in manifests:
            resource = _BY_KIND[manifest["kind"]]
            manifest = {**manifest, "metadata": {"namespace": "default", **manifest["metadata"]}}
            old = self.store.objects[resource].get(key_of(manifest))
            (self.store.update if old else self.store.create)(resource, ownership.applied(old, manifest, self.now))

    def create(self, manifest: Json) -> None:
        """As `kubectl create`: its steering does not count as applied."""
        metadata = {"namespace": "default", **manifest["metadata"]}
        self.store.create(_BY_KIND[manifest["kind"]], {**manifest, "metadata": metadata})

    def patch(self, kind: str, name: str, /, **spec: Any) -> None:
        self.server.merge(KINDS[kind], _key(name), {"spec": spec}, "kubectl-patch")

    def delete(self, kind: str, name: str) -> None:
        self.store.delete(KINDS[kind], _key(name))

    def get(self, kind: str, name: str) -> Json | None:
        return self.store.objects[KINDS[kind]].get(_key(name))

    def status(self, kind: str, name: str) -> Json:
        status: Json = self.store.get(KINDS[kind], _key(name))["status"]
        return status

    def names(self, kind: str) -> list[str]:
        return sorted(name for _, name in self.store.objects[KINDS[kind]])

    def list(self, kind: str, selector: str = "") -> list[Json]:
        bodies = self.store.objects[KINDS[kind]].values()
        return [body for body in bodies if is_selected(body, {"labelSelector": selector})]


def _key(name: str) -> Key:
    namespace, _, name = name.rpartition("/")
    return namespace or "default", name


def _instant(time: str | float) -> float:
    return values.parse_time(time) if isinstance(time, str) else time


def _seconds(duration: str | float) -> float:
    return values.parse_duration(duration) if isinstance(duration, str) else duration
