"""A CronJob as a Job with the same times and behaviour, with a note for whatever differs."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, ValidationError

from tidewheel.api import kinds
from tidewheel.api.base import Invalid, Json, Model
from tidewheel.api.envelope import Metadata
from tidewheel.api.job import JobSpec
from tidewheel.api.labels import API_VERSION
from tidewheel.api.problems import explain
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_duration
from tidewheel.authoring import pod_fields
from tidewheel.engine import load_job_spec
from tidewheel.periods import clock
from tidewheel.periods.cron import parse_cron

Count = Annotated[int, Field(ge=0)]

_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)", re.DOTALL)
_EVERY = re.compile(r"@every\s+((?:\d{1,6}[hms])+)")
_MAX_RETRIES, _MAX_CONCURRENCY, _MAX_KEPT = 100, 128, 10_000
_MIN_DEADLINE = 10
_DROPPED_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", "argocd.argoproj.io/tracking-id")
_KUEUE = "kueue.x-k8s.io/"
# Settings of a batch Job that need no note at these values, which a Job has anyway.
_EQUIVALENT_DEFAULTS = {
    "parallelism": 1,
    "completions": 1,
    "completionMode": "NonIndexed",
    "suspend": False,
    "manualSelector": False,
}
_ALTERNATIVES = {
    "parallelism": "an attempt is one pod; split the work into nodes",
    "completions": "an attempt is one pod; split the work into nodes",
    "completionMode": "there is no JOB_COMPLETION_INDEX; give each node a parameter",
    "podFailurePolicy": "every failed pod counts against retry.limit",
    "ttlSecondsAfterFinished": "finished pods are deleted by retention, which counts instances",
}


class _LenientModel(Model):
    model_config = ConfigDict(extra="allow")


class _Labels(_LenientModel):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class _Pod(_LenientModel):
    metadata: Json = {}
    spec: Json


class _Batch(_LenientModel):
    template: _Pod
    backoff_limit: Count = 6
    active_deadline_seconds: Count | None = None


class _JobTemplate(_LenientModel):
    metadata: _Labels = Field(default_factory=_Labels)
    spec: _Batch


class _CronSpec(_LenientModel):
    schedule: str
    time_zone: str | None = None
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    starting_deadline_seconds: Count | None = None
    suspend: bool = False
    successful_jobs_history_limit: Count = 3
    failed_jobs_history_limit: Count = 1
    job_template: _JobTemplate


class _CronJob(_LenientModel):
    metadata: Metadata
    spec: _CronSpec


def is_cronjob(body: Json) -> bool:
    return body["kind"] == "CronJob" and body["apiVersion"] in ("batch/v1", "batch/v1beta1")


@dataclass
class Conversion:
    default_zone: str | None  # that of the controller manager
    namespace: str | None
    now: float
    notes: list[str] = field(default_factory=list)

    def job(self, body: Json) -> Json:
        """Raises Invalid unless the result is a valid Job."""
        written = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
        namespace = written.get("namespace") or self.namespace
        try:
            cronjob = _CronJob.model_validate({**body, "metadata": {**written, "namespace": namespace or "default"}})
        except ValidationError as error:
            raise Invalid("InvalidCronJob", "; ".join(explain(error, _CronJob))) from None
        cron, old = cronjob.spec, cronjob.metadata
        self._left_out("", cron.model_extra)
        spec = {**self._times(cron, old), **self._overlap(cron), **self._work(cron.job_template)}
        _check(spec)
        annotations = {key: value for key, value in (old.annotations or {}).items() if key not in _DROPPED_ANNOTATIONS}
        metadata = {"name": old.name, "namespace": namespace, "labels": old.labels, "annotations": annotations}
        return {"apiVersion": API_VERSION, "kind": kinds.JOB.name, "metadata": _without_empty(metadata), "spec": spec}

    def _times(self, cron: _CronSpec, metadata: Metadata) -> Json:
        expression, zone = cron.schedule.strip(), cron.time_zone
        if prefixed := _ZONE_PREFIX.fullmatch(expression):
            zone, expression = prefixed.groups()
        if not (zone := zone or self.default_zone):
            zone = "UTC"
            self.notes.append(
                "timeZone: none is set, so UTC is taken; if the cluster runs in another, give --time-zone"
            )
        if expression.startswith("@every"):
            schedule = self._every(expression, metadata)
        else:
            schedule = {"cron": expression}
            self._clock_changes(expression, zone)
        return {"timeZone": zone, "schedule": {**schedule, "catchUp": "Latest"}}

    def _every(self, expression: str, metadata: Metadata) -> Json:
        found = _EVERY.fullmatch(expression)
        minutes, rest = divmod(parse_duration(found[1]) if found else 0, 60)
        if rest or not minutes or (minutes > 1440 and (minutes % 60 or minutes > 744 * 60)):
            fits = "whole minutes up to 24h, or whole hours up to 744h"
            raise Invalid(Reason.INVALID_SCHEDULE, f"schedule: {expression!r} has no equivalent; an interval is {fits}")
        today = datetime.fromtimestamp(self.now, UTC).date().isoformat()
        start = str(metadata.creation_timestamp or today)
        self.notes.append(f"schedule: {expression} is counted from schedule.start, {start}, not from the last run")
        name, every = ("minutely", minutes) if minutes <= 1440 else ("hourly", minutes // 60)
        return {"start": start, name: {"every": every, "restart": "Never"}}

    def _clock_changes(self, expression: str, zone_name: str) -> None:
        cron, zone, today = parse_cron(expression), clock.zone(zone_name), int(self.now)
        for before in range(today, today + 366 * clock.DAY, clock.DAY):
            offsets = clock.utc_offset(before, zone), clock.utc_offset(before + clock.DAY, zone)
            if offsets[0] == offsets[1] or cron.star_hours:
                continue
            hour = (clock.clock_change(before, before + clock.DAY, zone) + min(offsets)) % clock.DAY // clock.HOUR
            if hour in cron.hours:
                self.notes.append(
                    f"schedule: when daylight saving skips or repeats hour {hour}, a CronJob runs never or twice; "
                    "the Job runs once"
                )
                return

    def _overlap(self, cron: _CronSpec) -> Json:
        spec: Json = {"suspend": True} if cron.suspend else {}
        if cron.suspend:
            self.notes.append(
                "suspend: on resuming, a CronJob makes up its last missed run; the Job waits for its next"
            )
        # A CronJob that is held back starts only its latest run, once the earlier one has ended.
        spec |= (
            {"concurrency": _MAX_CONCURRENCY} if cron.concurrency_policy == "Allow" else {"crossCycle": "LatestOnly"}
        )
        if cron.concurrency_policy == "Replace":
            self.notes.append(
                "concurrencyPolicy: Replace is not carried over: the new period waits for the running one; "
                "a runTimeout shorter than the interval stops it in time"
            )
        if (deadline := cron.starting_deadline_seconds) is not None:
            spec["expireAfter"] = _duration(max(deadline, _MIN_DEADLINE))
            if deadline < _MIN_DEADLINE:
                self.notes.append(f"startingDeadlineSeconds: raised to {_MIN_DEADLINE}, or runs could expire at once")
        spec["retention"] = {
            "succeeded": self._capped("successfulJobsHistoryLimit", cron.successful_jobs_history_limit, _MAX_KEPT),
            "failed": self._capped("failedJobsHistoryLimit", cron.failed_jobs_history_limit, _MAX_KEPT),
        }
        return spec

    def _work(self, job: _JobTemplate) -> Json:
        batch, spec = job.spec, dict[str, object]()
        pod, metadata = dict(batch.template.spec), dict(batch.template.metadata)
        in_place = pod.pop("restartPolicy", None) == "OnFailure"
        if batch.backoff_limit:
            spec["retry"] = {
                "limit": self._capped("backoffLimit", batch.backoff_limit, _MAX_RETRIES),
                "interval": "10s",
            }
            if batch.backoff_limit > 1:
                self.notes.append("backoffLimit: retries are 10s apart, where a CronJob doubles the pause each time")
            if in_place:
                self.notes.append("restartPolicy: OnFailure is not carried over: each retry is a new pod")
        if batch.active_deadline_seconds:
            spec["runTimeout"] = _duration(batch.active_deadline_seconds)
        if queueing := {key: value for key, value in job.metadata.labels.items() if key.startswith(_KUEUE)}:
            metadata["labels"] = {**metadata.get("labels", {}), **queueing}
        if lost := sorted({*job.metadata.labels, *job.metadata.annotations} - {*queueing, *metadata.get("labels", ())}):
            self.notes.append(f"jobTemplate.metadata is not carried over: {', '.join(lost)}")
        extra = {
            name: value for name, value in (batch.model_extra or {}).items() if _EQUIVALENT_DEFAULTS.get(name) != value
        }
        self._left_out("jobTemplate.spec.", extra)
        self._left_out("jobTemplate.", job.model_extra)
        return {
            **spec,
            "template": _without_empty({"metadata": metadata, "spec": pod, **(batch.template.model_extra or {})}),
        }

    def _left_out(self, path: str, fields: Json | None) -> None:
        for name in fields or ():
            self.notes.append(
                f"{path}{name} is not carried over" + (f": {_ALTERNATIVES[name]}" if name in _ALTERNATIVES else "")
            )

    def _capped(self, name: str, value: int, maximum: int) -> int:
        if value > maximum:
            self.notes.append(f"{name}: lowered to the limit of {maximum}")
        return min(value, maximum)


def _without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _duration(total: int) -> str:
    amounts = {"h": total // 3600, "m": total // 60 % 60, "s": total % 60}
    return "".join(f"{amount}{unit}" for unit, amount in amounts.items() if amount)


def _check(spec: Json) -> None:
    try:
        causes = list(pod_fields.problems(JobSpec.model_validate(spec)))
    except ValidationError as error:
        causes = explain(error, JobSpec)
    if causes:
        raise Invalid("InvalidCronJob", "; ".join(causes))
    if problem := load_job_spec(spec).spec_problem:
        raise Invalid(*problem)
