from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tidewheel.kube.clock import ServerClock

START = 1_800_000_000


class Machine:
    def __init__(self, monkeypatch):
        self.server, self.skew, self.clock = START + 0.3, 0.0, ServerClock()
        self.uptime = 50.0
        clocks = SimpleNamespace(time=lambda: START + 0.3 + self.uptime - 50 + self.skew, monotonic=lambda: self.uptime)
        monkeypatch.setattr("tidewheel.kube.clock.time", clocks)

    def wait(self, seconds):
        self.server, self.uptime = self.server + seconds, self.uptime + seconds

    def ask(self, takes=0.01):
        sent = self.uptime
        self.wait(takes / 2)
        date = formatdate(self.server, usegmt=True)
        self.wait(takes / 2)
        self.clock.observe(date, sent, self.uptime)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


def test_a_right_clock_is_used_as_it_is(machine):
    for takes in (0.01, 20, 0.01):
        machine.ask(takes)
        assert (machine.clock.skew(), machine.clock.now()) == (0, pytest.approx(machine.server, abs=1e-4))


@pytest.mark.parametrize("skew", [360, -360, 3, -3])
def test_a_wrong_clock_is_never_ahead_of_the_server_and_comes_close(machine, skew):
    machine.skew = skew
    for _ in range(20):
        machine.ask()
        assert machine.server - 1.1 < machine.clock.now() <= machine.server
        machine.wait(2.13)
    assert machine.clock.now() == pytest.approx(machine.server, abs=0.2)
    assert machine.clock.skew() == pytest.approx(skew, abs=0.2)


def test_a_jump_of_our_clock_changes_nothing_even_before_the_next_response(machine):
    machine.ask()
    machine.skew = 360
    assert machine.server - 1.1 < machine.clock.now() <= machine.server


@pytest.mark.parametrize("jump", [60, -60])
def test_it_follows_a_server_whose_clock_is_set(machine, jump):
    machine.ask()
    machine.clock.now()
    machine.server += jump
    machine.ask()
    assert machine.server - 1.1 < machine.clock.now() <= machine.server


def test_a_small_correction_does_not_put_the_time_back(machine):
    machine.skew = 360
    machine.ask()
    before = machine.clock.now()
    machine.server -= 2
    machine.ask()
    assert machine.clock.now() == before


@pytest.mark.parametrize("date", ["", "soon"])
def test_a_response_without_a_date_tells_nothing(machine, date):
    machine.clock.observe(date, 1, 2)
    assert machine.clock.skew() == 0
