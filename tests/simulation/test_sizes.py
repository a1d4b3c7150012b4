"""A run whose status would not fit into etcd fails with the cause. Sizes count as the API server stores them."""

import pytest

from tests.simulation.builders import instance, job
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


@pytest.mark.parametrize(
    ("count", "character", "mode", "reason"),
    [
        (20, "x", "Normal", "Completed"),
        (26, "x", "Normal", "TooLarge"),
        (5, "<", "Normal", "TooLarge"),
        (26, "x", "DryRun", "DryRun"),
    ],
)
def test_large_parameters(count, character, mode, reason):
    world, names = World(), [f"P{number}" for number in range(count)]
    world.apply(job("load", parameters=dict.fromkeys(names, ""), mode=mode))
    world.create(instance("once", "load", parameters=dict.fromkeys(names, character * 32768)))
    world.run(10)
    assert world.status("ji", "once")["reason"] == reason
    assert len(world.executions) == (reason == "Completed")


@pytest.mark.parametrize(("text", "reason"), [("xx", "Completed"), ("<>", "InvalidOutputs")])
def test_the_outputs_of_200_nodes(text, reason):
    world = World()
    world.workloads.fate = lambda _pod: Fate(outputs={"page": text * 2000})
    world.apply(job("load", nodes=[{"name": f"n{number}"} for number in range(200)]), instance("once", "load"))
    world.run(20)
    assert world.status("ji", "once")["reason"] == reason


def test_a_canceled_run_keeps_only_the_outputs_that_fit():
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=10, outputs={"page": "<>" * 2000})
    world.apply(job("load", nodes=[{"name": f"n{number}"} for number in range(80)]), instance("once", "load"))
    world.run(5)
    world.restart(20)
    world.patch("ji", "once", cancel=True)
    world.run(40)
    assert world.status("ji", "once")["phase"] == "Canceled"
