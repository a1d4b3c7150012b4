"""Accounting for a time in which a record was not in use, and joining two records of one Job."""

from typing import NamedTuple

from tidewheel.periods.clock import DAY, EARLIEST, LATEST
from tidewheel.periods.history import Detail, PeriodFacts
from tidewheel.periods.record import Outcome, Record, Segment


class Gap(NamedTuple):
    """What is recorded for the periods of a time in which a history was not in use."""

    outcome: Outcome
    facts: PeriodFacts


ABSENT = Gap(Outcome.MISSED, PeriodFacts(detail=Detail.JOB_ABSENT))


RESTORED = Gap(Outcome.UNKNOWN, PeriodFacts(detail=Detail.RESTORED))


def fill_gap(record: Record, until: int, gap: Gap) -> int | None:
    """Gives the gap's outcome to the unfinished periods that were due by `until`. Returns the first of them."""
    # One that fell due ahead of its plan time is not missed before that time, though it may have run.
    last = max(_last_due(record, until), record.through) if gap is RESTORED else until
    if record.fill(record.through + 1, last, Outcome.PENDING) or record.created != record.through:
        record.through = max(record.through, last)
    to_come = _due_after(record, max(until, record.through))
    for period in to_come:
        record.remove(period.first)
    first = next((span.first for span in record.spans_with(Outcome.PENDING) if span.first <= last), None)
    record.replace(EARLIEST, last, Outcome.PENDING, *gap)
    for period in to_come:
        record.overwrite([period])
    return first


def take_outcomes(record: Record, theirs: Record) -> None:
    """Ours stand, except where nothing has come of a period here and it has ended there."""
    record.add_missing([*theirs.stored(EARLIEST, record.created), *theirs.stored(record.through + 1, theirs.through)])
    for span in theirs.stored(record.created + 1, LATEST):
        for plan_time in span.periods() if span.outcome is not Outcome.PENDING else ():
            ours = record.at(plan_time)
            if _gives_way(ours, span) if ours else plan_time <= record.through:
                record.overwrite([Segment(plan_time, plan_time, span.outcome, span.timetable, facts=span.facts)])


def _gives_way(ours: Segment, theirs: Segment) -> bool:
    if ours.outcome is Outcome.UNKNOWN:
        return 0 < ours.facts.runs <= theirs.facts.runs  # they know how that very run ended
    return ours.outcome in (Outcome.PENDING, Outcome.MISSED)


def _last_due(record: Record, until: int) -> int:
    """The time through which periods are due at `until`. A calendar may have moved later ones ahead."""
    last = max(until, record.through)
    while record.timetable and (following := record.after(last)) and record.timetable.due(following) <= until:
        last = following
    return last


def _due_after(record: Record, until: int) -> list[Segment]:
    """The pending periods up to `until` that a calendar has moved to a later day."""
    found = []
    plan_time = record.before(until + 1)
    while plan_time is not None and (period := record.at(plan_time)) and period.timetable.moves_periods:
        due = period.timetable.due(plan_time)
        if max(due, plan_time) < until - DAY:
            break
        if due > until and period.outcome is Outcome.PENDING:
            found.append(period)
        plan_time = record.before(plan_time)
    return found
