"""The short histories can fail: each bug that is put into the engine here is caught, by the check that it breaks."""

import pytest

from tests.simulation.ledger import Violation
from tests.simulation.short import DailyTimes, MonthEnds, Neighbours, Warehouse
from tidewheel.engine.attempts import creation, requests
from tidewheel.engine.backfills import dispatch, plan, stale
from tidewheel.engine.core.failing_requests import FailingRequests
from tidewheel.engine.core.failures import Failures
from tidewheel.engine.instances import steering
from tidewheel.engine.jobs import schedule
from tidewheel.engine.lookups import upstreams
from tidewheel.engine.model import results
from tidewheel.engine.model.run_log import RunLog
from tidewheel.engine.preview import history
from tidewheel.engine.runtime import throttle
from tidewheel.periods.clock import DAY
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Record

BUGS = []
SEEDS = 200


def caught_by(kind, invariant):
    return lambda bug: BUGS.append(pytest.param(bug, kind, invariant, id=bug.__name__))


def finds_nothing(*_):
    yield
    return Intervals()


@caught_by(Warehouse, "reruns run")
def a_rerun_waits_for_the_periods_of_a_new_schedule(patch):
    patch(upstreams, "as_matched_before", lambda window, *_: window)


@caught_by(DailyTimes, "no date lost")
def a_time_that_moves_into_the_past_loses_its_date(patch):
    patch(schedule, "_record_moved_date", lambda *_: None)


@caught_by(DailyTimes, "once a date")
def a_time_that_moves_later_runs_its_date_again(patch):
    patch(Record, "_is_taken", lambda *_: False)


@caught_by(Warehouse, "stale periods")
def only_direct_dependants_are_stale(patch):
    affected = stale._affected

    def directly(job, own, changed, *rest):
        rerun = {each: periods for each, periods in changed.items() if each is next(iter(changed))}
        return affected(job, own, rerun, *rest)

    patch(stale, "_affected", directly)


@caught_by(Warehouse, "stale periods")
def the_rest_of_a_chain_is_not_stale(patch):
    patch(stale, "later_in_chain", finds_nothing)


@caught_by(Warehouse, "stale periods")
def periods_that_are_rerun_are_stale(patch):
    patch(Intervals, "without", lambda periods, _others: periods)


@caught_by(Warehouse, "reruns run")
def downstream_does_not_follow_a_chain(patch):
    patch(plan, "later_in_chain", finds_nothing)


@caught_by(Warehouse, "outputs")
def the_default_covers_lost_outputs(patch):
    outputs = upstreams._outputs_of_period
    patch(upstreams, "_outputs_of_period", lambda *arguments: {"outputs": outputs(*arguments).get("outputs", {})})


@caught_by(Warehouse, "outputs")
def outputs_are_not_read_from_the_run_log(patch):
    patch(RunLog, "last_of_period", lambda *_, **__: None)


@caught_by(Warehouse, "outputs")
def a_pruned_period_gives_the_outputs_of_its_first_run(patch):
    patch(RunLog, "last_of_period", lambda log, t, **_: next((r for r in log.runs() if r["planTime"] == t), None))


@caught_by(MonthEnds, "once a month")
def a_working_day_that_moves_later_closes_its_month_again(patch):
    patch(Record, "_month_has_had", lambda *_, **__: False)


@caught_by(MonthEnds, "no month lost")
def a_working_day_that_moves_into_the_past_loses_its_month(patch):
    patch(Record, "moved_into_the_past", lambda *_: [])


@caught_by(Warehouse, "run log")
def the_run_log_keeps_too_few_runs(patch):
    add = RunLog.add
    patch(RunLog, "add", lambda log, run, most: add(log, run, 1))


@caught_by(Warehouse, "run log")
def the_run_log_has_failures_as_successes(patch):
    logged = results.logged_run
    patch(results, "logged_run", lambda *arguments, **options: logged(*arguments, **options) | {"phase": "Succeeded"})


@caught_by(Warehouse, "run log")
def the_run_log_omits_who_asked_for_a_backfill(patch):
    claim = dispatch._new_claim
    patch(dispatch, "_new_claim", lambda *arguments: claim(*arguments)._replace(by=None))


@caught_by(Warehouse, "run number")
def a_pruned_period_counts_from_one_again(patch):
    patch(steering, "next_run_number", lambda instance: instance.spec.run + 1)


@caught_by(Warehouse, "failures listed")
def a_failure_is_listed_for_six_days(patch):
    patch(history, "LISTED_FOR", 6 * DAY)


@caught_by(Warehouse, "failures listed")
def a_failure_is_listed_for_eight_days(patch):
    patch(history, "LISTED_FOR", 8 * DAY)


@caught_by(Neighbours, "no spreading")
def slow_requests_keep_their_places_in_flight(patch):
    patch(throttle, "_SLOW_AFTER", DAY)


@caught_by(Neighbours, "no silence")
def a_request_that_keeps_failing_is_not_shown(patch):
    patch(FailingRequests, "on_failure", lambda *_: None)


@caught_by(Neighbours, "no silence")
def a_swallowed_exception_is_not_shown(patch):
    on_error = Failures.on_error
    patch(Failures, "on_error", lambda failures, task, _subject, error: on_error(failures, task, None, error))


@caught_by(Neighbours, "task group")
def a_slow_creation_is_not_marked(patch):
    patch(requests, "waits_for_its_mark", lambda *_: False)


@caught_by(Neighbours, "late creation")
def a_new_leader_does_not_wait_for_a_slow_creation(patch):
    patch(creation, "LONG_TIMEOUT", 0)


@pytest.mark.parametrize(("bug", "kind", "invariant"), BUGS)
def test_it_is_caught(bug, kind, invariant, monkeypatch):
    bug(monkeypatch.setattr)
    for seed in range(SEEDS):
        try:
            kind(seed).play()
        except Violation as violation:
            if violation.invariant == invariant:
                return
    pytest.fail("no history caught it")
