"""The engine's entry points. Events go in; requests and the next wake-up come out. It never reads a clock."""

import sys
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.engine.attempts.reconcile import reconcile_attempt
from tidewheel.engine.backfills.reconcile import reconcile_backfill, reconcile_backfill_job, reconcile_backfill_spec
from tidewheel.engine.core.failing_requests import FailingRequests
from tidewheel.engine.core.failures import Failures
from tidewheel.engine.core.forgetting import forget_namespace
from tidewheel.engine.core.intake import Intake
from tidewheel.engine.instances.reconcile import reconcile_instance
from tidewheel.engine.jobs.calendars import reconcile_calendar
from tidewheel.engine.jobs.readiness import reconcile_readiness
from tidewheel.engine.jobs.reconcile import reconcile_job_spec, reconcile_job_upkeep
from tidewheel.engine.jobs.schedule import reconcile_schedule
from tidewheel.engine.jobs.task_groups import admit_nodes, reconcile_task_group
from tidewheel.engine.model.indexing import index_instance
from tidewheel.engine.model.links import find_cycles
from tidewheel.engine.model.monitor import Monitor
from tidewheel.engine.model.stages import LAST_STAGE, LAST_URGENT_STAGE, Stage
from tidewheel.engine.model.state import EngineSettings, State
from tidewheel.engine.runtime.loop_detector import LoopDetector
from tidewheel.engine.runtime.write_entry import Build
from tidewheel.engine.triggers.objects import poll_object
from tidewheel.ports.connectors import ConnectorRequest, ObjectExistsRequest, PollRequest
from tidewheel.ports.requests import (
    BATCH_JOBS,
    INSTANCES,
    PODS,
    WATCHED,
    Key,
    Priority,
    Request,
    Resource,
    Response,
    Verb,
    key_of,
)

_RECONCILERS: dict[int, Callable[[State, Any], None]] = {
    Stage.CALENDAR: reconcile_calendar,
    Stage.TASK_GROUP: reconcile_task_group,
    Stage.JOB_SPEC: reconcile_job_spec,
    Stage.CYCLES: find_cycles,
    Stage.READINESS: reconcile_readiness,
    Stage.SCHEDULE: reconcile_schedule,
    Stage.INSTANCE_INDEX: index_instance,
    Stage.BACKFILL_SPEC: reconcile_backfill_spec,
    Stage.ATTEMPT: reconcile_attempt,
    Stage.BACKFILL_JOB: reconcile_backfill_job,
    Stage.BACKFILL: reconcile_backfill,
    Stage.INSTANCE: reconcile_instance,
    Stage.ADMIT_RUNS: lambda _state, semaphore: semaphore.admit_waiters(),
    Stage.ADMIT_NODES: admit_nodes,
    Stage.INSTANCE_LATER: lambda _state, instance: instance.wake(),
    Stage.JOB_UPKEEP: reconcile_job_upkeep,
    Stage.OBJECT_POLLER: poll_object,
}


class Engine:
    """Its caller passes on every watched object and deletion. Once that leads and has loaded them all, a `Driver`
    takes the requests and brings back the responses. An error in the work on one object never stops the others."""

    def __init__(self, settings: EngineSettings | None = None, monitor: Monitor | None = None) -> None:
        self.state = State(settings or EngineSettings(), monitor or Monitor())
        self._intake = Intake(self.state)
        self._failures = Failures(self.state)
        self._failing_requests = FailingRequests(self.state, self._failures)
        self._loops = LoopDetector()
        self._upkeep_waiting_since: float | None = None

    def on_object(self, resource: Resource, body: Json, now: float) -> None:
        self.state.now = now
        task = resource, body["metadata"]["uid"]
        try:
            self._intake.update(resource, body)
        except Exception as error:
            self._failures.on_error(task, self._cached_for(resource, body), error, final=True)
        else:
            self._failures.on_success(task)

    def on_deleted(self, resource: Resource, body: Json, now: float) -> None:
        """`body` is the object's last state, which for a pod may be the only report of how it ended."""
        key, uid = key_of(body), body["metadata"]["uid"]
        cached = self._intake.cached(resource, key)
        if cached and cached[0] == uid:
            self.on_object(resource, body, now)
        self._remove(resource, key, uid, now, watched=True)

    def on_missing(self, resource: Resource, key: Key, uid: str, now: float) -> None:
        """A read has shown that an object is gone."""
        self._remove(resource, key, uid, now, watched=False)

    def forget(self, namespace: str) -> None:
        """Drops a namespace's objects and all that was decided about them. The responses to its connector requests
        must not be passed on any more; those of the API server are ignored."""
        forget_namespace(self.state, namespace)
        self._failing_requests.forget(namespace)
        self._failures.forget(namespace)

    def inventory(self, resource: Resource) -> Iterator[tuple[Key, str]]:
        return self._intake.inventory(resource)

    def has_seen(self, resource: Resource, key: Key, uid: str, version: int) -> bool:
        """Whether the cache is at least as new as this version of an object."""
        cached = self._intake.cached(resource, key)
        return (cached is not None and cached[1] >= version) or self._intake.is_deleted(uid)

    def reconcile(self, now: float, last_stage: Stage = LAST_STAGE, most_steps: int = sys.maxsize) -> bool:
        """Works through the queue, and tells whether it has emptied these stages."""
        finished = self._reconcile(now, last_stage, most_steps)
        if self.state.work_queue.is_idle:
            self._end_pass()
        return finished

    def next_request(self, now: float) -> Request | None:
        writes, work = self.state.write_queue, self.state.work_queue
        self._reconcile(now, LAST_URGENT_STAGE)
        self._failing_requests.show_overdue()
        while True:
            # Upkeep waits for the starts, as its writes do.
            if not writes.has_starts and now >= self._upkeep_paused_until():
                self._reconcile(now, LAST_STAGE)
            self._upkeep_waiting_since = None if work.is_idle else self._upkeep_waiting_since or now
            request = writes.pop(now, self._build)
            if request is not None or work.is_idle or now < self._upkeep_paused_until():
                self._end_pass()
                return request

    def on_api_response(self, request: Request, response: Response, now: float) -> None:
        writes, resource, key = self.state.write_queue, request.resource, request.queue_key
        self.state.now = now
        if writes.is_abandoned(request):
            writes.done(request, now)
            return
        watched = resource in WATCHED and "dryRun" not in (request.query or ())
        gone = response.code == 404 and request.verb not in (Verb.CREATE, Verb.LIST)
        if response.ok and watched and request.verb is not Verb.DELETE:
            for body in (response.body.get("items") or ()) if request.verb is Verb.LIST else (response.body,):
                self.on_object(resource, body, now)
        elif gone and watched and request.uid:
            self.on_missing(resource, request.key, request.uid, now)
        try:
            if request.on_response:
                request.on_response(response)
        except Exception as error:
            writes.retry(request, now, delay=self._failures.on_error((Response, key), key, error))
            return
        self._failures.on_success((Response, key))
        if response.ok or gone or (response.code == 409 and not watched):
            writes.done(request, now)
            if not request.is_reread:
                self._failing_requests.on_success(key)
            return
        self._failing_requests.on_failure(request, response)
        if response.code == 409:
            writes.retry(request, now, reread=Request(Verb.GET, resource, request.key, uid=request.uid))
        else:
            writes.failed(request, response, now)

    def next_connector_request(self) -> ConnectorRequest | None:
        return self.state.connector_requests.popleft() if self.state.connector_requests else None

    def on_connector_response(self, request: PollRequest | ObjectExistsRequest, response: Any, now: float) -> None:
        self.state.now = now
        job = self.state.jobs.get(request.job) if isinstance(request, PollRequest) else None
        try:
            request.on_response(response)
        except Exception as error:
            self._failures.on_error((PollRequest, job), job or request, error)
        else:
            self._failures.on_success((PollRequest, job))

    def next_wakeup(self) -> float | None:
        work = self.state.work_queue
        times = work.next_wakeup(), self.state.write_queue.next_wakeup(), self._failing_requests.next_wakeup()
        upkeep = None if work.is_idle else self._upkeep_paused_until()
        return min((time for time in (*times, upkeep) if time is not None), default=None)

    def _reconcile(self, now: float, last_stage: Stage, most_steps: int = sys.maxsize) -> bool:
        state, work = self.state, self.state.work_queue
        state.now = now
        work.fire_timers(now)
        for _ in range(most_steps):
            if (item := work.pop(last_stage)) is None:
                return True
            stage, subject = item
            try:
                self._loops.count(stage, subject)
                _RECONCILERS[stage](state, subject)
            except Exception as error:
                work.add(stage, subject, at=now + self._failures.on_error(item, subject, error))
            else:
                self._failures.on_success(item)
        return False

    def _build(self, key: Hashable, build: Build) -> Request | None:
        state = self.state
        try:
            request = build()
        except Exception as error:
            state.write_queue.delay(key, state.now, self._failures.on_error((Request, key), key, error))
            state.queue_write(key, Priority.STATUS, build)
            return None
        self._failures.on_success((Request, key))
        if request is None:
            self._failures.on_success((Response, key))
            self._failing_requests.on_success(key)
        return request

    def _remove(self, resource: Resource, key: Key, uid: str, now: float, *, watched: bool) -> None:
        self.state.now = now
        self._failures.on_success((resource, uid))
        try:
            self._intake.remove(resource, key, uid, watched=watched)
        except Exception as error:
            self.state.monitor.on_error(key, error)

    def _cached_for(self, resource: Resource, body: Json) -> object:
        """The object whose status shows an error in reading this one. For a batch Job or pod, that is its instance."""
        key = key_of(body)
        if resource in (BATCH_JOBS, PODS):
            resource, key = INSTANCES, (key[0], body["metadata"].get("labels", {}).get(labels.INSTANCE, ""))
        return self.state.objects[resource].get(key, key)

    def _end_pass(self) -> None:
        self._loops.reset()
        self._failures.clear_recovered()

    def _upkeep_paused_until(self) -> float:
        return self.state.write_queue.paused_until(self._upkeep_waiting_since or self.state.now)
