"""A gate takes one file, and all else follows from the table."""

import sys

import pytest

from tests.simulation.builders import HOURLY, job, ran
from tidewheel.engine import gates
from tidewheel.operations.views.instance import gates as shown_gates
from tidewheel.simulator.world import World

FIRST_QUARTER = """
from tidewheel.api.instance import Phase
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("FirstQuarter", 115, "First quarter")


def check(run):
    if run.now >= run.plan_time + 900:
        return None
    run.recheck_at(run.plan_time + 900)
    return Verdict(Phase.WAITING, GATE.name, "waiting for a quarter past")
"""


@pytest.fixture
def new_gate(tmp_path, monkeypatch):
    (tmp_path / "first_quarter.py").write_text(FIRST_QUARTER)
    monkeypatch.setattr(gates, "__path__", [*gates.__path__, str(tmp_path)])
    gates._checks.cache_clear()
    yield
    del sys.modules[f"{gates.__name__}.first_quarter"]
    gates._checks.cache_clear()


def test_a_new_file_holds_a_run_and_shows_in_its_status_and_in_the_console(new_gate):
    world = World()
    world.apply(job("load", HOURLY))
    world.run("70m")
    status = world.status("ji", "load-20270104-0100")
    assert (status["reason"], status["gate"], ran(world)) == ("FirstQuarter", {"name": "FirstQuarter"}, [])
    assert next(each["status"] for each in status["conditions"] if each["type"] == "DependenciesMet") == "True"
    assert [(gate["name"], gate["state"]) for gate in shown_gates(status)[5:8]] == [
        ("Confirmation", "passed"),
        ("First quarter", "holding"),
        ("Objects", "ahead"),
    ]
    world.run("6m")
    assert ran(world) == ["load-20270104-0100/1/main/1"]
