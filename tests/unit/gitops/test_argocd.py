"""The scripts on made-up objects. tests/cluster/production/test_conditions.py runs them on the operator's own."""

import pytest
import yaml
from lupa import lua51

from tests.unit.gitops import argo
from tests.unit.gitops.chart import render
from tidewheel.api.kinds import KINDS


def instance(phase, spec=None, labels=None, **status):
    return {
        "kind": "JobInstance",
        "metadata": {"generation": 2, "labels": labels or {"team": "sales"}},
        "spec": {"job": "a", "run": 1, **(spec or {})},
        "status": {"phase": phase, "run": 1, "observedGeneration": 2, "message": "why", **status},
    }


@pytest.mark.parametrize("script", ["return string.len('a')", "return ('a'):len()", "return math.floor(1.5)"])
def test_the_sandbox_lacks_what_argo_cd_lacks(script):
    with pytest.raises(lua51.LuaError):
        argo.run(script, {})


def test_the_kinds_with_a_status_have_a_health_check_and_no_others():
    """Argo CD gives an object without a check no health, which is right for a JobHistory."""
    checked = {key.partition("_")[2] for key in argo.SETTINGS if ".health." in key}
    assert checked == {kind.name for kind in KINDS if kind.status}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.status], ids=lambda kind: kind.name)
def test_an_object_that_the_operator_has_not_seen_is_progressing(kind):
    body = {"kind": kind.name, "metadata": {"generation": 1}, "spec": {}}
    assert argo.health(body)["status"] == "Progressing"
    assert argo.health({**body, "status": kind.status_default})["status"] == "Progressing"


@pytest.mark.parametrize(
    ("phase", "health", "actions"),
    [
        ("Waiting", "Progressing", "confirm cancel force-success"),
        ("WaitingConfirmation", "Suspended", "confirm cancel force-success"),
        ("Queued", "Progressing", "cancel force-success"),
        ("Running", "Progressing", "cancel force-success"),
        ("Paused", "Degraded", "rerun cancel force-success"),
        ("Succeeded", "Healthy", "rerun"),
        ("Failed", "Degraded", "rerun force-success"),
        ("Canceled", "Degraded", "rerun force-success"),
        ("Skipped", "Degraded", "rerun force-success"),
    ],
)
def test_each_phase(phase, health, actions):
    assert argo.health(instance(phase)) == {"status": health, "message": "why"}
    assert argo.offered(instance(phase)) == set(actions.split())


def test_the_next_period_is_healthy_and_can_be_confirmed_early():
    body = instance("Scheduled", labels={"tidewheel.dev/origin": "Schedule"}, observedGeneration=-1)
    del body["status"]["run"]
    assert argo.health(body)["status"] == "Healthy"
    assert argo.offered(body) == {"confirm", "cancel", "force-success"}


@pytest.mark.parametrize("spec", [{"rerun": True}, {"run": 2}])
def test_the_last_result_does_not_count_once_a_rerun_is_asked_for(spec):
    body = instance("Failed", spec, observedGeneration=1)
    assert argo.health(body)["status"] == "Progressing"
    assert argo.offered(body) == set()


@pytest.mark.parametrize(
    ("action", "phase", "field"),
    [
        ("confirm", "WaitingConfirmation", "confirmed"),
        ("rerun", "Failed", "rerun"),
        ("cancel", "Running", "cancel"),
        ("force-success", "Failed", "forceSuccess"),
    ],
)
def test_an_action_sets_one_field_and_is_then_not_offered(action, phase, field):
    after = argo.act(action, instance(phase))
    assert after == instance(phase, {field: True})
    assert action not in argo.offered(after)


def test_the_example_application_renders_the_chart():
    source = yaml.safe_load((argo.EXAMPLES / "operator-application.yaml").read_text())["spec"]["source"]
    objects = render(source["helm"]["valuesObject"], chart=argo.EXAMPLES.parents[1] / source["path"])
    image = objects["Deployment", "tidewheel"]["spec"]["template"]["spec"]["containers"][0]["image"]
    assert image.startswith("registry.example.com/tidewheel:")
