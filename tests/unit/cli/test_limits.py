"""A range or a file past a stated limit is refused, with the limit."""

import pytest

from tests.unit.cli.running import tidewheel

READERS = ["validate", "plan load", "graph", "simulate", "convert", "infer-dependencies", "configure --all --owner x"]


@pytest.mark.parametrize("verb", READERS)
@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_json(verb, depth, tmp_path):
    nested = "[" * depth + "]" * depth
    path = tmp_path / "deep.json"
    path.write_text(
        '{"apiVersion": "tidewheel.dev/v1alpha1", "kind": "Job", "metadata": {"name": "load"}, '
        f'"spec": {{"container": {{"image": "x", "args": {nested}}}}}}}'
    )
    done = tidewheel(*verb.split(), "-f", path)
    assert (done.status, "deep.json:1: nested more than 100 deep" in done.err) == (1, True), done.err


@pytest.mark.parametrize("verb", READERS)
def test_a_large_file(verb, tmp_path):
    path = tmp_path / "large.yaml"
    with path.open("wb") as file:
        file.truncate(1 << 30)
    done = tidewheel(*verb.split(), "-f", path)
    assert (done.status, "large.yaml: is larger than the limit of 128 MiB" in done.err) == (1, True), done.err
