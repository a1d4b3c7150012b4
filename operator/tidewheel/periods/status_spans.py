"""Spans as a Job's status has them: the first and last plan time, an outcome and a recurrence."""

from itertools import islice
from operator import attrgetter

from tidewheel.api.base import Json
from tidewheel.api.values import parse_time
from tidewheel.periods.clock import local_text
from tidewheel.periods.history import CalendarLookup, PeriodFacts, are_neighbours, bind
from tidewheel.periods.record import Outcome, Record, Segment

SPANS_SHOWN = 20
_MOST_SCANNED = 2000
_RAN = frozenset({Outcome.SUCCEEDED, Outcome.FAILED})


def recent_spans(record: Record) -> Json:
    """The `history`, `pending` and `recurrences` of the status."""
    recurrences: dict[str, int] = {}

    def entry(oldest: Segment, newest: Segment) -> Json:
        own = newest.timetable
        index = recurrences.setdefault(own.recurrence, len(recurrences))
        return {
            "from": local_text(oldest.first, own.zone),
            "to": local_text(newest.last, own.zone),
            "recurrence": index,
        }

    groups: list[list[Segment]] = []  # the oldest and the newest span of each, newest first
    for span in islice(reversed(record.spans), _MOST_SCANNED):
        if groups and _continues(record, span, groups[-1][0]):
            groups[-1][0] = span
        elif len(groups) == SPANS_SHOWN:
            break
        else:
            groups.append([span, span])
    ended = [group for group in reversed(groups) if group[0].outcome is not Outcome.PENDING]
    history = [entry(*group) | {"outcome": group[0].outcome.value} for group in ended]
    pending = [entry(span, span) for span in islice(record.spans_with(Outcome.PENDING), SPANS_SHOWN)]
    status = {"history": history, "pending": pending, "recurrences": list(recurrences)}
    return {name: entries for name, entries in status.items() if entries}


def _continues(record: Record, earlier: Segment, later: Segment) -> bool:
    if earlier.outcome is not later.outcome or earlier.timetable.recurrence != later.timetable.recurrence:
        return False
    # Between `created` and `through` there are no periods but the stored ones.
    return (record.created <= earlier.last and later.first <= record.through) or are_neighbours(earlier, later)


def read_status_spans(status: Json, lookup: CalendarLookup) -> list[Segment]:
    """For a status that holds a Job's whole record, as version 0.1.0 wrote it. The periods inside a span were those
    of its recurrence under the present calendar, and from here on they are fixed."""
    timetables = [bind(recurrence, lookup) for recurrence in status.get("recurrences") or ()]
    spans = []
    for name in ("history", "pending"):
        for entry in status.get(name) or ():
            first, last, own = parse_time(entry["from"]), parse_time(entry["to"]), timetables[entry["recurrence"]]
            outcome = Outcome(entry["outcome"]) if name == "history" else Outcome.PENDING
            if first > last:
                raise ValueError("spans overlap or run backwards")
            if own.provisional and first < last and outcome.is_success:
                outcome = Outcome.UNKNOWN  # its calendar is gone, so nothing tells on which of these days it ran
            # That status does not tell which periods wrote outputs, so a reader must take it that any may have.
            ended = outcome not in (Outcome.PENDING, Outcome.MISSED, Outcome.UNKNOWN)
            facts = PeriodFacts(runs=int(ended), has_outputs=None if outcome in _RAN else False)
            spans += Segment(first, last, outcome, own, virtual=True).as_spans(outcome, facts)
    return sorted(spans, key=attrgetter("first"))
