"""The histories can fail: each bug that is put into the engine here is caught, by the invariant that it breaks."""

import pytest

from tests.simulation.history import History
from tests.simulation.ledger import Violation
from tidewheel.api import labels
from tidewheel.engine import (
    attempt_requests,
    attempts,
    backfill_taking,
    engine,
    falling_due,
    gates,
    instances,
    jobs,
    meta,
    nodes,
    pods,
    shared_kinds,
    starting,
    steering,
    upkeep,
)
from tidewheel.engine.agenda import Stage
from tidewheel.engine.state import State
from tidewheel.periods.record import Record
from tidewheel.ports.requests import JOBS, Priority

BUGS = []


def caught_by(*invariants):
    return lambda bug: BUGS.append(pytest.param(bug, invariants, id=bug.__name__))


@caught_by("one execution")
def attempts_are_known_only_from_the_status_and_get_fresh_names(patch):
    patch(nodes, "adopt_attempts", lambda work: None)
    names = iter(range(10**6))
    patch(attempts, "attempt_name", lambda instance, *_: f"{instance.name}-{next(names)}")


@caught_by("one run")
def a_revived_period_runs_again(patch):
    introduce = instances.introduce
    patch(instances, "introduce", lambda *arguments: introduce(*arguments) and None)


@caught_by("no loss", "true results")
def the_history_is_forgotten_in_a_restart(patch):
    load = Record.load
    patch(jobs, "Record", type("Forgetful", (Record,), {"load": lambda record, _status, days: load(record, {}, days)}))


@caught_by("no loss")
def periods_during_downtime_are_dropped(patch):
    patch(falling_due, "_first_kept", lambda job, timetable, first, last, now: last)


@caught_by("task group")
def a_slot_is_freed_when_its_pod_is_told_to_stop(patch):
    stopped = attempts.has_stopped
    reconcile = attempts.reconcile

    def free_early(state, attempt):
        reconcile(state, attempt)
        if attempt.group and attempt.stop and not stopped(attempt):
            attempt.group.queue.release(attempt)

    patch(engine._STEPS, Stage.ATTEMPT, free_early)


@caught_by("task group")
def slots_are_forgotten_in_a_restart(patch):
    see = attempts._attempt_for

    def without_group(state, key, body):
        known = key in state.attempts
        attempt = see(state, key, body)
        attempt.group = attempt.group if known else None
        return attempt

    patch(attempts, "_attempt_for", without_group)


@caught_by("concurrency")
def reruns_pass_the_concurrency_limit(patch):
    gate = starting._concurrency
    patch(starting, "_concurrency", lambda state, instance: gate(state, instance) if instance.spec.run == 1 else None)


@caught_by("upstream")
def backfills_ignore_dependencies(patch):
    gate = gates.dependencies
    patch(gates, "dependencies", lambda run: gate(run) if run.portion is None else None)


@caught_by("previous period")
def a_failed_period_lets_the_next_one_go(patch):
    patch(gates, "_previous_has_succeeded", gates._previous_has_ended)


@caught_by("confirmation")
def a_rerun_keeps_its_confirmation(patch):
    patch(steering, "_OF_THE_LAST_RUN", tuple(name for name in steering._OF_THE_LAST_RUN if name != "confirmed"))


@caught_by("git's objects")
def the_operator_annotates_jobs(patch):
    def annotate(state, job):
        upkeep.upkeep(state, job)
        if job.exists:
            request = meta.merge_patch(JOBS, job.key, job.meta, {"metadata": {"annotations": {labels.SEEN_AS: "us"}}})
            state.want("annotate", Priority.BACKGROUND, lambda: request)

    patch(engine._STEPS, Stage.UPKEEP, annotate)


@caught_by("finalizers")
def pods_keep_their_finalizer(patch):
    release = attempt_requests._release
    patch(attempt_requests, "_release", lambda attempt: None if attempt.stop and attempt.pods else release(attempt))


@caught_by("settles", "nothing overlooked")
def dependants_are_not_woken(patch):
    patch(State, "periods_changed", lambda state, job, first, last: state.wake(job.followers, first, last))


@caught_by("quiet")
def a_status_is_rewritten_for_ever(patch):
    def poll(state, group):
        shared_kinds.call_turns(state, group)
        state.agenda.wake_at(state.now + 1800, Stage.TASK_GROUP, group)

    status = shared_kinds._status
    patch(shared_kinds, "_status", lambda state, *rest: {**status(state, *rest), "checkedAt": int(state.now)})
    patch(engine._STEPS, Stage.TASK_GROUP, poll)


@caught_by("backfill counts")
def a_backfill_counts_successes_twice(patch):
    count = backfill_taking._count

    def twice(state, portion, plan_time, how):
        count(state, portion, plan_time, how)
        portion.backfill.status["succeeded"] += how == "succeeded"

    patch(backfill_taking, "_count", twice)


@caught_by("true results")
def a_deleted_pod_that_exits_0_is_a_success(patch):
    patch(pods, "_ended_before_deletion", lambda *_: True)


@pytest.mark.parametrize(("bug", "invariants"), BUGS)
def test_it_is_caught(bug, invariants, monkeypatch):
    bug(
        lambda target, *change: (monkeypatch.setitem if isinstance(target, dict) else monkeypatch.setattr)(
            target, *change
        )
    )
    for seed in range(1000):
        try:
            History(seed).play()
        except Violation as violation:
            if violation.invariant in invariants:
                return
    pytest.fail("no history caught it")
