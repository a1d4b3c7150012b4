"""What a verb or a dialog shows is what the pods then get."""

import asyncio

from tests.simulation.builders import daily, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.operations.will_run import will_run
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def shown_and_given(world):
    """For the one run that waits for confirmation: what is shown, and each node's environment once it has run."""
    (waiting,) = [each for each in world.list("ji") if each["status"]["phase"] == "WaitingConfirmation"]
    shown, name = asyncio.run(will_run(snapshot_of(world), waiting)), waiting["metadata"]["name"]
    assert shown["parameters"] == waiting["status"]["toConfirm"]["parameters"]
    world.patch("ji", name, confirmed=True)
    world.run("10m")
    return shown, {pod.node: pod.environment for pod in world.executions if pod.instance == name}


def test_the_values_of_a_message():
    world = World()
    trigger = {"kafka": {"connection": "c", "topic": "orders"}}
    world.apply(job("pay", trigger=trigger, requireConfirmation=True, parameters={"AMOUNT": "{{ event.json.sum }}"}))
    world.run(10)
    world.outside.publish("orders", b'{"sum": 42}')
    world.run("1m")
    shown, given = shown_and_given(world)
    assert shown["parameters"] == {"AMOUNT": given["main"]["AMOUNT"]} == {"AMOUNT": "42"}


def test_dates_and_outputs_are_values_and_what_an_earlier_node_decides_is_an_expression():
    world = World("2020-01-04T00:00:00Z")
    world.workloads.fate = lambda _pod: Fate(outputs={"total": 7})
    parameters = {"SINCE": "{{ previousPlanTime }}", "AMOUNT": "{{ upstream.sum.outputs.total }}"}
    later = {"FEE": "{{ nodes.quote.outputs.total | default(0) }}"}
    nodes = [{"name": "quote"}, {"name": "send", "after": ["quote"], "parameters": later}]
    spec = {"requireConfirmation": True, "parameters": parameters, "nodes": nodes, "dependencies": [{"job": "sum"}]}
    world.apply(job("sum", daily("1:00")), job("pay", daily("2:00"), **spec))
    world.run("3h")
    shown, given = shown_and_given(world)
    assert shown["parameters"] == {name: given["send"][name] for name in parameters}
    assert (shown["expressions"], given["send"]["FEE"]) == (later, "7")
