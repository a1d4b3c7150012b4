import pytest

from tidewheel.api.leases import ELECTED_BY, ActingOperator, acting_operator
from tidewheel.api.values import format_time

NOW = 1_800_000_000


def lease(holder="a", age=1, duration=16):
    spec = {"holderIdentity": holder, "renewTime": format_time(NOW - age), "leaseDurationSeconds": duration}
    return {"metadata": {"annotations": {ELECTED_BY: "system/tidewheel"}}, "spec": spec}


def test_a_fresh_claim_names_its_holder_and_where_that_was_elected():
    assert acting_operator(lease(), NOW) == ActingOperator("a", ("system", "tidewheel"), NOW - 1)


@pytest.mark.parametrize(
    "claim", [None, {"metadata": {}}, {"spec": {"holderIdentity": "a"}}, lease(holder=""), lease(age=17)]
)
def test_nobody_acts_under_a_missing_released_or_expired_claim(claim):
    assert acting_operator(claim, NOW) is None


def test_the_election_tells_sooner_than_a_long_claim():
    claim = lease(age=100, duration=200)
    assert acting_operator(claim, NOW).renewed == NOW - 100
    assert acting_operator(claim, NOW, lease()).renewed == NOW - 1
    assert acting_operator(claim, NOW, lease(age=17)) is None
    assert acting_operator(claim, NOW, lease(holder="b")) is None
