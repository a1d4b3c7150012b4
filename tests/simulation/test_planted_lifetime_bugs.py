"""The lifetimes histories can fail: each bug that is put into the engine is caught, by the check that it breaks."""

import pytest

from tests.simulation.ledger import Violation
from tests.simulation.lifetime_messages import Messages
from tests.simulation.lifetime_periods import Daily, Frequent
from tests.simulation.lifetimes import SUBJECTS, Lifetimes
from tidewheel.engine.history import reconcile
from tidewheel.engine.instances import orphans, restore
from tidewheel.engine.model import recorder, results
from tidewheel.engine.model.history import Contents, HistoryObject
from tidewheel.engine.model.objects import Backfill
from tidewheel.engine.model.positions import Positions
from tidewheel.periods import gaps
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable

BUGS = []
DAY = 86400


def caught_by(invariant, subject=Frequent):
    return lambda bug: BUGS.append(pytest.param(bug, invariant, subject, id=bug.__name__))


def always(value):
    """A field that ignores what is written to it."""
    return property(lambda _self: value, lambda _self, _value: None)


def change_inherited(patch, change):
    read = reconcile._read_predecessor

    def changed(*arguments):
        change(contents := read(*arguments))
        return contents

    patch(reconcile, "_read_predecessor", changed)


@caught_by("long gap")
def any_gap_is_caught_up(patch):
    patch(reconcile, "_LONGEST_DOWNTIME", 10**9)


@caught_by("long gap")
def a_gap_of_just_over_an_hour_is_caught_up(patch):
    patch(reconcile, "_LONGEST_DOWNTIME", 3800)


@caught_by("short gap")
def a_gap_of_just_under_an_hour_is_missed(patch):
    patch(reconcile, "_LONGEST_DOWNTIME", 3400)


@caught_by("no loss")
def a_deletion_cancels_periods_that_have_not_started(patch):
    patch(orphans, "_is_interrupted", lambda *_: True)


@caught_by("no loss")
def periods_after_a_restore_are_unknown_too(patch):
    record_restore = recorder.Recorder.record_restore
    patch(recorder.Recorder, "record_restore", lambda self, until, now: record_restore(self, until + 3600, now))


@caught_by("one run", Daily)
def a_restore_repeats_a_date_that_ran_ahead(patch):
    patch(gaps, "_last_due", lambda record, until: until)


@caught_by("short gap", Daily)
def a_deletion_misses_a_date_that_is_not_due_yet(patch):
    patch(gaps, "_due_after", lambda record, until: [])


@caught_by("true results")
def a_rename_turns_successes_into_failures(patch):
    change_inherited(patch, lambda contents: contents.record.replace(0, 2**32, Outcome.SUCCEEDED, Outcome.FAILED))


@caught_by("not early", Daily)
def a_day_off_is_due_on_its_own_date(patch):
    patch(Timetable, "due", lambda self, plan_time: plan_time)


@caught_by("one run", Messages)
def a_renamed_job_reads_its_stream_from_the_start(patch):
    change_inherited(patch, lambda contents: [done.remove(0, 2**63) for done in contents.stream.done.values()])


@caught_by("no loss", Messages)
def a_renamed_job_reads_its_stream_from_the_end(patch):
    change_inherited(patch, lambda contents: setattr(contents, "stream", None))


@caught_by("stream holds", Messages)
def a_restored_stream_goes_on(patch):
    patch(Positions, "restored", always(False))


@caught_by("stream holds", Messages)
def positions_that_come_after_their_job_are_dropped(patch):
    patch(reconcile, "merge_positions", lambda *_: None)


@caught_by("one run")
def the_mark_on_a_snapshot_is_ignored(patch):
    patch(HistoryObject, "marked_restored", always(False))


@caught_by("one cluster")
def a_run_in_a_snapshot_is_retried(patch):
    patch(Contents, "snapshot_restored_at", always(None))


@caught_by("one run")
def the_mark_on_a_backfill_is_ignored(patch):
    patch(Backfill, "is_copy", False)


@caught_by("past is fact")
def an_old_instance_overwrites_a_newer_history(patch):
    for module in (results, restore):
        patch(module, "has_result_of", lambda *_: False)


@caught_by("kept for 90 days")
def a_history_expires_a_day_early(patch):
    patch(reconcile, "KEPT_AFTER_DELETION", 89 * DAY)


@caught_by("gone after 90 days")
def a_history_expires_a_day_late(patch):
    patch(reconcile, "KEPT_AFTER_DELETION", 91 * DAY)


@pytest.mark.parametrize(("bug", "invariant", "subject"), BUGS)
def test_it_is_caught(bug, invariant, subject, monkeypatch):
    bug(monkeypatch.setattr)
    for seed in range(SUBJECTS.index(subject), 1500, len(SUBJECTS)):
        try:
            Lifetimes(seed).play()
        except Violation as violation:
            if violation.invariant == invariant:
                print(f"seed {seed}: {violation}")
                monkeypatch.undo()
                Lifetimes(seed).play()  # so that it is this bug that was caught
                return
    pytest.fail("no history caught it")
