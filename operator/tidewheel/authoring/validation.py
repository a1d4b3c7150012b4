"""All that the operator would find wrong with a set of manifests, short of asking an API server."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress

from tidewheel.api import kinds
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid
from tidewheel.api.instance import InstanceSpec
from tidewheel.api.manifests import Manifest, Problem
from tidewheel.api.problems import suggestion
from tidewheel.api.reasons import Cause, Reason
from tidewheel.authoring import pod_fields
from tidewheel.authoring.files import Files
from tidewheel.engine import (
    Job,
    dependency_remarks,
    problem_in_files,
    steering_mistake,
    undeclared_parameters,
)
from tidewheel.periods.clock import parse_bound, zone

_MAX_SUGGESTIONS = 50  # each compares a name with all the others
_HISTORY_REMARK = "only the operator writes these; applying one restores it, so keep it out of what you deploy"


@dataclass(frozen=True)
class Report:
    problems: list[Problem]
    remarks: list[Problem]


def validate(files: Files, now: float, *, allow_missing: bool = False) -> Report:
    return _Validation(files, int(now), allow_missing).report()


class _Validation:
    def __init__(self, files: Files, now: int, allow_missing: bool) -> None:
        self.files = files
        self.state = files.state
        self.now = now
        self.allow_missing = allow_missing
        # An object that was refused has its own problem, and is not missing.
        self.written = {each.subject for each in files.found.objects} | {each.subject for each in files.found.problems}
        self.suggestions_left = _MAX_SUGGESTIONS

    def report(self) -> Report:
        checks: dict[kinds.Kind, Callable[[Manifest], Iterator[str]]] = {
            kinds.JOB: self._job,
            kinds.CALENDAR: self._calendar,
            kinds.BACKFILL: self._backfill,
            kinds.INSTANCE: self._instance,
        }
        report = Report(list(self.files.found.problems), [])
        for manifest in self.files.found.objects:
            messages = checks[manifest.kind](manifest) if manifest.kind in checks else ()
            report.problems.extend(Problem(manifest.source, manifest.subject, text) for text in messages)
            report.remarks.extend(Problem(manifest.source, manifest.subject, text) for text in self._remarks(manifest))
        return report

    def _remarks(self, manifest: Manifest) -> Iterator[str]:
        key = manifest.namespace, manifest.name
        if manifest.kind is kinds.JOB:
            yield from dependency_remarks(self.state.jobs[key])
        elif manifest.kind is kinds.HISTORY:
            yield _HISTORY_REMARK
        elif manifest.kind is kinds.CALENDAR and (days := self.state.calendars[key].days):
            # This looks further ahead than the status, since a file may not be checked again before the year ends.
            year = datetime.fromtimestamp(self.now, UTC).year
            yield from filter(None, [days.missing_days((year, year + 1))])

    def _reference(self, field: str, kind: kinds.Kind, namespace: str, name: str) -> Iterator[str]:
        prefix = f"{kind.name} {namespace}/"
        if self.allow_missing or prefix + name in self.written:
            return
        hint = ""
        if self.suggestions_left:
            self.suggestions_left -= 1
            hint = suggestion(name, (each.removeprefix(prefix) for each in self.written if each.startswith(prefix)))
        yield (
            f"{field}: {prefix}{name} is not among the files{hint or ';'} "
            f"{'Or add' if hint else 'add'} its file with another -f, or pass --allow-missing"
        )

    def _job(self, manifest: Manifest) -> Iterator[str]:
        namespace, spec = manifest.namespace, manifest.spec
        job = self.state.jobs[namespace, manifest.name]
        if spec.calendar:
            yield from self._reference("calendar", kinds.CALENDAR, namespace, spec.calendar.name)
        for upstream in dict.fromkeys(job.upstreams):
            yield from self._reference(f"dependencies[{upstream.name}]", kinds.JOB, *upstream.key)
        for group in dict.fromkeys(work.task_group for work in (spec, *(spec.nodes or ())) if work.task_group):
            yield from self._reference("taskGroup", kinds.TASK_GROUP, namespace, group)
        mistakes = list(pod_fields.problems(spec))
        yield from mistakes
        problem = _problem_among_files(job)
        # A misspelt `image` is also a missing one.
        if problem and not (mistakes and problem.reason == Reason.INVALID_TEMPLATE):
            yield problem.message

    def _calendar(self, manifest: Manifest) -> Iterator[str]:
        if problem := self.state.calendars[manifest.namespace, manifest.name].problem:
            yield problem.message

    def _backfill(self, manifest: Manifest) -> Iterator[str]:
        spec: BackfillSpec = manifest.spec
        jobs = [self.state.job((manifest.namespace, name)) for name in spec.jobs]
        for job in jobs:
            yield from self._reference("jobs", kinds.JOB, *job.key)
            if job.spec and job.spec.schedule is None:
                yield f"jobs: Job {job.name} has no schedule, so no periods; create a JobInstance to run it"
        try:
            covered = [*jobs, *self.files.plan_of(manifest, self.now).jobs]
        except Invalid as error:
            yield error.message
        else:
            if all(job.compiled for job in covered) and (problem := undeclared_parameters(spec, covered)):
                yield problem.message

    def _instance(self, manifest: Manifest) -> Iterator[str]:
        spec: InstanceSpec = manifest.spec
        job = self.state.job((manifest.namespace, spec.job))
        yield from self._reference("job", kinds.JOB, *job.key)
        if spec.rerun:
            yield "rerun: a new instance cannot be rerun; in a file, raise spec.run"
        if spec.plan_time:
            try:
                parse_bound(spec.plan_time, zone("UTC"), end=False)
            except Invalid as error:
                yield f"planTime: {error.message}"
        if job.compiled and (mistake := steering_mistake(spec, job.compiled.definition)):
            yield str(mistake)


def _problem_among_files(job: Job) -> Cause | None:
    """Ignores references to missing or invalid objects, which would otherwise hide the Job's other problems."""
    usable = [upstream.exists and upstream.spec_problem is None for upstream in job.upstreams]
    if job.spec is None or (all(usable) and (job.calendar is None or job.days)):
        return problem_in_files(job)
    rest = copy(job)
    rest.calendar = None
    rest.upstreams = list(compress(job.upstreams, usable))
    rest.spec = job.spec.model_copy(update={"dependencies": list(compress(job.spec.dependencies, usable))})
    return problem_in_files(rest)
