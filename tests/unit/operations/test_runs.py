"""The runs that `history` and the console list, and their links."""

import asyncio

import pytest

from tests.simulation.builders import backfill, daily, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.api.base import Invalid
from tidewheel.cli.oncall.history import print_history
from tidewheel.operations.backfills import parse_spec, preview
from tidewheel.operations.runs import history, log_link
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

FIRST = "load-20200101-0900"
URL = "https://logs/{{ namespace }}/{{ job }}/{{ instance }}/{{ run }}/{{ dataDate }}?to={{ finishedAt | urlencode }}"


def after_one_run(exit_code=0, **spec):
    world = World("2020-01-01T00:00:00Z")
    world.workloads.fate = lambda _: Fate(seconds=90.2, exit_code=exit_code, outputs={"rows": 42})
    world.apply(job("load", daily("9:00"), timeZone="Asia/Shanghai", **spec))
    world.run("2h")
    return world


def runs_of(world, name="load"):
    return asyncio.run(history(snapshot_of(world), ("default", name)))


def link_of(world, number=None):
    return asyncio.run(log_link(snapshot_of(world), ("default", FIRST), number))


def test_a_pruned_run_has_every_field():
    world = after_one_run(logURL=URL, retention={"succeeded": 0})
    url = f"https://logs/default/load/{FIRST}/1/2019-12-31?to=2020-01-01T01%3A01%3A30Z"
    absent = ("by", "note", "forcedBy", "canceledBy", "confirmedBy", "rerunBy", "periods", "logURLError")
    assert runs_of(world) == [
        {
            "instance": FIRST,
            "planTime": "2020-01-01T09:00:00+08:00",
            "run": 1,
            "startedAt": "2020-01-01T01:00:00Z",
            "finishedAt": "2020-01-01T01:01:30Z",
            "phase": "Succeeded",
            "reason": "Completed",
            "nodes": {"main": 90},
            "outputs": {"rows": 42},
            "logURL": url,
            **dict.fromkeys(absent),
        }
    ]
    assert world.get("ji", FIRST) is None and (link_of(world), link_of(world, 2)) == (url, None)


def test_by_names_who_had_the_last_word_and_a_note_stays_text(capsys):
    world = after_one_run(exit_code=1)
    world.patch("ji", FIRST, rerun=True, rerunBy="ana", rerunNote="late\x1b[2J\n[red]")
    world.run("10s")
    world.patch("ji", FIRST, cancel=True, canceledBy="bo")
    world.run("1m")
    runs = runs_of(world)
    assert [(run["run"], run["by"], run["rerunBy"]) for run in runs] == [(1, None, None), (2, "bo", "ana")]
    print_history(runs, None)
    _, failed, canceled = capsys.readouterr().out.splitlines()
    assert " 1m30s " in failed and canceled.endswith(r"late\x1b[2J\n[red]")


def test_a_deleted_job_keeps_its_runs_and_an_unknown_one_is_an_error():
    world = after_one_run()
    before = runs_of(world)
    world.delete("twjob", "load")
    world.run("5m")
    assert len(before) == 1 and runs_of(world) == before
    with pytest.raises(Invalid, match="no Job other in namespace default, and no history"):
        runs_of(world, "other")


def test_a_link_that_fails_hides_no_run():
    world = after_one_run(logURL="https://logs/{{ instance | shift(days=1) }}")
    (run,) = runs_of(world)
    assert run["logURL"] is None and "is not a date" in run["logURLError"]
    with pytest.raises(Invalid, match="is not a date"):
        link_of(world)


def test_an_instance_has_its_link_although_the_history_keeps_no_run():
    world = after_one_run(logURL="https://logs/{{ run }}", retention={"runs": 0})
    assert (runs_of(world), link_of(world)) == ([], "https://logs/1")


def test_the_preview_of_a_forcing_backfill_counts_what_is_then_marked():
    world = after_one_run()
    fill = backfill("moved", ["load"], "2019-12-29", "2020-01-01", forceSuccess=True, requestedBy="ana", note="moved")
    shown = asyncio.run(preview(snapshot_of(world), "default", parse_spec(fill["spec"])))
    world.apply(fill)
    world.run("1m")
    forced = runs_of(world)[-1]
    assert (shown["toRun"], shown["toForce"], shown["kept"], len(world.executions)) == (0, 3, 1, 1)
    assert (forced["periods"], forced["by"], forced["note"], forced["startedAt"]) == (3, "ana", "moved", None)
