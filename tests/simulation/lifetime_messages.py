"""The Job with a stream trigger of the lifetimes histories, and what must hold for each of its messages."""

from collections import Counter

import orjson

from tests.simulation.ledger import require
from tests.simulation.lifetime_periods import START
from tests.simulation.lifetime_runs import Runs


class Messages(Runs):
    span = 8 * 3600
    definitions = ()

    def __init__(self, life):
        super().__init__()
        self.life, self.random = life, life.random
        self.acts = (self.resume,)
        source = {"connection": "events", "topic": "orders"}
        self.spec = {"trigger": {"kafka": source, "pollInterval": "10m", "onFailure": "Ignore"}}
        self.published = []  # each as its partition and offset
        self.held = set()  # published before a restore, and not taken in its copy
        self.resumed = set()  # held until a person let them run
        self._coming, self._ends, self._copied = [], Counter(), set()

    def key(self, body):
        return body["spec"]["event"]["partition"], body["spec"]["event"]["offset"]

    def enter(self, world):
        super().enter(world)
        for time in self._coming:
            world.clock.at(time, self._publish)

    def begin(self):
        """A first start takes only new messages, so none is published until it has stored where that is."""
        self.life.wait_for(
            "a first position", lambda: any("streamId" in each for each in _streams(self.world.list("jh")))
        )
        bursts = [self.random.uniform(self.world.now, START + self.span) for _ in range(8)]
        self._coming = sorted(time for time in bursts for _ in range(self.random.choice((1, 1, 3))))
        for time in self._coming:
            self.world.clock.at(time, self._publish)

    def resume(self):
        """A person who sees that the stream is held suspends the Job and resumes it."""
        life = self.life
        if not self._is_held():
            return
        life.settle()
        self.resumed, self.held = self.resumed | self.held, set()
        life.apply(suspend=True)
        life.wait_for(
            "the suspension",
            lambda: self.world.status("twjob", life.name).get("trigger", {}).get("state") == "Suspended",
        )
        life.apply()

    def restoring(self, objects):
        streams = _streams(body for kind, body in objects if kind == "jh")
        self.held = {message for message in self.published if not any(_is_taken(each, *message) for each in streams)}
        self.resumed, self._copied = set(), {self.key(body) for kind, body in objects if kind == "ji"}

    def restoring_in_place(self, _body):
        pass

    def starts_unasked(self, message, told):
        require(not self.askers[message] or message in self.resumed, "one run", told)
        require(message not in self.held, "stream holds", told)
        self.resumed.discard(message)

    def check(self):
        unread = sorted(self.held - self._copied)
        require(self._is_held() or not unread, "stream holds", f"nothing says that {unread} may have run")
        require(self.life.restores or self.life.restores_in_place or not self._is_held(), "settles", "it is held")
        self.resume()
        self.life.wait_for("the last messages", self._is_idle, "no loss")
        known = self.begun | (self.under_way if self.life.absences else set())
        lost = [message for message in self.published if message not in known]
        require(not lost, "no loss", f"the messages {lost} never ran")

    def _is_idle(self):
        status = self.world.status("twjob", self.life.name)["trigger"]
        return (status["state"], status.get("lag")) == ("Connected", 0) and not self.life.open_instances()

    def _is_held(self):
        conditions = self.world.status("twjob", self.life.name).get("conditions", ())
        return ("Ready", "False", "Restored") in [(each["type"], each["status"], each["reason"]) for each in conditions]

    def _publish(self):
        self._coming.pop(0)
        partition = self.random.choice((0, 0, 1))
        self.world.outside.publish("orders", b"order", partition)
        self.published.append((partition, self._ends[partition]))
        self._ends[partition] += 1


def _streams(histories):
    return [orjson.loads(body["spec"]["stream"]) for body in histories if "stream" in body["spec"]]


def _is_taken(stream, partition, offset):
    is_unfinished = [partition, offset] in stream.get("unfinished", ())
    if is_unfinished or offset < dict(stream.get("beganAt", ())).get(partition, 0):
        return False
    for entry in stream["partitions"]:
        if entry["partition"] == partition:
            ahead = (map(int, text.split("-")) for text in entry.get("ahead", ()))
            return offset < entry["position"] or any(first <= offset <= last for first, last in ahead)
    return False
