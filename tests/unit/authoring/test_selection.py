import pytest

from tidewheel.api.base import Invalid
from tidewheel.authoring.selection import select

LABELS = {"a": {"team": "sales", "tier": "test"}, "b": {"team": "raw"}, "c": {}}
JOBS = [{"metadata": {"namespace": "default", "name": name, "labels": labels}} for name, labels in LABELS.items()]


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("team=sales", "a"),
        ("team == raw", "b"),
        ("team!=sales", "bc"),
        ("team", "ab"),
        ("!team", "c"),
        ("team in (sales, raw),!tier", "b"),
        ("team notin (sales,raw)", "c"),
    ],
)
def test_selectors_read_as_in_kubectl(selector, names):
    assert "".join(job["metadata"]["name"] for job in select(JOBS, (), selector, None)) == names


@pytest.mark.parametrize("selector", ["", "team=sales,", "team in sales", "team=a b", "-team", "!/"])
def test_a_bad_selector_never_matches_everything(selector):
    with pytest.raises(Invalid, match="cannot read"):
        select(JOBS, (), selector, None)
