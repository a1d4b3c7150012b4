import pytest

from tidewheel.api.base import Invalid
from tidewheel.api.selectors import matcher
from tidewheel.operations.label_selectors import instance_labels

LABELS = {"team": "sales", "example.com/tier": "1", "empty": ""}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        (None, True),
        ("team=sales", True),
        ("team == sales , example.com/tier=1", True),
        ("team=sales,example.com/tier=2", False),
        ("team!=sales", False),
        ("zone!=eu", True),
        ("team in (ops, sales),empty=", True),
        ("team notin (ops,sales)", False),
        ("zone notin (eu)", True),
        ("zone=", False),
        ("team", True),
        ("zone", False),
        ("!team", False),
        ("!zone", True),
    ],
)
def test_selectors_mean_what_they_do_to_kubectl(selector, matches):
    assert matcher(selector)(LABELS) is matches


@pytest.mark.parametrize("selector", ["", "team=a b", "team in ops", "team=sales,", "=sales"])
def test_a_selector_that_cannot_be_read_is_refused(selector):
    with pytest.raises(Invalid, match="cannot read"):
        matcher(selector)


def test_an_instances_labels_lie_over_its_jobs():
    job = {"metadata": {"name": "sales", "labels": {"team": "a", "tier": "1"}}}
    instance = {"metadata": {"labels": {"team": "b"}}, "spec": {"job": "sales"}}
    assert instance_labels(instance, job) == {"team": "b", "tier": "1", "tidewheel.dev/job": "sales"}
