"""Random histories in which a Job is deleted, renamed and restored, while the operator suffers its usual faults.
The checks go by the period or the message, whatever name or UID its Job has at the time."""

from contextlib import suppress
from random import Random
from typing import NamedTuple

from tests.simulation import settling
from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import job
from tests.simulation.faults import STALE_FOR, Faults
from tests.simulation.ledger import is_open, require
from tests.simulation.lifetime_absences import Absences, the_history_outlives_its_job_by_ninety_days
from tests.simulation.lifetime_messages import Messages
from tests.simulation.lifetime_periods import START, Daily, Frequent
from tests.simulation.snapshots import Snapshot
from tests.simulation.trace import Trace
from tidewheel.api import labels
from tidewheel.ports.requests import HISTORIES
from tidewheel.simulator.store import Refused
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

SUBJECTS = (Frequent, Daily, Messages)


class Copy(NamedTuple):
    name: str
    previous: list
    snapshot: Snapshot
    objects: list


class Lifetimes:
    def __init__(self, seed, traced=False):
        self.random = random = Random(f"lifetimes {seed}")
        self.lines, self.traced, self.worlds = [], traced, []
        self.subject = SUBJECTS[seed % len(SUBJECTS)](self)
        self.span = self.subject.span
        self.spec = {
            "concurrency": random.choice((1, 2)),
            "retention": random.choice(({}, {"succeeded": 0, "failed": 0, "runs": 3})),
            **random.choice(({}, {}, {"retry": {"limit": 1, "interval": "60s"}})),
            **self.subject.spec,
        }
        self.name, self.previous, self.copy = "load", [], None
        self.absences, self.restores, self.restores_in_place = Absences(), 0, 0
        self.histories_to_come = 0  # in the restore that is under way
        self.restored_until = 0  # when a Job last took up a restored history
        self._enter(World(START - 600))

    def play(self):
        random, span = self.random, self.span
        self.world.apply(*self.subject.definitions)
        self.apply()
        self.world.run(STALE_FOR + span / 4)
        self.subject.begin()
        self._act(self.back_up)
        names = (self.recreate, self.recreate, self.rename, self.revert)
        restores = (self.restore, self.restore_twice, self.restore_in_place, self.restore_snapshot)
        acts = (*names, *[self.back_up] * 3, *restores, self.rerun, *self.subject.acts)
        while self.world.now < START + span:
            self._act(random.choice(acts))
            self.world.run(random.choice((0.5, 30, span / 32, span / 7)))
        self.faults.active = False
        self.world.run(span / 4 + 10 * 3600)
        self._check()

    def recreate(self):
        self.world.delete("twjob", self.name)
        self.world.run(self._gap())
        self.apply()

    def rename(self):
        self._replace(f"load{len(self.worlds)}-{int(self.world.now) % 10**6}", [self.name])

    def revert(self):
        """Only the history says where it came from, so an operator must have seen that with the present Job."""
        if self.previous:
            uid = self.world.get("twjob", self.name)["metadata"]["uid"]
            self.wait_for(
                "its history", lambda: any(each["spec"].get("jobUid") == uid for each in self.world.list("jh"))
            )
            self._replace(self.previous[0], [])

    def back_up(self):
        self.settle()
        self._copy()

    def restore(self):
        if self.copy:
            self._lose_the_cluster()
            self.world.run(self.random.choice((1, self.span / 6)))
            self._create_copies(self.copy.objects)

    def restore_twice(self):
        """The second copy is of the restored cluster, whose operator may not have dealt with the first."""
        if self.copy:
            self.restore()
            self.world.run(self.random.choice((0.5, 30, 900)))
            self._copy()
            self._act(self.random.choice((self.restore, self.restore, self.restore_snapshot)))

    def restore_in_place(self):
        """Only what is gone comes back. A copy from before a rename would add a second Job, so none is used."""
        if self.copy and self.copy.name == self.name:
            self.settle()
            self.restores_in_place += 1
            if self.random.random() < 0.5:
                self.world.delete("twjob", self.name)
                self.world.run(self._gap())
                self.previous = self.copy.previous
            self._create_copies(self.copy.objects, in_place=True)

    def restore_snapshot(self):
        if self.copy:
            self._lose_the_cluster()
            self.world.run(self.random.choice((1, self.span / 6)))
            self.copy.snapshot.restore(self.world, downtime=self.random.choice((0.1, 600)))

    def rerun(self):
        if bodies := [body for body in self.world.list("ji") if not is_open(body) and body["spec"]["job"] == self.name]:
            body = self.random.choice(bodies)
            with suppress(Refused):
                self.world.patch("ji", body["metadata"]["name"], rerun=True)
                self.subject.reruns_asked[self.subject.key(body)] += 1

    def apply(self, **spec):
        self.world.apply(job(self.name, previousNames=self.previous, **self.spec, **spec))

    def open_instances(self):
        """A restored one that has no owner outlives a rename, and then rightly says that its Job is missing."""
        return [
            body
            for body in self.world.list("ji")
            if is_open(body)
            and not (
                body["spec"]["job"] != self.name
                and "ownerReferences" not in body["metadata"]
                and body["status"].get("reason") == "JobNotReady"
            )
        ]

    def wait_for(self, what, holds, invariant="settles"):
        for _ in range(200):
            if holds():
                return
            self.world.run(self.span / 96)
        require(False, invariant, f"{self.name} waits in vain for {what}")

    def settle(self):
        """Nobody renames a Job twice before an operator has seen it once."""

        def has_its_history():
            heads = [body["spec"] for body in self.world.list("jh") if "pageOf" not in body["spec"]]
            return [(head["job"], "expiresAt" in head) for head in heads] == [(self.name, False)]

        self.wait_for("its history", has_its_history)

    def _act(self, act):
        self.faults.note(f"people {act.__name__}")
        act()

    def _gap(self):
        return self.random.choice((0, 3, 900, 3500, 3700, self.span / 3))

    def _replace(self, name, previous):
        """As a tool that applies and prunes, in either order."""
        self.settle()
        old, self.name, self.previous = self.name, name, previous
        if self.random.random() < 0.5:
            self.apply()
            self.world.run(self.random.choice((0, 3, 600)))
            self.world.delete("twjob", old)
        else:
            self.world.delete("twjob", old)
            self.world.run(self._gap())
            self.apply()
        self.settle()

    def _copy(self):
        self.copy = Copy(self.name, self.previous, Snapshot(self.world), back_up(self.world))

    def _lose_the_cluster(self):
        self.name, self.previous = self.copy.name, self.copy.previous
        self.restores += 1
        self.subject.restoring(self.copy.objects)
        self.world.operator.kill()
        self._enter(new_cluster(self.world))

    def _create_copies(self, objects, in_place=False):
        random, world = self.random, self.world
        options = {"status": random.random() < 0.5, "owners": random.random() < 0.3}
        pauses = random.choice(((0, 0.01, 0.1), (0, 0.01, 0.1), (0, 60, 300)))
        known = {digest for kind, body in objects if kind == "jh" for digest in body["spec"].get("backfills", ())}
        unmarked = []
        self.histories_to_come = 0 if in_place else sum(kind == "jh" for kind, _ in objects)
        for kind, body in random.sample(objects, len(objects)):
            if kind == "bf" and labels.SEEN_AS not in body["metadata"].get("annotations", {}):
                unmarked.append(body)
            elif world.get(kind, body["metadata"]["name"]) is None:
                if in_place and kind == "ji":
                    self.subject.restoring_in_place(body)
                restore(world, kind, body, **options)
                self.histories_to_come -= kind == "jh" and not in_place
                world.run(random.choice(pauses))
        # Only the history tells an unmarked Backfill from a new one. One that it does not name would rightly run.
        if late := [body for body in unmarked if labels.digest(body["metadata"]["name"]) in known]:
            world.run(self.span / 4 + STALE_FOR)
            for body in late:
                restore(world, "bf", body, **options)

    def _enter(self, world):
        random = self.random
        self.world, self.faults = world, Faults(random, self.span)
        self.worlds.append(world)
        self.faults.world, world.network, world.operator.network = world, self.faults, self.faults
        world.workloads.fate = lambda _pod: Fate(random.choice((3, 400, 2500)), exit_code=int(random.random() < 0.2))
        world.store.listeners[HISTORIES].append(self._history_changed)
        self.subject.enter(world)
        self.faults.on_request = self.subject.request_leaves
        self.absences.enter(world)
        if self.traced:
            trace = Trace(world)
            trace.lines, self.faults.note = self.lines, trace.note

    def _history_changed(self, _resource, old, _new):
        if old and self.restores:
            spec, metadata = old["spec"], old["metadata"]
            is_a_copy = "pageOf" not in spec and spec.get("ownUid") != metadata["uid"]
            if is_a_copy or "restoredAt" in spec or labels.RESTORED in metadata.get("annotations", {}):
                self.restored_until = self.world.now

    def _check(self):
        world = self.world
        self.settle()
        self.subject.check()
        world.run("10m")
        settling.nothing_is_left_over(world)
        waiting = [f"{body['metadata']['name']} {body['status']['message']}" for body in self.open_instances()]
        require(not waiting, "settles", waiting)
        settling.is_quiet(world)
        the_history_outlives_its_job_by_ninety_days(world, self.name, self.random)
