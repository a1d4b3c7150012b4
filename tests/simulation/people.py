"""What people, and the rest of the cluster, do to a running system."""

import itertools
from contextlib import suppress

from tests.simulation import builders
from tests.simulation.scenery import GROUPS, NODES
from tidewheel.api import labels
from tidewheel.api.instance import FINISHED
from tidewheel.simulator.store import Refused
from tidewheel.simulator.workloads import Fate


class People:
    def __init__(self, world, scenery, ledger, random):
        self.world, self.scenery, self.ledger, self.random = world, scenery, ledger, random
        self.manifests = {}
        self.numbers = itertools.count(1)
        self.failure_rate = random.choice((0, 0.1, 0.3))
        weights = {
            self.confirm: 4, self.rerun: 4, self.cancel: 2, self.force: 2, self.steer: 2, self.delete_instance: 2,
            self.edit_job: 4, self.replace_job: 0.5, self.backfill: 3, self.steer_backfill: 1, self.start_by_hand: 1,
            self.revive: 1, self.edit_group: 1, self.edit_calendar: 1, self.disturb_pod: 3, self.publish: 3,
        }  # fmt: skip
        # Leaving some out lets the others reach states that a mix of all would hardly ever get to.
        self.habits = {habit: weight for habit, weight in weights.items() if random.random() < 0.6} or weights
        world.workloads.fate = self.fate

    def set_up(self):
        self.manifests = {name: self.scenery.job(name) for name in self.scenery.jobs}
        everything = [*self.manifests.values(), self.scenery.calendar(), *map(self.scenery.group, GROUPS)]
        for manifest in everything:
            self.world.clock.after(self.random.choice((0, 0, 0, 3, 600)), self.world.apply, manifest)

    def act(self):
        with suppress(Refused):
            self.random.choices(list(self.habits), list(self.habits.values()))[0]()

    def fate(self, _pod):
        random = self.random
        return Fate(
            seconds=random.choice((0.2, 3, 30, 100, 400, 900, self.scenery.span / 5)),
            exit_code=int(random.random() < self.failure_rate),
            outputs={"rows": 1},
            startup=random.choice((0, 0, 4)),
            stuck="ImagePullBackOff" if random.random() < self.failure_rate / 8 else None,
            stopping=random.choice((0.1, 5, 30)),
            exit_code_when_stopped=random.choice((0, 143)),
        )

    def pick(self, kind, *phases):
        """A name; mostly that of an object in one of these phases."""
        bodies = self.world.list(kind)
        likely = [body for body in bodies if body["status"].get("phase") in phases]
        bodies = likely if likely and self.random.random() < 0.85 else bodies
        return self.random.choice(bodies)["metadata"]["name"] if bodies else "nothing"

    def confirm(self):
        self.world.patch("ji", self.pick("ji", "WaitingConfirmation"), confirmed=True)

    def rerun(self):
        name, extras = self.pick("ji", "Paused", *FINISHED), self.scenery.sometimes(rerunFrom=(0.2, ("*",)))
        body = self.world.get("ji", name)
        change = {"run": body["spec"]["run"] + 1} if body and self.random.random() < 0.15 else {"rerun": True}
        self.world.patch("ji", name, **change, **extras)
        self.ledger.reruns_asked[body["metadata"]["uid"]] += 1

    def cancel(self):
        self.world.patch("ji", self.pick("ji", "Running", "Queued", "Scheduled"), cancel=True)

    def force(self):
        self.world.patch("ji", self.pick("ji", "Running", "Failed", "Waiting"), forceSuccess=True)

    def steer(self):
        changes = ({"ignoreDependencies": True}, {"priority": 9}, {"skipNodes": [self.random.choice(NODES[:2])]})
        change = self.random.choice((*changes, {"parameters": {"DAY": "other"}}))
        self.world.patch("ji", self.pick("ji", "Waiting", "Paused", "Queued"), **change)

    def delete_instance(self):
        name = self.pick("ji", "Running", "Waiting", "Scheduled", "Failed")
        if body := self.world.get("ji", name):
            self.ledger.deleted_by_people.setdefault(body["metadata"]["uid"], self.world.now)
        self.world.delete("ji", name)

    def edit_job(self):
        name = self.random.choice(self.scenery.jobs)
        self.manifests[name] = self.scenery.edited(self.manifests[name])
        self.world.apply(self.manifests[name])

    def replace_job(self):
        name = self.random.choice(self.scenery.jobs)
        self.world.delete("twjob", name)
        self.world.clock.after(self.random.choice((0, 2, 900, 4000)), lambda: self.world.apply(self.manifests[name]))

    def backfill(self):
        if len(self.ledger.backfills) < 3:
            self.world.apply(self.scenery.backfill(f"fill-{next(self.numbers)}", self.world.now))

    def steer_backfill(self):
        name, change = self.pick("bf", "Running"), self.random.choice(("cancel", "suspend", "delete"))
        if change == "delete":
            self.world.delete("bf", name)
        else:
            self.world.patch("bf", name, **{change: True})

    def start_by_hand(self):
        self.world.create(builders.instance(f"manual-{next(self.numbers)}", self.random.choice(self.scenery.jobs)))

    def revive(self):
        """Creates the instance of a period that has run."""
        if ran := [period.body for period in self.ledger.periods.values() if period.runs]:
            old = self.random.choice(ran)
            spec = {field: old["spec"][field] for field in ("job", "planTime")}
            self.world.create(builders.instance(old["metadata"]["name"], **spec))

    def edit_group(self):
        self._edit_or_replace("tg", self.scenery.group(self.random.choice(GROUPS)))

    def edit_calendar(self):
        self._edit_or_replace("cal", self.scenery.calendar())

    def _edit_or_replace(self, kind, manifest):
        absence = self.random.choice((0, 0, 0, 5, self.scenery.span / 5))
        self.world.clock.after(absence, self.world.apply, manifest)
        if absence:
            self.world.delete(kind, manifest["metadata"]["name"])

    def disturb_pod(self):
        if pods := list(self.world.workloads.unfinished.values()):
            pod, how = self.random.choice(pods), self.random.choice(("evict", "pod", "batch"))
            batch_job = pod.pod["metadata"]["labels"][labels.BATCH_JOB]
            self.ledger.disturbed.add(batch_job)
            if how == "evict" and self.world.get("pod", pod.key[1]):
                self.world.workloads.evict(pod.key)
            elif how == "pod":
                self.world.delete("pod", pod.key[1])
            else:
                self.world.delete("batch", batch_job)

    def publish(self):
        for _ in range(self.random.choice((1, 3))):
            self.world.outside.publish("orders", b"order", self.random.randrange(2))

    def clear_the_way(self):
        """Does what waits for a person, and tells whether there was any."""
        version = self.world.store.version
        for body in self.world.list("ji"):
            fix = {"WaitingConfirmation": {"confirmed": True}, "Paused": {"cancel": True}}.get(body["status"]["phase"])
            if fix:
                self.world.patch("ji", body["metadata"]["name"], **fix)
        for name in self.world.names("bf"):
            self.world.patch("bf", name, suspend=None)
        for body in self.world.list("tg"):
            self.world.patch("tg", body["metadata"]["name"], limit=body["spec"]["limit"] or 1)
        return self.world.store.version != version
