"""A run that has not started: its due time, its gates, its queues, and the start itself."""

import orjson

from tidewheel.api.instance import NodePhase, Phase
from tidewheel.api.status import InstanceStatus, NodeStatus
from tidewheel.api.values import format_time, parse_duration, parse_time
from tidewheel.engine import attempts, gates, running
from tidewheel.engine.agenda import Stage
from tidewheel.engine.candidate import Candidate, Hold, object_blocker, period_blocker
from tidewheel.engine.definition import Definition
from tidewheel.engine.launching import START_FIELDS, give_up_turn, has_turn
from tidewheel.engine.objects import Instance, Work
from tidewheel.engine.queues import Queue
from tidewheel.engine.state import State
from tidewheel.engine.steering import in_force, one_run_steering
from tidewheel.engine.upstream import upstreams_used
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import encode

_LARGEST_INPUTS = 192 * 1024  # they travel in an annotation, which holds 256 KiB


def approach(state: State, instance: Instance, work: Work, due: int) -> Hold:
    job = instance.job
    if due > state.now:
        state.agenda.wake_at(due, Stage.INSTANCE, instance)
        moved = due != instance.plan_time
        return Hold(Phase.SCHEDULED, "", f"due at {work.status['dueTime']}" if moved else "waiting for its plan time")
    if hold := _superseded(state, instance) or _expired(state, instance, work, due) or _earlier_pods(work):
        return hold
    if job.problem or job.blueprint is None:
        message = f"Job {job.name} is not ready: {job.problem.message if job.problem else ''}"
        return Hold(Phase.WAITING, "JobNotReady", message, object_blocker("Job", job.key))
    spec = in_force(instance, work.status)
    run = Candidate(
        job, job.blueprint, instance.name, instance.plan_time, instance.timetable, spec, instance.live,
        instance.portion, instance, work.watching,
    )  # fmt: skip
    if since := work.status.pop("waitingForObjectsSince", None):
        run.reached_objects = parse_time(since)
    hold = gates.first_objection(state, run)
    if hold and hold.reason == "Object" and run.reached_objects:
        work.status["waitingForObjectsSince"] = format_time(run.reached_objects)
    if hold and run.decision and hold.phase in (Phase.SUCCEEDED, Phase.SKIPPED):
        _note_inputs(work.status, run)
        work.status.pop("nodes", None)
    hold = hold or _held_by_backfill(state, instance)
    return hold or _concurrency(state, instance) or _start(state, instance, work, run)


def recover_start(work: Work) -> None:
    """After a crash between creating a run's first batch Job and storing its status."""
    for attempt in work.attempts.values():
        if attempt.start and attempt.run == work.status["run"]:
            start = orjson.loads(attempt.start)
            carried = work.status.get("nodes", {})
            work.status.update({field: start[field] for field in START_FIELDS if field in start})  # type: ignore[typeddict-item]
            work.status["nodes"] = {name: {**carried[name], "kept": True} for name in start["kept"] if name in carried}
            work.status["phase"] = Phase.RUNNING
            return


def queue_of(instance: Instance) -> Queue:
    portion = instance.portion if instance.backfilled else None
    own_limit = portion and portion.backfill.spec and portion.backfill.spec.concurrency
    return portion.queue if portion and own_limit else instance.job.queue


def _superseded(state: State, instance: Instance) -> Hold | None:
    job, record = instance.job, instance.job.record
    if not (instance.live and job.spec and job.spec.cross_cycle == "LatestOnly"):
        return None
    for later in record.segments(instance.plan_time + 1, record.through):
        if later.outcome is Outcome.MISSED:
            continue
        if (due := later.timetable.due(later.first)) > state.now:
            state.agenda.wake_at(due, Stage.INSTANCE, instance)
            return None
        return Hold(Phase.CANCELED, "Superseded", f"superseded by {period_blocker(job, later.first)['name']}")
    return None


def _expired(state: State, instance: Instance, work: Work, due: int) -> Hold | None:
    job = instance.job
    setting = job.spec and job.spec.expire_after
    limit = None if setting == "Never" else parse_duration(setting) if setting else state.settings.expire_after
    if limit is None:
        return None
    if "requestedAt" in work.status:
        asked = parse_time(work.status["requestedAt"])
    else:
        asked = job.meta.created if instance.live and job.meta else instance.meta.created
    expiry = max(due, asked) + limit + 1
    if expiry > state.now:
        state.agenda.wake_at(expiry, Stage.INSTANCE, instance)
        return None
    last = work.status.get("message") if work.status.get("phase") != Phase.SCHEDULED else None
    return Hold(Phase.CANCELED, "Expired", "waited past expireAfter" + (f": {last}" if last else ""))


def _earlier_pods(work: Work) -> Hold | None:
    run = work.status["run"]
    if any(attempt.run != run and not attempts.has_stopped(attempt) for attempt in work.attempts.values()):
        return Hold(Phase.WAITING, "Stopping", "waiting for the pods of an earlier run to stop")
    return None


def _held_by_backfill(state: State, instance: Instance) -> Hold | None:
    portion = instance.portion if instance.backfilled else None
    if portion is None or (spec := portion.backfill.spec) is None:
        return None
    key = portion.backfill.key
    if spec.suspend:
        return Hold(Phase.WAITING, "Backfill", f"Backfill {key[1]} is suspended", object_blocker("Backfill", key))
    # A failure frees its place at once, and is counted only when it is stored.
    taken = (other for part in portion.backfill.portions for other in part.taken.values())
    if spec.stop_on_failure and any(other.phase == Phase.FAILED and not other.wants_next_run for other in taken):
        state.agenda.wake_at(state.now + 1, Stage.INSTANCE, instance)
        return Hold(Phase.WAITING, "Backfill", f"Backfill {key[1]} is stopping", object_blocker("Backfill", key))
    return None


def _concurrency(state: State, instance: Instance) -> Hold | None:
    queue = queue_of(instance)
    if has_turn(state, instance, queue):
        return None
    portion = instance.portion
    kind, key = ("Backfill", portion.backfill.key) if portion and queue is portion.queue else ("Job", instance.job.key)
    message = f"{kind} {key[1]} is at its concurrency ({max(len(queue.holders), queue.limit)}/{queue.limit})"
    return Hold(Phase.QUEUED, "Concurrency", message, object_blocker(kind, key))


def _start(state: State, instance: Instance, work: Work, run: Candidate) -> Hold:
    """Tries the run's first nodes. If all of them must wait for a task group, it has not started after all."""
    waiting, definition = work.status, run.blueprint.definition
    if waiting["run"] > 1 and instance.facts.run != waiting["run"]:
        # The status must have left the last run first, or a crash could take this run's pods for strays.
        return Hold(Phase.WAITING, "Rerun", "about to run again")
    if run.blueprint.reads_upstreams and len(encode(upstreams_used(run))) > _LARGEST_INPUTS:
        return Hold(Phase.FAILED, "InvalidOutputs", "the upstream outputs that it reads exceed 192 KiB; write less")
    status = work.status = waiting.copy()
    _note_inputs(status, run)
    status["revision"], status["startedAt"] = str(instance.job.pinning.current), format_time(state.now)
    status["nodes"] = _kept_nodes(instance, waiting, run, definition)
    work.definition = definition
    hold = running.carry_on(state, instance, work, definition)
    if hold.reason == "TaskGroup" and not any(
        "batchJob" in node and "kept" not in node for node in status["nodes"].values()
    ):
        work.status, work.definition = waiting, None
        queued = next(node for node in status["nodes"].values() if node["phase"] == NodePhase.QUEUED)
        return hold._replace(phase=Phase.QUEUED, message=queued["message"])
    work.seat = queue_of(instance)
    give_up_turn(instance, work.seat)
    work.seat.hold(instance)
    state.monitor.started(instance, state.now - parse_time(status["dueTime"]) if instance.live else None)
    for upstream in instance.job.upstreams:
        state.touch(Stage.UPKEEP, upstream)  # it may have kept an instance for this run
    return hold


def _note_inputs(status: InstanceStatus, run: Candidate) -> None:
    assert run.decision is not None
    status["mode"] = run.decision.mode
    if run.decision.decided_by:
        status["decidedBy"] = run.decision.decided_by
    if run.matched:
        status["upstreams"] = upstreams_used(run)
    steering = one_run_steering(run.spec)
    if not run.spec.confirmed:
        steering.pop("skipNodes", None)  # it stays open to change until the run ends
    if run.spec.parameters:
        steering["parameters"] = run.spec.parameters
    if run.spec.confirmed and run.spec.confirmed_by:
        steering["confirmedBy"] = run.spec.confirmed_by
    if steering:
        status["steering"] = status.get("steering", {}) | steering


def _kept_nodes(
    instance: Instance, status: InstanceStatus, run: Candidate, definition: Definition
) -> dict[str, NodeStatus]:
    done, redo = status.get("nodes", {}), run.spec.rerun_from
    claim = instance.claim
    if not done or redo == "*" or (claim and claim.all_nodes and claim.run == status["run"]):
        return {}
    all_succeeded = done.keys() >= definition.steps.keys() or status["previousRuns"][-1].get("reason") == "Completed"
    if redo is None and all_succeeded:
        return {}
    kept = definition.steps.keys() - (definition.from_node(redo) if redo else set())
    return {
        name: {**node, "kept": True}
        for name, node in done.items()
        if name in kept and node.get("reason") == "Completed"
    }
