"""The histories can fail: each bug that is put into the engine here is caught, by the invariant that it breaks."""

import itertools
from functools import cache

import pytest

from tests.simulation.history import History
from tests.simulation.ledger import Violation
from tests.simulation.lifetimes import Lifetimes
from tidewheel.api import labels
from tidewheel.engine import gates
from tidewheel.engine.attempts import requests as attempt_requests
from tidewheel.engine.attempts import results, tracking
from tidewheel.engine.attempts.reconcile import reconcile_attempt
from tidewheel.engine.backfills import dispatch
from tidewheel.engine.core import engine
from tidewheel.engine.gates import concurrency, dependencies, previous_period
from tidewheel.engine.history import reading
from tidewheel.engine.instances import nodes, orphans, steering
from tidewheel.engine.instances import reconcile as instances
from tidewheel.engine.jobs import schedule, task_groups
from tidewheel.engine.jobs.reconcile import reconcile_job_upkeep
from tidewheel.engine.lookups import scope
from tidewheel.engine.model import recorder
from tidewheel.engine.model.history import HistoryObject
from tidewheel.engine.model.stages import Stage
from tidewheel.periods.record import Outcome, Record
from tidewheel.ports.metadata import merge_patch
from tidewheel.ports.requests import JOBS, Priority

BUGS = []


def caught_by(*invariants):
    return lambda bug: BUGS.append(pytest.param(bug, invariants, id=bug.__name__))


@caught_by("one execution")
def attempts_are_known_only_from_the_status_and_get_fresh_names(patch):
    patch(nodes, "adopt_attempts", lambda active: None)
    # A restart makes new Instance objects, and so new names.
    numbers = itertools.count()
    fresh_name = cache(lambda instance, *_: f"{instance.name}-{next(numbers)}")
    patch(tracking, "attempt_name", fresh_name)
    patch(nodes, "attempt_name", fresh_name)


@caught_by("one run")
def a_revived_period_runs_again(patch):
    resolve = instances.resolve_restored
    patch(instances, "resolve_restored", lambda *arguments: resolve(*arguments) and None)


@caught_by("no loss", "true results")
def the_history_is_forgotten_in_a_restart(patch):
    patch(reading, "unpack_spans", lambda text, calendars: ())


@caught_by("no loss")
def periods_during_downtime_are_dropped(patch):
    patch(schedule, "_first_to_catch_up", lambda job, timetable, first, last, now: last)


@caught_by("task group")
def a_slot_is_freed_when_its_pod_is_told_to_stop(patch):
    def free_early(state, attempt):
        reconcile_attempt(state, attempt)
        if attempt.group and attempt.stop_requested and not attempt.has_stopped:
            attempt.group.slots.release(attempt)

    patch(engine._RECONCILERS, Stage.ATTEMPT, free_early)


@caught_by("task group")
def slots_are_forgotten_in_a_restart(patch):
    see = tracking._attempt_for

    def without_group(state, key, body):
        known = key in state.attempts
        attempt = see(state, key, body)
        attempt.group = attempt.group if known else None
        return attempt

    patch(tracking, "_attempt_for", without_group)


@caught_by("concurrency")
def reruns_pass_the_concurrency_limit(patch):
    patch(gates._checks(), concurrency.GATE, lambda run: concurrency.check(run) if run.spec.run == 1 else None)


@caught_by("upstream")
def backfills_ignore_dependencies(patch):
    patch(gates._checks(), dependencies.GATE, lambda run: None if run.backfill_progress else dependencies.check(run))


@caught_by("previous period")
def a_failed_period_lets_the_next_one_go(patch):
    patch(previous_period, "_check_succeeded", previous_period._check_ended)


@caught_by("confirmation")
def a_rerun_keeps_its_confirmation(patch):
    patch(steering, "_CLEARED_BY_A_RERUN", tuple(name for name in steering._CLEARED_BY_A_RERUN if name != "confirmed"))


@caught_by("git's objects")
def the_operator_annotates_jobs(patch):
    def annotate(state, job):
        reconcile_job_upkeep(state, job)
        if job.exists:
            request = merge_patch(JOBS, job.key, job.meta, {"metadata": {"annotations": {labels.SEEN_AS: "us"}}})
            state.queue_write("annotate", Priority.BACKGROUND, lambda: request)

    patch(engine._RECONCILERS, Stage.JOB_UPKEEP, annotate)


@caught_by("finalizers")
def pods_keep_their_finalizer(patch):
    release = attempt_requests._release
    patch(
        attempt_requests,
        "_release",
        lambda state, attempt: None if attempt.stop_requested and attempt.pods else release(state, attempt),
    )


@caught_by("settles", "nothing overlooked")
def dependants_are_not_woken(patch):
    patch(recorder.Recorder, "wake_waiters", lambda self, first, last: self.later_periods.wake(first, last))


@caught_by("quiet")
def a_status_is_rewritten_for_ever(patch):
    def poll(state, group):
        task_groups.admit_nodes(state, group)
        state.requeue(Stage.ADMIT_NODES, group, at=state.now + 1800)

    status = task_groups.validity_status
    patch(task_groups, "validity_status", lambda *rest: {**status(*rest), "checkedAt": int(rest[-1])})
    patch(engine._RECONCILERS, Stage.ADMIT_NODES, poll)


@caught_by("backfill counts")
def a_backfill_counts_successes_twice(patch):
    count = dispatch._finish_period

    def twice(progress, plan_time, how):
        count(progress, plan_time, how)
        progress.backfill.status["succeeded"] += how == "succeeded"

    patch(dispatch, "_finish_period", twice)


@caught_by("true results")
def a_deleted_pod_that_exits_0_is_a_success(patch):
    patch(results, "_ended_before_deletion", lambda *_: True)


@caught_by("recorded as run")
def missed_periods_are_recorded_as_successes(patch):
    fill = Record.fill
    patch(
        Record,
        "fill",
        lambda record, lo, hi, outcome, *rest: fill(
            record, lo, hi, Outcome.SUCCEEDED if outcome is Outcome.MISSED else outcome, *rest
        ),
    )


@caught_by("one run")
def a_restored_history_looks_like_downtime(patch):
    patch(HistoryObject, "is_copy", False)


@caught_by("one run")
def the_runs_of_a_deleted_job_are_not_recorded(patch):
    patch(orphans, "record_result", lambda *_: False)


@caught_by("one run")
def a_restored_backfill_runs_again(patch):
    patch(recorder.Recorder, "is_restored_backfill", lambda *_: False)


@caught_by("previous plan time")
def the_previous_plan_time_goes_by_todays_schedule(patch):
    real = scope._previous_plan_time
    patch(scope, "_previous_plan_time", lambda job, own, t: max(real(job, own, t), own.previous(t) if own else 0))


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
            Lifetimes(seed).play()
        except Violation as violation:
            if violation.invariant in invariants:
                return
    pytest.fail("no history caught it")
