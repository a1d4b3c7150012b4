"""A Job's record comes from its JobHistories, or not at all."""

import asyncio

import pytest

from tests.simulation.builders import daily, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.api.base import Invalid
from tidewheel.operations.blockers import explain
from tidewheel.ports.requests import HISTORIES
from tidewheel.simulator.world import World

FIRST = "default", "load-20200101-0100"


@pytest.fixture
def pruned():
    world = World("2020-01-01T00:00:00Z")
    world.apply(job("load", daily("1:00"), retention={"succeeded": 1}))
    world.run("5d")
    assert FIRST[1] not in world.names("ji")
    return snapshot_of(world)


def test_a_pruned_period_is_read_from_the_history(pruned):
    assert asyncio.run(explain(pruned, FIRST)).root.row["phase"] == "Succeeded"


def test_whoever_may_not_list_histories_gets_the_refusal(pruned):
    pruned.list_errors[HISTORIES] = Invalid("Forbidden", "jobhistories is forbidden")
    with pytest.raises(Invalid, match="jobhistories is forbidden"):
        asyncio.run(explain(pruned, FIRST))


def test_a_damaged_history_is_an_error_and_not_an_empty_past(pruned):
    (head,) = asyncio.run(pruned.list_objects(HISTORIES, "default"))
    head["spec"]["periods"] = "damaged"
    with pytest.raises(Invalid, match=r"Job load: JobHistory .* cannot be read"):
        asyncio.run(explain(pruned, FIRST))
