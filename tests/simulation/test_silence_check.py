"""The check for silence takes an Event in place of a status only while that status cannot be written."""

import pytest

from tests.simulation.ledger import Violation
from tests.simulation.short.neighbours import Neighbours
from tests.simulation.short.troubles import NO_TROUBLE, Trouble
from tidewheel.engine.core import failures
from tidewheel.engine.runtime import write_queue
from tidewheel.periods.clock import DAY
from tidewheel.ports.requests import INSTANCES
from tidewheel.simulator.replica import Mishap

# A status write is lost just before one trouble ends, and is still waited for when the next is checked.
LOST_JUST_BEFORE = 650055


def test_a_status_whose_write_was_lost_is_told_of_by_its_event():
    Neighbours(LOST_JUST_BEFORE).play()


def test_without_its_own_event_that_is_silence(monkeypatch):
    emit = failures.emit_event

    def emit_for_others(state, resource, key, *rest):
        if key[1] != "one-20270120-0001":
            emit(state, resource, key, *rest)

    monkeypatch.setattr(failures, "emit_event", emit_for_others)
    with pytest.raises(Violation, match="no silence: one-20270120-0001 "):
        Neighbours(LOST_JUST_BEFORE).play()


class CheckedAMinuteLater(Neighbours):
    def _have_trouble(self):
        self.network.trouble = Trouble("one", frozenset({INSTANCES}), mishap=Mishap.SERVER_ERROR)
        self._start_by_hand()
        self.world.run(60)
        self.network.trouble = NO_TROUBLE
        self.world.run(61)
        self._check_for_silence(NO_TROUBLE)


def test_an_event_does_not_excuse_a_write_that_is_not_tried_again(monkeypatch):
    CheckedAMinuteLater(1).play()
    backoff = write_queue.backoff
    monkeypatch.setattr(write_queue, "backoff", lambda failures, *limits: DAY if failures > 3 else backoff(1, *limits))
    history = CheckedAMinuteLater(1)
    with pytest.raises(Violation, match="no silence") as violation:
        history.play()
    assert any(f": {event['involvedObject']['name']} " in str(violation.value) for event in history.world.list("event"))
