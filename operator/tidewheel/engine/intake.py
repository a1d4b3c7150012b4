"""Objects from the API server, taken into the state. Nothing is decided here, so a standby can do it too."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from sys import intern
from typing import TypeVar

import orjson
from pydantic import ValidationError

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid, Json, Model
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.instance import InstanceSpec
from tidewheel.api.job import JobSpec
from tidewheel.api.task_group import TaskGroupSpec
from tidewheel.engine import attempts, linking, provenance
from tidewheel.engine.agenda import Stage
from tidewheel.engine.blueprint import compile_job
from tidewheel.engine.candidate import plain_spec
from tidewheel.engine.meta import Meta
from tidewheel.engine.objects import Backfill, Claim, Instance, Job
from tidewheel.engine.state import State
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.ports.requests import (
    BACKFILLS,
    BATCH_JOBS,
    CALENDARS,
    INSTANCES,
    JOBS,
    PODS,
    TASK_GROUPS,
    Key,
    Resource,
    key_of,
)

Spec = TypeVar("Spec", bound=Model)

# Answers and watches overtake each other, so a deleted object is remembered until neither can bring it back.
_REMEMBER_AFTER_WATCH = 60
_REMEMBER_AFTER_ANSWER = 900


class Intake:
    def __init__(self, state: State) -> None:
        self._state = state
        self._deleted: dict[int, OrderedDict[str, float]] = {
            _REMEMBER_AFTER_WATCH: OrderedDict(),
            _REMEMBER_AFTER_ANSWER: OrderedDict(),
        }
        self._readers: dict[Resource, Callable[[Key, Json], None]] = {
            JOBS: self._see_job,
            INSTANCES: self._see_instance,
            CALENDARS: self._see_calendar,
            TASK_GROUPS: self._see_group,
            BACKFILLS: self._see_backfill,
            BATCH_JOBS: lambda key, body: attempts.see_batch_job(state, key, body),
            PODS: lambda key, body: attempts.see_pod(state, key, body),
        }

    def see(self, resource: Resource, body: Json) -> None:
        metadata, key = body["metadata"], key_of(body)
        uid = metadata["uid"]
        if self.is_deleted(uid):
            return
        if known := self.known(resource, key):
            if known[1] >= int(metadata["resourceVersion"]):
                return
            if known[0] != uid:
                self.forget(resource, key, known[0])
        if resource in (BATCH_JOBS, PODS) and not attempts.is_active(body):
            attempts.see_inactive(self._state, resource, key)
            self.forget(resource, key, uid)
        else:
            self._readers[resource](key, body)

    def is_deleted(self, uid: str) -> bool:
        return uid in self._deleted[_REMEMBER_AFTER_WATCH] or uid in self._deleted[_REMEMBER_AFTER_ANSWER]

    def known(self, resource: Resource, key: Key) -> tuple[str, int] | None:
        """The UID and resourceVersion of what the state has under this name."""
        state = self._state
        if resource is PODS:
            seen = state.pods[key].pods[key[1]] if key in state.pods else None
            return (seen.uid, seen.version) if seen else None
        if resource is BATCH_JOBS:
            batch = state.attempts[key].batch if key in state.attempts else None
            return (batch.uid, batch.version) if batch else None
        holder = state.objects[resource].get(key)
        return (holder.meta.uid, holder.meta.version) if holder and holder.meta else None

    def inventory(self, resource: Resource) -> Iterator[tuple[Key, str]]:
        for key in self._state.objects[resource]:
            if known := self.known(resource, key):
                yield key, known[0]

    def forget(self, resource: Resource, key: Key, uid: str, *, watched: bool = False) -> None:
        self._remember(uid, _REMEMBER_AFTER_WATCH if watched else _REMEMBER_AFTER_ANSWER)
        known, state = self.known(resource, key), self._state
        if known is None or known[0] != uid:
            return
        if resource is INSTANCES:
            linking.forget(state, state.instances.pop(key))
        elif resource is PODS:
            attempts.forget_pod(state, key)
        elif resource is BATCH_JOBS:
            attempts.forget_batch_job(state, key)
        elif resource is JOBS:
            job = state.jobs[key]
            job.meta = job.spec = job.blueprint = job.invalid = None
            state.touch(Stage.READ_JOB, job)
        elif resource is CALENDARS:
            calendar = state.calendars[key]
            calendar.meta = calendar.days = calendar.problem = None
            state.touch(Stage.READ_CALENDAR, calendar)
        elif resource is TASK_GROUPS:
            group = state.groups[key]
            group.meta, group.limit = None, 0
            state.touch(Stage.READ_GROUP, group)
        else:
            backfill = state.backfills.pop(key)
            backfill.gone = True
            state.touch(Stage.READ_BACKFILL, backfill)

    def _remember(self, uid: str, seconds: int) -> None:
        now = self._state.now
        for deleted in self._deleted.values():
            deleted.pop(uid, None)
            while deleted and next(iter(deleted.values())) < now:
                deleted.popitem(last=False)
        self._deleted[seconds][uid] = now + seconds

    def _see_job(self, key: Key, body: Json) -> None:
        job, meta = self._state.job(key), Meta.of(body)
        before, job.meta = job.meta, meta
        if job.stored.see(body):
            job.summary = ()
            self._state.touch(Stage.UPKEEP, job)
        if job.unreadable:
            self._state.touch(Stage.READ_JOB, job)  # someone may have mended its status
        if before is None or before.generation != meta.generation:
            job.spec = job.blueprint = job.invalid = None
            job.suspend_set_at = provenance.set_at(body, "suspend")
            try:
                job.spec = _parse(JobSpec, body)
                job.blueprint = compile_job(job.spec)
            except Invalid as error:
                job.invalid = error.with_traceback(None)
            self._state.touch(Stage.READ_JOB, job)

    def _see_calendar(self, key: Key, body: Json) -> None:
        calendar, meta = self._state.calendar(key), Meta.of(body)
        before, calendar.meta = calendar.meta, meta
        if calendar.stored.see(body) or before is None or before.generation != meta.generation:
            calendar.days = calendar.problem = None
            try:
                calendar.days = WorkCalendar(_parse(CalendarSpec, body))
            except Invalid as error:
                calendar.problem = error.with_traceback(None)
            self._state.touch(Stage.READ_CALENDAR, calendar)

    def _see_group(self, key: Key, body: Json) -> None:
        group, meta = self._state.group(key), Meta.of(body)
        before, group.meta = group.meta, meta
        if group.stored.see(body) or before is None or before.generation != meta.generation:
            try:
                group.limit, group.problem = _parse(TaskGroupSpec, body).limit, None
            except Invalid as error:
                group.limit, group.problem = 0, error.with_traceback(None)
            self._state.touch(Stage.READ_GROUP, group)

    def _see_backfill(self, key: Key, body: Json) -> None:
        meta = Meta.of(body)
        backfill = self._state.backfills.get(key)
        edited = backfill is None or backfill.meta.generation != meta.generation
        backfill = self._state.backfills[key] = backfill or Backfill(key, meta)
        backfill.meta = meta
        if backfill.stored.see(body) or edited:
            try:
                backfill.spec, backfill.problem = _parse(BackfillSpec, body), None
            except Invalid as error:
                backfill.problem = error.with_traceback(None)
            self._state.touch(Stage.READ_BACKFILL, backfill)

    def _see_instance(self, key: Key, body: Json) -> None:
        state, meta, metadata = self._state, Meta.of(body), body["metadata"]
        instance = state.instances.get(key)
        applied = provenance.applied_steering(body)
        counted = body["spec"]
        if applied and counted.get("run", 1) > 1:
            counted = {field: value for field, value in counted.items() if field not in applied}
        if instance is None:
            job = state.job((key[0], counted["job"]))
            instance = state.instances[key] = Instance(key, meta, _instance_spec(job, counted), job)
            instance.written_time = counted.get("planTime")
            instance.job.instances[instance] = None
        elif instance.meta.generation != meta.generation or instance.applied != applied:
            instance.spec = _instance_spec(instance.job, counted)
            instance.doomed &= meta.deleted is not None  # someone has a use for it after all
        annotations = metadata.get("annotations", {})
        instance.meta = meta
        instance.applied = applied
        instance.facts = linking.stored_facts(body.get("status", {}))
        instance.stored.see(body, at_rest=instance.facts.outcome is not None)
        instance.owner_uid = _owning_job(metadata)
        origin = metadata.get("labels", {}).get(labels.ORIGIN)
        instance.origin = origin and intern(origin)
        instance.claim = _claim(annotations.get(labels.CLAIM))
        instance.seen_as = annotations.get(labels.SEEN_AS)
        instance.prepared_run = (
            instance.spec.run if annotations.get(labels.PREPARED_RUN) == str(instance.spec.run) else 1
        )
        state.touch(Stage.LINK_INSTANCE, instance)


def _instance_spec(job: Job, fields: Json) -> InstanceSpec:
    """Without `planTime`, so that the many instances that nobody has steered can share one."""
    if fields.keys() <= {"job", "planTime", "run"} and fields.get("run", 1) == 1:
        return plain_spec(job)
    return InstanceSpec.model_validate({**fields, "planTime": None}, extra="ignore")


def _parse(model: type[Spec], body: Json) -> Spec:
    try:
        return model.model_validate(body.get("spec", {}))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part) for part in ("spec", *first["loc"]))
        raise Invalid("InvalidSpec", f"{field}: {first['msg']}; check that the CRDs match this operator") from None


def _owning_job(metadata: Json) -> str | None:
    for owner in metadata.get("ownerReferences", ()):
        if owner["kind"] == JOBS.kind and owner["apiVersion"].startswith(f"{labels.GROUP}/"):
            return intern(owner["uid"])
    return None


def _claim(annotation: str | None) -> Claim | None:
    try:
        return Claim(**orjson.loads(annotation)) if annotation else None
    except (ValueError, TypeError):  # anyone may edit an annotation
        return None
