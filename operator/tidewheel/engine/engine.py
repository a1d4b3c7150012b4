"""The engine's one door: events go in; requests and the next wake-up come out. It never reads a clock."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from tidewheel.api.base import Json
from tidewheel.engine import (
    attempts,
    backfills,
    cycles,
    falling_due,
    instances,
    jobs,
    linking,
    lookouts,
    readiness,
    shared_kinds,
    upkeep,
)
from tidewheel.engine.agenda import Stage
from tidewheel.engine.intake import Intake
from tidewheel.engine.state import Monitor, Settings, State
from tidewheel.ports.connectors import ConnectorRequest, ObjectExistsRequest, PollRequest
from tidewheel.ports.requests import WATCHED, Key, Request, Resource, Response, Verb, key_of

_STEPS: dict[Stage, Callable[[State, Any], None]] = {
    Stage.READ_CALENDAR: shared_kinds.read_calendar,
    Stage.READ_GROUP: shared_kinds.read_group,
    Stage.READ_JOB: jobs.read_job,
    Stage.CYCLES: cycles.find_cycles,
    Stage.READINESS: readiness.review,
    Stage.CLOCK: falling_due.tick,
    Stage.LINK_INSTANCE: linking.link,
    Stage.READ_BACKFILL: backfills.read_backfill,
    Stage.ATTEMPT: attempts.reconcile,
    Stage.PORTION: backfills.work_on,
    Stage.BACKFILL: backfills.progress,
    Stage.INSTANCE: instances.reconcile,
    Stage.CONCURRENCY: lambda _state, queue: queue.call_turns(),
    Stage.TASK_GROUP: shared_kinds.call_turns,
    Stage.LATER: lambda state, instance: state.touch(Stage.INSTANCE, instance),
    Stage.UPKEEP: upkeep.upkeep,
    Stage.LOOKOUT: lookouts.keep_watch,
}
_PAUSE_AFTER_CRASH = 30


class Engine:
    """A driver passes on every watched object and deletion. Once it leads and has loaded all of them, it calls
    `next_request` whenever it may send one, `answered` for each, and sleeps until `next_wakeup`."""

    def __init__(self, settings: Settings | None = None, monitor: Monitor | None = None) -> None:
        self.state = State(settings or Settings(), monitor or Monitor())
        self._intake = Intake(self.state)
        self._upkeep_since: float | None = None

    def on_object(self, resource: Resource, body: Json, now: float) -> None:
        self.state.now = now
        try:
            self._intake.see(resource, body)
        except Exception as error:
            self.state.monitor.crashed((resource.kind, *key_of(body)), error)

    def on_deleted(self, resource: Resource, body: Json, now: float) -> None:
        """`body` is the object's last state, which for a pod may be the only word of how it ended."""
        key, uid = key_of(body), body["metadata"]["uid"]
        known = self._intake.known(resource, key)
        if known and known[0] == uid:
            self.on_object(resource, body, now)
        self.state.now = now
        self._intake.forget(resource, key, uid, watched=True)

    def on_missing(self, resource: Resource, key: Key, uid: str, now: float) -> None:
        """A list has shown that a deletion was missed."""
        self.state.now = now
        self._intake.forget(resource, key, uid)

    def inventory(self, resource: Resource) -> Iterator[tuple[Key, str]]:
        return self._intake.inventory(resource)

    def has_seen(self, resource: Resource, key: Key, uid: str, version: int) -> bool:
        """Whether the state is at least as new as this version of an object."""
        known = self._intake.known(resource, key)
        return (known is not None and known[1] >= version) or self._intake.is_deleted(uid)

    def decide(self, now: float, through: Stage = Stage.LOOKOUT, most_steps: int = sys.maxsize) -> bool:
        """Tells whether it has finished."""
        state = self.state
        state.now = now
        state.agenda.advance(now)
        for _ in range(most_steps):
            if (item := state.agenda.pop(through)) is None:
                return True
            stage, subject = item
            try:
                _STEPS[stage](state, subject)
            except Exception as error:
                state.monitor.crashed(getattr(subject, "key", subject), error)
                state.agenda.wake_at(now + _PAUSE_AFTER_CRASH, stage, subject)
        return False

    def next_request(self, now: float) -> Request | None:
        outbox, agenda = self.state.outbox, self.state.agenda
        self.decide(now, Stage.TASK_GROUP)
        while True:
            # Upkeep gives way to starts, as its writes do.
            if not outbox.starts and now >= outbox.gives_way_until(self._upkeep_since or now):
                self.decide(now)
            self._upkeep_since = None if agenda.idle else self._upkeep_since or now
            try:
                request = outbox.take(now)
            except Exception as error:
                self.state.monitor.crashed("a request", error)
                continue
            if request is not None or agenda.idle or now < outbox.gives_way_until(self._upkeep_since or now):
                return request

    def on_api_response(self, request: Request, answer: Response, now: float) -> None:
        state, resource = self.state, request.resource
        state.now = now
        watched = resource in WATCHED and "dryRun" not in (request.query or ())
        gone = answer.code == 404 and request.verb not in (Verb.CREATE, Verb.LIST)
        if answer.ok and watched and request.verb is not Verb.DELETE:
            for body in (answer.body.get("items") or ()) if request.verb is Verb.LIST else (answer.body,):
                self.on_object(resource, body, now)
        elif gone and watched and request.uid:
            self._intake.forget(resource, request.key, request.uid)
        if answer.ok or gone or (answer.code == 409 and not watched):
            state.outbox.done(request, now)
        elif answer.code == 409:
            state.outbox.retry(request, now, reread=Request(Verb.GET, resource, request.key, uid=request.uid))
        else:
            state.outbox.retry(request, now)
        if request.on_response:
            try:
                request.on_response(answer)
            except Exception as error:
                state.monitor.crashed(request.key, error)

    def next_connector_request(self) -> ConnectorRequest | None:
        return self.state.questions.popleft() if self.state.questions else None

    def on_connector_response(self, question: PollRequest | ObjectExistsRequest, reply: Any, now: float) -> None:
        self.state.now = now
        try:
            question.on_response(reply)
        except Exception as error:
            self.state.monitor.crashed(question, error)

    def next_wakeup(self) -> float | None:
        agenda, outbox = self.state.agenda, self.state.outbox
        upkeep = None if agenda.idle else outbox.gives_way_until(self._upkeep_since or self.state.now)
        times = agenda.next_wakeup(), outbox.next_wakeup(), upkeep
        return min((time for time in times if time is not None), default=None)
