"""The times in which a history had no Job, and how long it is kept without one."""

from dataclasses import dataclass

from tests.simulation.ledger import require
from tidewheel.engine.model.run_log import RunLog
from tidewheel.ports.requests import HISTORIES, JOBS

_HOUR, _KEPT = 3600, 90 * 86400


@dataclass
class Absence:
    """The operator dates a deletion somewhere between `began` and `seen`."""

    began: float
    seen: float = None  # when a history first said that its Job was gone
    ended: float = None

    @property
    def may_be_long(self):
        return int(self.ended) - int(self.began) > _HOUR

    @property
    def is_long(self):
        return self.seen is not None and int(self.ended) - int(self.seen) > _HOUR


class Absences(list):
    """Those that have ended. One Job that takes the place of another while both exist leaves one of no length."""

    def enter(self, world):
        self._world, self._present, self._last_began = world, None, None
        world.store.listeners[JOBS].append(self._job_changed)
        world.store.listeners[HISTORIES].append(self._history_changed)

    def _job_changed(self, _resource, old, new):
        world = self._world
        if new is None:
            # A Job that came and went while no operator ran has left no trace, so its lifetime counts as absence.
            served = any(body["spec"].get("jobUid") == old["metadata"]["uid"] for body in world.list("jh"))
            if served or self._last_began is None:
                self._last_began = world.now
            self._present = Absence(self._last_began)
        if self._present and world.list("twjob"):
            self._present.ended = world.now
            self.append(self._present)
            self._present = None

    def _history_changed(self, _resource, _old, new):
        if self._present and self._present.seen is None and new and "expiresAt" in new["spec"]:
            self._present.seen = self._world.now


def the_history_outlives_its_job_by_ninety_days(world, name, random):
    before, deleted_at, downtime = _contents(world), world.now, random.choice((0, 5 * 86400))
    if downtime:
        world.restart(downtime)
    world.delete("twjob", name)
    world.run(downtime + random.uniform(60, _KEPT / 2))
    if random.random() < 0.5:
        world.restart()
    world.run_until(deleted_at + _KEPT - 2)
    require(world.list("jh"), "kept for 90 days", "it is gone")
    lost = [each for each in before if each not in _contents(world)]
    require(not lost, "kept for 90 days", f"it has lost {lost}")
    world.run(downtime + 60)
    require(not world.list("jh"), "gone after 90 days", world.names("jh"))


def _contents(world):
    specs = [body["spec"] for body in world.list("jh")]
    runs = [run for spec in specs for run in RunLog(spec.get("runs", "")).runs()]
    return [*runs, *(spec[part] for spec in specs for part in ("periods", "stream") if part in spec)]
