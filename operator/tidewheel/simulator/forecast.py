"""Plays manifests through the engine, with assumed pod results and steering, and reports how each run would go."""

import math
from collections.abc import Sequence
from contextlib import suppress

from tidewheel.api import kinds, labels
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.manifests import Manifest
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_time
from tidewheel.engine import EngineSettings, State
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import BACKFILLS, INSTANCES, Key, Resource, key_of
from tidewheel.simulator import past
from tidewheel.simulator.assumptions import Assumptions
from tidewheel.simulator.runs import Run
from tidewheel.simulator.store import Refused
from tidewheel.simulator.workloads import Execution
from tidewheel.simulator.world import World

_MAX_SECONDS_PAST_RANGE = 35 * 86400  # enough for a window that reaches to the end of the month
_WARM_UP_SECONDS = (
    10  # for the first instances to exist ahead of time, as they do under an operator that has been running
)


class Forecast:
    """`files` is the state of the same manifests, from `load_manifests`."""

    def __init__(
        self, manifests: Sequence[Manifest], files: State, first: int, last: int, assumed: Assumptions
    ) -> None:
        self.problems: list[str] = []
        self._files, self._first, self._last, self._assumed = files, first, last, assumed
        self._runs: dict[tuple[str, int], Run] = {}  # by instance UID and number
        self._unfinished: dict[Key, Json] = {}
        self._object_arrivals: dict[str, float] = {}
        self._steering_times: dict[Key, float] = {}  # when a person will act on an instance
        settings = EngineSettings(past=Outcome.SUCCEEDED, may_read_all=True)
        world = self._world = World(first - _WARM_UP_SECONDS, settings=settings, keep_records=False)
        world.workloads.fate, world.workloads.delay = assumed.fate, lambda: 0
        world.outside.has_object = self._has_object
        for manifest in manifests:
            if manifest.kind in (kinds.INSTANCE, kinds.BACKFILL):
                world.clock.at(first, self._apply, manifest)
            else:
                self._apply(manifest)
        for job in files.jobs.values():
            past.begin_history(world.store, job, first)
            past.leave_outputs(world.store, job, first, last, assumed.outputs)
        world.store.listeners[INSTANCES].append(self._instance_changed)
        world.workloads.on_start.append(self._pod_started)

    def play(self) -> list[Run]:
        """Time goes on past the range, with its later periods, while a run of the range could still make progress."""
        world, step = self._world, 60.0
        world.run_until(self._last + _WARM_UP_SECONDS)
        while world.now < self._last + _MAX_SECONDS_PAST_RANGE and self._any_could_progress():
            world.run(step)
            step = min(step * 1.5, 3600)
        runs = [run for run in self._runs.values() if run.plan_time <= self._last and run.due_time is not None]
        return sorted([*runs, *self._without_instances(runs)], key=lambda run: run.order)

    def backfills(self) -> list[Json]:
        return list(self._world.store.objects[BACKFILLS].values())

    def _apply(self, manifest: Manifest) -> None:
        spec = manifest.spec.as_json()
        if "trigger" in spec:
            spec["trigger"]["pollInterval"] = "1d"  # no message will come
        metadata = {"namespace": manifest.namespace, "name": manifest.name}
        try:
            self._world.create({"kind": manifest.kind.name, "metadata": metadata, "spec": spec})
        except Refused as error:
            self.problems.append(f"{manifest.source}: {manifest.subject}: {error}")

    def _has_object(self, address: str) -> bool:
        now = self._world.now
        return self._object_arrivals.setdefault(address, now + self._assumed.object_after.of(address)) <= now

    def _run_of(self, body: Json, number: int) -> Run:
        metadata, spec = body["metadata"], body["spec"]
        if (run := self._runs.get((metadata["uid"], number))) is None:
            job = metadata["namespace"], spec["job"]
            run = self._runs[metadata["uid"], number] = Run(job, metadata["name"], number, self._first)
        return run

    def _pod_started(self, pod: Execution) -> None:
        run = self._run_of(self._world.store.get(INSTANCES, (pod.key[0], pod.instance)), pod.run)
        run.started, run.pods = run.started or pod.started, run.pods + 1

    def _instance_changed(self, _resource: Resource, old: Json | None, new: Json | None) -> None:
        if new is None:
            assert old is not None
            self._unfinished.pop(key_of(old), None)
            if old["status"]["phase"] not in FINISHED:  # it was withdrawn, and its period may get another
                self._runs.pop((old["metadata"]["uid"], old["spec"]["run"]), None)
            return
        status = new["status"]
        if "run" not in status or (old and old["status"] is status):
            return
        run = self._run_of(new, status["run"])
        if run.due_time is None:
            run.plan_time = parse_time(status["planTime"]) if "planTime" in status else self._first
            run.due_time = parse_time(status["dueTime"]) if "dueTime" in status else run.plan_time
        entered = status["phase"] != run.phase
        run.phase, run.reason, run.message = status["phase"], status.get("reason"), status["message"]
        run.late = status.get("late", False)
        run.record_waits(status, self._world.now)
        if run.phase in FINISHED:
            run.finished = parse_time(status["finishedAt"])
            self._unfinished.pop(key_of(new), None)
        elif run.plan_time <= self._last:
            self._unfinished[key_of(new)] = new
        if entered and run.phase == Phase.WAITING_CONFIRMATION:
            self._steer(run, self._assumed.confirm_after.of(run.job[1], run.instance), "confirmed")
        elif entered and run.phase in (Phase.FAILED, Phase.PAUSED) and run.number == 1:
            self._steer(run, self._assumed.rerun_after.of(run.job[1], run.instance), "rerun")

    def _steer(self, run: Run, delay: float, field: str) -> None:
        def patch() -> None:
            with suppress(Refused):  # it has been pruned, or rerun by a Backfill
                self._world.patch("ji", f"{run.job[0]}/{run.instance}", **{field: True})

        if delay < math.inf:
            self._world.clock.after(delay, patch)
            self._steering_times[run.job[0], run.instance] = self._world.now + delay + 1
            if run.plan_time <= self._last:
                key = run.job[0], run.instance
                self._unfinished[key] = self._world.store.get(INSTANCES, key)

    def _any_could_progress(self) -> bool:
        stuck: set[Key] = set()
        return any(self._could_progress(key, stuck) for key in self._unfinished)

    def _could_progress(self, key: Key, stuck: set[Key]) -> bool:
        """Follows the instance's blockers. `stuck` has the instances already found unable to progress."""
        instances, now = self._world.store.objects[INSTANCES], self._world.now
        while key in instances and key not in stuck:
            stuck.add(key)
            status, job = instances[key]["status"], self._files.jobs.get((key[0], instances[key]["spec"]["job"]))
            if self._steering_times.get(key, 0) > now:
                return True
            if status["phase"] in FINISHED or job is None or job.spec is None:
                return False
            if job.spec.deadline and not status.get("late") and status["run"] == 1 and _is_live(instances[key]):
                return True
            if job.spec.expire_after not in (None, "Never") and status["phase"] != Phase.PAUSED:
                return True
            blocker = status.get("blockedBy", {})
            if blocker.get("kind") != "JobInstance":
                return self._ends_by_itself(status, job.key)
            key = blocker["namespace"], blocker["name"]
            if key not in instances:
                return bool(status.get("gate", {}).get("needs") == "End")
        return False

    def _ends_by_itself(self, status: Json, job: Key) -> bool:
        if status.get("reason") == Reason.TASK_GROUP:
            group = self._files.groups.get((job[0], status["blockedBy"]["name"]))
            return bool(group and group.limit)
        if status.get("reason") == Reason.OBJECT:
            spec = self._files.jobs[job].spec
            never = [address for address, time in self._object_arrivals.items() if time == math.inf]
            limited = spec is not None and any(awaited.timeout for awaited in spec.wait_for_objects)
            return limited or status["gate"]["object"] not in never
        return status["phase"] in (Phase.SCHEDULED, Phase.QUEUED, Phase.RUNNING)

    def _without_instances(self, runs: list[Run]) -> list[Run]:
        """The periods that were missed or superseded, or that are still in their Job's backlog."""
        known = {(run.job, run.plan_time) for run in runs}
        found = []
        for job in self._world.operator.engine.state.jobs.values():
            for segment in job.record.segments(self._first, self._last):
                for plan_time in segment.periods():
                    if (job.key, plan_time) not in known:
                        phase, message = _WITHOUT_INSTANCE.get(segment.outcome, (segment.outcome, ""))
                        name, due = job.period_name(plan_time, segment.timetable), segment.timetable.due(plan_time)
                        found.append(Run(job.key, name, 1, plan_time, phase, None, message, due))
        return found


_WITHOUT_INSTANCE: dict[Outcome, tuple[str, str]] = {
    Outcome.PENDING: (Phase.WAITING, "it has no instance yet"),
    Outcome.MISSED: (Outcome.MISSED, "its Job is suspended"),
    Outcome.CANCELED: (Phase.CANCELED, "superseded"),
}


def _is_live(instance: Json) -> bool:
    return bool(instance["metadata"].get("labels", {}).get(labels.ORIGIN) == "Schedule")
