"""Takes objects from the API server into the cache. Nothing is decided here, so a standby can do it too."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial
from sys import intern
from typing import TypeVar

import orjson
from pydantic import ValidationError

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid, Json, Model
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.instance import InstanceSpec, Phase
from tidewheel.api.job import JobSpec
from tidewheel.api.outputs import with_exact_outputs
from tidewheel.api.provenance import set_at
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.steering import applied_steering, current_run, effective_spec
from tidewheel.api.task_group import TaskGroupSpec
from tidewheel.engine.attempts.tracking import (
    is_active,
    on_batch_job,
    on_batch_job_gone,
    on_inactive_batch_job,
    on_pod,
    on_pod_gone,
)
from tidewheel.engine.core.failures import describe_error
from tidewheel.engine.history.reconcile import is_restored_status
from tidewheel.engine.history.tracking import on_history, on_history_gone
from tidewheel.engine.jobs.revision_objects import on_revision, on_revision_gone
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.claim import Claim
from tidewheel.engine.model.compiled_job import compile_job
from tidewheel.engine.model.indexing import add_instance, remove_instance
from tidewheel.engine.model.objects import Backfill, Instance, Job, Removal
from tidewheel.engine.model.observed_status import ObservedStatus
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import (
    BACKFILLS,
    BATCH_JOBS,
    CALENDARS,
    HISTORIES,
    INSTANCES,
    JOBS,
    PODS,
    REVISIONS,
    TASK_GROUPS,
    Key,
    Resource,
    encode,
    key_of,
)

_Spec = TypeVar("_Spec", bound=Model)

# Responses and watch events overtake each other, so a deleted object is remembered until neither can bring it back.
_REMEMBER_AFTER_WATCH = 60
_REMEMBER_AFTER_RESPONSE = 900
_ORPHAN = "orphan"  # the finalizer under which the garbage collector takes a Job's name off all that it owns


class Intake:
    def __init__(self, state: State) -> None:
        self._state = state
        self._deleted: dict[int, OrderedDict[str, float]] = {
            _REMEMBER_AFTER_WATCH: OrderedDict(),
            _REMEMBER_AFTER_RESPONSE: OrderedDict(),
        }
        self._handlers: dict[Resource, Callable[[Key, Json], None]] = {
            JOBS: self._on_job,
            INSTANCES: self._on_instance,
            CALENDARS: self._on_calendar,
            TASK_GROUPS: self._on_group,
            BACKFILLS: self._on_backfill,
            HISTORIES: partial(on_history, state),
            BATCH_JOBS: partial(on_batch_job, state),
            PODS: partial(on_pod, state),
            REVISIONS: partial(on_revision, state),
        }

    def update(self, resource: Resource, body: Json) -> None:
        metadata, key = body["metadata"], key_of(body)
        uid = metadata["uid"]
        if self.is_deleted(uid):
            return
        if cached := self.cached(resource, key):
            if cached[1] >= int(metadata["resourceVersion"]):
                return
            if cached[0] != uid:
                self.remove(resource, key, cached[0])
        if resource in (BATCH_JOBS, PODS) and not is_active(body):
            if resource is BATCH_JOBS:
                on_inactive_batch_job(self._state, key)
            self.remove(resource, key, uid)
        else:
            self._handlers[resource](key, body)

    def remove(self, resource: Resource, key: Key, uid: str, *, watched: bool = False) -> None:
        self._remember_deleted(uid, _REMEMBER_AFTER_WATCH if watched else _REMEMBER_AFTER_RESPONSE)
        cached, state = self.cached(resource, key), self._state
        if cached is None or cached[0] != uid:
            return
        if resource is INSTANCES:
            remove_instance(state, state.instances[key])
        elif resource is PODS:
            on_pod_gone(state, key)
        elif resource is BATCH_JOBS:
            on_batch_job_gone(state, key)
        elif resource is HISTORIES:
            on_history_gone(state, key)
        elif resource is REVISIONS:
            on_revision_gone(state, key)
        elif resource is JOBS:
            job = state.jobs[key]
            job.meta = job.spec = job.compiled = job.spec_problem = None
            job.histories.removal = uid, int(state.now)
            self._on_job_edited(job)
        elif resource is CALENDARS:
            calendar = state.calendars[key]
            calendar.meta = calendar.days = calendar.problem = None
            state.requeue(Stage.CALENDAR, calendar)
        elif resource is TASK_GROUPS:
            group = state.groups[key]
            group.meta, group.limit = None, 0
            state.requeue(Stage.TASK_GROUP, group)
        else:
            backfill = state.backfills.pop(key)
            backfill.gone = True
            state.requeue(Stage.BACKFILL_SPEC, backfill)

    def is_deleted(self, uid: str) -> bool:
        return uid in self._deleted[_REMEMBER_AFTER_WATCH] or uid in self._deleted[_REMEMBER_AFTER_RESPONSE]

    def cached(self, resource: Resource, key: Key) -> tuple[str, int] | None:
        """The UID and resourceVersion of what the cache has under this name."""
        state = self._state
        if resource is PODS:
            pod = state.pods[key].pods[key[1]] if key in state.pods else None
            return (pod.uid, pod.version) if pod else None
        if resource is BATCH_JOBS:
            batch = state.attempts[key].batch if key in state.attempts else None
            return (batch.uid, batch.version) if batch else None
        holder = state.objects[resource].get(key)
        return (holder.meta.uid, holder.meta.version) if holder and holder.meta else None

    def inventory(self, resource: Resource) -> Iterator[tuple[Key, str]]:
        for key in self._state.objects[resource]:
            if cached := self.cached(resource, key):
                yield key, cached[0]

    def _remember_deleted(self, uid: str, seconds: int) -> None:
        now = self._state.now
        for deleted in self._deleted.values():
            deleted.pop(uid, None)
            while deleted and next(iter(deleted.values())) < now:
                deleted.popitem(last=False)
        self._deleted[seconds][uid] = now + seconds

    def _problem(self, key: Key, error: Exception) -> Cause:
        """A spec that trips a fault of ours makes its object not ready, like any other that cannot be used."""
        if isinstance(error, Invalid):
            return error.cause
        self._state.monitor.on_error(key, error)
        return describe_error(error)

    def _on_job(self, key: Key, body: Json) -> None:
        job, meta = self._state.job(key), Meta.of(body)
        before, job.meta = job.meta, meta
        if meta.deleted and _ORPHAN in meta.finalizers:
            job.left_by = meta.uid
            for instance in job.instances:
                instance.owner_uid = None if instance.owner_uid == meta.uid else instance.owner_uid
        status = body.get("status", {})
        is_behind = (status.get("jobHistory"), status.get("observedGeneration")) != (
            job.histories.head_name,
            meta.generation,
        )
        if job.stored.update(body) or is_behind:
            job.stored_summary = ()
            job.requeue_upkeep()
        if job.history_problem or is_restored_status(job, status):
            self._state.requeue(Stage.JOB_SPEC, job)  # someone may have mended or restored its status
        if before is None or before.generation != meta.generation:
            job.spec = job.compiled = job.spec_problem = None
            try:
                job.suspend_set_at = set_at(body, "suspend")
                job.spec = _parse(JobSpec, body)
                job.compiled = compile_job(job.spec)
            except Exception as error:
                job.spec_problem = self._problem(key, error)
            self._on_job_edited(job)

    def _on_job_edited(self, job: Job) -> None:
        for affected in (job, *job.successors):
            self._state.requeue(Stage.JOB_SPEC, affected)

    def _on_calendar(self, key: Key, body: Json) -> None:
        calendar, meta = self._state.calendar(key), Meta.of(body)
        before, calendar.meta = calendar.meta, meta
        if calendar.stored.update(body) or before is None or before.generation != meta.generation:
            try:
                calendar.days, calendar.problem = WorkCalendar(_parse(CalendarSpec, body)), None
            except Exception as error:
                calendar.days, calendar.problem = None, self._problem(key, error)
            self._state.requeue(Stage.CALENDAR, calendar)

    def _on_group(self, key: Key, body: Json) -> None:
        group, meta = self._state.group(key), Meta.of(body)
        before, group.meta = group.meta, meta
        if group.stored.update(body) or before is None or before.generation != meta.generation:
            try:
                group.limit, group.problem = _parse(TaskGroupSpec, body).limit, None
            except Exception as error:
                group.limit, group.problem = 0, self._problem(key, error)
            self._state.requeue(Stage.TASK_GROUP, group)

    def _on_backfill(self, key: Key, body: Json) -> None:
        meta, backfill = Meta.of(body), self._state.backfills.get(key)
        edited = backfill is None or backfill.meta.generation != meta.generation
        backfill = self._state.backfills[key] = backfill or Backfill(key, meta)
        backfill.meta, backfill.seen_as = meta, body["metadata"].get("annotations", {}).get(labels.SEEN_AS)
        is_unknown = backfill.seen_as != backfill.own_mark or backfill.is_foreign(body.get("status", {}))
        if backfill.stored.update(body) or edited or is_unknown:
            try:
                backfill.spec, backfill.problem = _parse(BackfillSpec, body), None
            except Exception as error:
                backfill.problem = self._problem(key, error)
            self._state.requeue(Stage.BACKFILL_SPEC, backfill)

    def _on_instance(self, key: Key, body: Json) -> None:
        state, meta, metadata = self._state, Meta.of(body), body["metadata"]
        instance = state.instances.get(key)
        is_new, applied = instance is None, applied_steering(body)
        if instance is None:
            job = state.job((key[0], body["spec"]["job"]))
            instance = Instance(key, job, meta, job.default_instance_spec, _UNREAD)
            instance.written_time = body["spec"].get("planTime")
            add_instance(state, instance)
        edited = instance.meta.generation != meta.generation or instance.applied != applied
        annotations, origin = metadata.get("annotations", {}), metadata.get("labels", {}).get(labels.ORIGIN)
        claim = Claim.parse(annotations.get(labels.CLAIM))
        if (edited or claim != instance.claim) and instance.removal is Removal.DELETING and meta.deleted is None:
            instance.removal = Removal.NONE  # someone has a use for it after all
        try:
            body = with_exact_outputs(body)
            if is_new or edited or instance.read_error or instance.spec.run != current_run(body):
                instance.spec = _instance_spec(instance.job, effective_spec(body))
            before, observed = instance.observed, ObservedStatus.of(body.get("status", {}), meta.uid)
            if observed != before:
                instance.observed, instance.recorded_in = observed, None
            if instance.active and _overrules_decision(instance, instance.active, before):
                instance.active.status = orjson.loads(encode(body["status"]))
            instance.read_error = None
        except Exception as error:
            # It stays in the cache as unfinished, so that its period gets no second instance and its pods go on.
            instance.observed, instance.read_error = _UNREAD, error
        instance.meta, instance.applied = meta, applied
        instance.stored.update(body, compress=instance.observed.outcome is not None)
        owner = _owning_job(metadata)
        instance.was_just_disowned |= owner is None and instance.is_owned
        instance.owner_uid = None if owner == instance.job.left_by else owner
        instance.origin = origin and intern(origin)
        instance.claim = claim
        instance.seen_as, instance.recurrence = annotations.get(labels.SEEN_AS), annotations.get(labels.RECURRENCE)
        request = annotations.get(labels.RERUN_BY), annotations.get(labels.RERUN_NOTE)
        instance.rerun_request = request if any(request) else None
        run = instance.spec.run
        instance.prepared_run = run if annotations.get(labels.PREPARED_RUN) == str(run) else 1
        instance.restored_run = annotations.get(labels.RESTORED_RUN)
        instance.rerun_asked_at = (
            set_at(body, "rerun" if instance.spec.rerun else "run")
            if instance.wants_next_run and meta.generation > 1
            else None
        )
        state.requeue(Stage.INSTANCE_INDEX, instance)


_UNREAD = ObservedStatus(Phase.WAITING)


def _overrules_decision(instance: Instance, active: ActiveRun, before: ObservedStatus) -> bool:
    """A status that someone has mended or restored replaces what was decided without it. So does the end of this run,
    which a slow write of the last leader may store."""
    observed = instance.observed
    has_just_ended = before.outcome is None and observed.outcome is not None
    is_same_run = observed.run == active.status.get("run")
    is_late_result = has_just_ended and is_same_run and observed.phase != active.status.get("phase")
    return bool(instance.read_error) or is_late_result or (observed.is_foreign and not before.is_foreign)


def _instance_spec(job: Job, fields: Json) -> InstanceSpec:
    """Without `planTime`, so that the many instances that nobody has steered can share one."""
    if fields.keys() <= {"job", "planTime", "run"} and fields.get("run", 1) == 1:
        return job.default_instance_spec
    return InstanceSpec.model_validate({**fields, "planTime": None}, extra="ignore")


def _parse(model: type[_Spec], body: Json) -> _Spec:
    try:
        return model.model_validate(body.get("spec", {}))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part) for part in ("spec", *first["loc"]))
        raise Invalid(
            Reason.INVALID_SPEC, f"{field}: {first['msg']}; check that the CRDs match this operator"
        ) from None


def _owning_job(metadata: Json) -> str | None:
    for owner in metadata.get("ownerReferences", ()):
        if owner["kind"] == JOBS.kind and owner["apiVersion"].startswith(f"{labels.GROUP}/"):
            return intern(owner["uid"])
    return None
