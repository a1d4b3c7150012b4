"""The graph, the grid and the Backfills lead to whatever they do not show."""

import asyncio
from datetime import date

from tests.simulation.builders import backfill, daily, job
from tests.unit.operations import builders
from tests.unit.operations.builders import snapshot, snapshot_of
from tests.unit.operations.test_unresolved import PRUNED, at_its_time
from tests.unit.operations.test_views import chain
from tidewheel.operations.views.backfills import BackfillsQuery, backfills
from tidewheel.operations.views.graph import GraphQuery, graph
from tidewheel.operations.views.grid import GridQuery, grid
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def test_the_pages_of_a_large_graph_hold_every_job_and_mark_where_they_were_cut():
    jobs = snapshot(*chain(200))
    pages = [asyncio.run(graph(jobs, "sales", GraphQuery(focus="sales/j000", depth=0, page=n))) for n in (0, 1)]
    nodes = [node for page in pages for node in page["nodes"]]
    assert [node["name"] for node in nodes] == [f"j{index:03}" for index in range(200)]
    assert [node["name"] for node in nodes if node["undrawn"]] == ["j149", "j150"]


def test_the_graph_counts_failures_that_block_nothing_and_blockers_that_it_does_not_draw():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code="20270104" in pod.instance and pod.job != "raw")
    world.apply(job("raw", daily("1:00")), job("sum", daily("2:00"), dependencies=[{"job": "raw"}]))
    world.apply(job("chained", daily("1:00"), crossCycle="SelfDependent"))
    world.run("2d")
    shown = at_its_time(world, graph(snapshot_of(world), "default", GraphQuery()))
    nodes = {node["name"]: (node["state"], node["failed"], node["blocks"]) for node in shown["nodes"]}
    assert nodes == {"raw": ("Succeeded", 0, 0), "sum": ("Succeeded", 1, 0)}
    assert (shown["unlinked"], shown["undrawnBlockers"]) == (1, 1)


def test_a_stuck_run_does_not_pass_for_a_running_one():
    stuck = {"reason": "NodeLost", "message": "its machine is gone"}
    run = builders.instance("once", "Running", run=1, stuck=stuck)
    shown = asyncio.run(grid(snapshot(builders.job("a"), run), "sales", GridQuery(today=date(2020, 1, 1))))
    assert [cell["counts"] for cell in shown["rows"][0]["cells"] if cell] == [{"Stuck": 1}]


def test_a_backfill_lists_the_pruned_failures_of_its_dependants_until_they_are_mended():
    world = World()
    world.apply(job("raw", daily("1:00")), job("sum", daily("2:00"), dependencies=[{"job": "raw"}], **PRUNED))
    world.workloads.fate = lambda pod: Fate(exit_code=pod.job == "sum" and pod.run == 1)
    world.apply(backfill("fill", ["raw"], "2027-01-01", "2027-01-02", downstream=True))

    def listed():
        world.run("10m")
        query = BackfillsQuery(only="default/fill")
        (shown,) = at_its_time(world, backfills(snapshot_of(world), "default", query))["backfills"]
        return [period["name"] for period in shown["periods"]], shown["periodsCounted"]

    assert listed() == (["sum-20270101-0200", "sum-20270102-0200"], 2)
    world.apply(backfill("mend", ["sum"], "2027-01-01", "2027-01-01"))
    assert listed() == (["sum-20270102-0200"], 2)
