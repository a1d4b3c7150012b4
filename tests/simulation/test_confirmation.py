"""A confirmation is for what would have run when it was given."""

import pytest

from tests.simulation.builders import backfill, daily, instance, job, manifest, ran
from tidewheel.ports.requests import INSTANCES
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

NAME = "pay-20270104-0300"


def pay(**spec):
    return job("pay", daily("3:00"), **{"requireConfirmation": True, "parameters": {"AMOUNT": "100"}, **spec})


def paid(world):
    return [pod.environment["AMOUNT"] for pod in world.executions if pod.instance == NAME]


def waits_again(world, name=NAME):
    status = world.status("ji", name)
    assert status["phase"] == "WaitingConfirmation" and "confirmed" not in world.get("ji", name)["spec"]
    assert "changed after the last one" in status["message"]
    return status["confirmationWithdrawn"]


@pytest.mark.parametrize("downtime", [None, 60])
@pytest.mark.parametrize("edit", [{"parameters": {"AMOUNT": "999"}}, {"container": {"image": "other"}}])
def test_an_edit_of_the_job_withdraws_an_early_confirmation(edit, downtime):
    world = World()
    world.apply(pay())
    world.run("1m")
    assert world.status("ji", NAME)["toConfirm"]["parameters"] == {"AMOUNT": "100"}
    if downtime:
        world.restart(downtime)
    world.patch("ji", NAME, confirmed=True)
    world.run()
    world.patch("twjob", "pay", **edit)
    world.run("4h")
    assert (paid(world), waits_again(world)) == ([], "Job")
    world.patch("ji", NAME, confirmed=True)
    world.run("1m")
    assert paid(world) == [edit.get("parameters", {"AMOUNT": "100"})["AMOUNT"]]
    assert not world.status("ji", NAME).keys() & {"toConfirm", "confirmationWithdrawn"}


def test_a_confirmation_that_crosses_an_edit_of_the_job_does_not_count():
    world = World()
    world.apply(pay())
    world.run("4h")
    world.patch("twjob", "pay", parameters={"AMOUNT": "999"})
    world.patch("ji", NAME, confirmed=True)
    world.run("1m")
    assert (paid(world), waits_again(world)) == ([], "Job")


def test_what_changes_no_pod_withdraws_nothing():
    world = World()
    world.apply(pay(), manifest("TaskGroup", "bank", limit=1))
    world.run("1m")
    world.patch("ji", NAME, confirmed=True, parameters={"AMOUNT": "7"})
    world.run()
    world.patch("twjob", "pay", owner="finance", concurrency=3, taskGroup="bank")
    world.patch("ji", NAME, priority=5)
    world.restart(60)
    world.run("4h")
    assert paid(world) == ["7"]


def world_with_totals(*totals):
    """`pay` reads the total of `sum`, which differs from run to run, and is held by a closed task group."""
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs={"total": totals[pod.run - 1]})
    amount = {"AMOUNT": "{{ upstream.sum.outputs.total }}", "MEMO": "{{ parameters.AMOUNT | default(0) }} paid"}
    world.apply(
        manifest("TaskGroup", "bank", limit=0),
        job("sum", daily("1:00")),
        pay(dependencies=[{"job": "sum"}], parameters={**amount, "DAY": "{{ planDate }}"}, taskGroup="bank"),
    )
    return world


def rerun_the_sum_and_open_the_bank(world):
    world.patch("ji", "sum-20270104-0100", rerun=True)
    world.run("10m")
    world.patch("tg", "bank", limit=1)
    world.run("10m")


@pytest.mark.parametrize("second", [100, 999])
def test_other_upstream_outputs_withdraw_a_confirmation_of_the_first(second):
    world = world_with_totals(100, second)
    world.run("4h")
    assert world.status("ji", NAME)["toConfirm"]["parameters"]["AMOUNT"] == "100"
    world.patch("ji", NAME, confirmed=True)
    world.run()
    rerun_the_sum_and_open_the_bank(world)
    assert paid(world) == ["100"] if second == 100 else (paid(world), waits_again(world)) == ([], "Values")


def test_a_confirmation_before_the_upstream_has_run_is_for_the_expression():
    world = world_with_totals(100, 999)
    world.run("1m")
    shown = world.status("ji", NAME)["toConfirm"]
    assert (shown["parameters"], list(shown["expressions"])) == ({"DAY": "2027-01-04"}, ["AMOUNT", "MEMO"])
    world.patch("ji", NAME, confirmed=True)
    world.run("4h")
    rerun_the_sum_and_open_the_bank(world)
    assert paid(world) == ["999"]


@pytest.mark.parametrize("how", ["rerunFrom", "backfill"])
def test_redoing_a_node_that_was_to_be_kept_withdraws_a_confirmation(how):
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.node == "notify"))
    world.apply(manifest("TaskGroup", "bank", limit=1))
    world.apply(pay(taskGroup="bank", nodes=[{"name": "transfer"}, {"name": "notify", "after": ["transfer"]}]))
    world.run("4h")
    world.patch("ji", NAME, confirmed=True)
    world.run("10m")
    world.patch("tg", "bank", limit=0)
    for field in ("rerun", "confirmed"):
        world.patch("ji", NAME, **{field: True})
        world.run()
    if how == "backfill":
        world.apply(backfill("redo", ["pay"], "2027-01-04", "2027-01-04", existing="Rerun"))
    else:
        world.patch("ji", NAME, rerunFrom="transfer")
    world.run()
    world.patch("tg", "bank", limit=1)
    world.run("10m")
    assert (len(ran(world)), waits_again(world)) == (2, "Steering")


def test_the_status_names_the_node_where_nodes_differ_and_leaves_out_large_values():
    world = World()
    nodes = [{"name": "fee", "parameters": {"AMOUNT": "1"}}, {"name": "rest"}]
    world.apply(pay(nodes=nodes), instance("large", "pay", parameters={"AMOUNT": "9" * 9000}))
    world.run("1m")
    assert world.status("ji", NAME)["toConfirm"]["parameters"] == {"fee/AMOUNT": "1", "rest/AMOUNT": "100"}
    assert world.status("ji", "large")["toConfirm"].keys() == {"revision", "definition", "digests"}


@pytest.mark.parametrize("was_ever_ready", [True, False])
def test_a_confirmation_given_while_the_job_is_not_ready_allows_no_later_edit(was_ever_ready):
    world, upstream = World(), job("up", daily("1:00"))
    world.apply(pay(dependencies=[{"job": "up"}]), *[upstream] * was_ever_ready)
    world.run("2h")
    if was_ever_ready:
        world.delete("twjob", "up")
    world.run()
    world.patch("ji", NAME, confirmed=True, ignoreDependencies=True)
    world.run("1m")
    world.patch("twjob", "pay", parameters={"AMOUNT": "999"})
    world.apply(upstream)
    world.run("2h")
    assert (paid(world), waits_again(world)) == ([], "Job")


def test_other_upstream_outputs_withdraw_a_confirmation_where_a_node_goes_by_them():
    world = world_with_totals(100, 999)
    nodes = [{"name": "small"}, {"name": "large", "when": "upstream.sum.outputs.total > 500"}]
    world.apply(pay(dependencies=[{"job": "sum"}], taskGroup="bank", nodes=nodes))
    world.run("4h")
    world.patch("ji", NAME, confirmed=True)
    world.run()
    rerun_the_sum_and_open_the_bank(world)
    assert (paid(world), waits_again(world)) == ([], "Values")


def test_a_value_that_becomes_known_withdraws_no_confirmation_that_ignores_dependencies():
    world = world_with_totals(100)
    world.run("1m")
    world.patch("twjob", "pay", parameters={"MEMO": None})
    world.run()
    world.patch("ji", NAME, confirmed=True, ignoreDependencies=True)
    world.patch("tg", "bank", limit=1)
    world.run("4h")
    assert paid(world) == ["100"]


def test_a_confirmation_of_a_rerun_from_a_node_outlasts_the_upgrade():
    world = World()
    world.apply(manifest("TaskGroup", "bank", limit=1), pay(taskGroup="bank"))
    world.run("4h")
    world.patch("ji", NAME, confirmed=True)
    world.run("1m")
    world.patch("tg", "bank", limit=0)
    for steering in ({"rerun": True, "rerunFrom": "main"}, {"confirmed": True}):
        world.patch("ji", NAME, **steering)
        world.run()
    world.restart(downtime=10)
    body = world.get("ji", NAME)
    as_released = {field: value for field, value in body["status"].items() if field not in ("inputs", "toConfirm")}
    world.store.update_status(INSTANCES, {**body, "status": as_released})
    world.patch("tg", "bank", limit=1)
    world.run("1m")
    assert paid(world) == ["100", "100"]
