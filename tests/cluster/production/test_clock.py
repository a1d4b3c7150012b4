"""An operator whose clock is wrong goes by the API server's."""

import time
from datetime import UTC, datetime

import pytest

from tests.cluster.harness import eventually, instance, job, period_name
from tests.cluster.production.endpoints import Endpoints
from tidewheel.api.values import parse_time


@pytest.mark.parametrize(("skew", "side"), [(360, "ahead of"), (-360, "behind")], ids=["fast", "slow"])
def test_no_timeout_fires_early_and_a_period_runs_on_time(new_workspace, monkeypatch, skew, side):
    ns, endpoints = new_workspace(), Endpoints()
    (ns.folder / "sitecustomize.py").write_text(f"import time\nright = time.time\ntime.time = lambda: right() + {skew}")
    with monkeypatch.context() as patched:
        patched.setenv("PYTHONPATH", str(ns.folder))
        ns.operator.start(endpoints.flag)
    assert endpoints.metric("clock_skew_seconds") == pytest.approx(skew, abs=3)
    assert f"s {side} the API server's" in ns.operator.output()

    due = (int(time.time()) + 5) // 60 * 60 + 60
    daily = {"daily": {"at": f"{datetime.fromtimestamp(due, UTC):%H:%M}"}}
    ns.apply(job("tick", schedule=daily), job("limited", "sleep 2", timeout="5m"), instance("once", "limited"))
    ns.reaches("once", "Succeeded")
    [pod] = eventually(lambda: ns.pods(period_name("tick", due)), "the period")
    assert parse_time(pod["metadata"]["creationTimestamp"]) >= due
