import asyncio
from datetime import date

import pytest

from tests.unit.operations.builders import instance, job, snapshot
from tidewheel.operations.views.graph import GraphQuery, graph
from tidewheel.operations.views.grid import GridQuery, grid
from tidewheel.operations.views.instance import gates


def chain(length):
    links = [[{"job": f"j{index - 1:03}"}] if index else [] for index in range(length)]
    return [job(f"j{index:03}", schedule={"daily": {}}, dependencies=links[index]) for index in range(length)]


def test_the_grid_is_paged_and_a_page_beyond_the_end_is_the_last():
    shown = asyncio.run(grid(snapshot(*chain(120)), "sales", GridQuery(page=9)))
    assert (shown["total"], shown["page"], shown["rows"][0]["name"], len(shown["rows"])) == (120, 2, "j100", 20)


def test_a_day_is_the_jobs_own_and_an_instance_hides_its_period():
    hourly = job("a", schedule={"hourly": {}}, timeZone="Europe/Berlin")
    failed = instance("a-20190331-0000", "Failed", run=1, planTime="2019-03-31T00:00:00+01:00")
    shown = asyncio.run(grid(snapshot(hourly, failed), "sales", GridQuery(today=date(2019, 3, 31))))
    cells = dict(zip(shown["columns"], shown["rows"][0]["cells"], strict=True))
    assert cells["2019-03-30"]["counts"] == {"NotRun": 24}
    assert cells["2019-03-31"]["counts"] == {"NotRun": 22, "Failed": 1}  # the clocks went forward


def test_a_large_graph_is_cut_and_can_be_focused():
    jobs = snapshot(*chain(200), job("alone"))
    whole = asyncio.run(graph(jobs, "sales", GraphQuery()))
    assert (whole["total"], len(whole["nodes"]), len(whole["edges"]), whole["unlinked"]) == (200, 150, 149, 1)
    near = asyncio.run(graph(jobs, "sales", GraphQuery(focus="sales/j180", depth=1)))
    assert sorted(node["name"] for node in near["nodes"]) == ["j179", "j180", "j181"]


@pytest.mark.parametrize(
    ("status", "passed", "stops_at"),
    [
        ({"phase": "Scheduled"}, 0, ("Due time", "holding")),
        ({"phase": "Waiting", "gate": {"name": "PreviousPeriod"}}, 3, ("Previous period", "holding")),
        ({"phase": "Waiting", "gate": {"name": "Steering"}}, 2, ("Steering", "holding")),
        ({"phase": "Canceled", "gate": {"name": "Expiry"}}, 1, ("Expiry", "ended")),
        ({"phase": "Succeeded", "gate": {"name": "Mode"}}, 4, ("Mode", "ended")),
        ({"phase": "Queued", "gate": {"name": "TaskGroup"}}, 8, ("Task group", "holding")),
        ({"phase": "Running", "revision": "a-1"}, 9, None),
    ],
)
def test_the_gate_that_stops_a_run(status, passed, stops_at):
    shown = [(gate["name"], gate["state"]) for gate in gates(status)]
    assert [state for _, state in shown[:passed]] == ["passed"] * passed
    assert next(iter(shown[passed:]), None) == stops_at
    assert all(state == "ahead" for _, state in shown[passed + 1 :])


@pytest.mark.parametrize(
    "status",
    [
        {},
        {"phase": "Canceled", "reason": "Canceled"},
        {"phase": "Succeeded", "reason": "DryRun"},
        {"phase": "Waiting", "gate": {"name": "FromANewerOperator"}},
    ],
)
def test_no_gates_are_shown_for_a_status_that_names_none_of_ours(status):
    assert gates(status) == []
