"""A range or a file past a stated limit is refused, with the limit."""

import pytest

from tests.unit.cli.running import job, manifest, tidewheel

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


MINUTES = job("minutes", schedule={"minutely": {"every": 1}})
CENTURY = "--from 2027-01-01 --to 2125-12-31"


def backfill(name, first, **spec):
    return manifest("Backfill", "past", jobs=[name], ranges=[{"from": first, "to": "2025-12-31"}], **spec)


@pytest.mark.parametrize(
    ("words", "files", "limit"),
    [
        (f"plan minutes {CENTURY}", [MINUTES], "minutes has more than the limit of 1,000,000 periods"),
        (f"plan minutes {CENTURY} --calendar", [MINUTES], "limit of 1,000,000 periods"),
        (f"plan days {CENTURY} -o json", [MINUTES, job("days", "minutes")], "minutes has more than the limit"),
        ("plan days --from 2027-01-01 --to 2999-12-31", [job("days")], "limit of 200 years"),
        (f"simulate {CENTURY}", [MINUTES], "limit of 100,000 periods"),
        (f"simulate {CENTURY}", [job(name) for name in "abc"], "limit of 100,000 periods"),
        ("simulate --from 2027-01-01 --to 2999-12-31", [job("manual", schedule=None)], "limit of 200 years"),
        ("simulate", [MINUTES, backfill("minutes", "2025-01-01")], "limit of 100,000 periods"),
        ("validate", [MINUTES, backfill("minutes", "1927-01-01")], "over 1,000,000 periods"),
        (
            "validate",
            [
                job("days"),
                job("minutes", "days", schedule={"minutely": {"every": 1}}),
                backfill("days", "1927-01-01", downstream=True),
            ],
            "over 1,000,000 periods",
        ),
    ],
)
def test_a_long_range(words, files, limit):
    done = tidewheel(*words.split(), "-f", "-", stdin=files)
    assert (done.status, done.out, limit in done.err) == (1, "", True), done.err


@pytest.mark.parametrize(("last", "status"), [("2027-01-03", 0), ("2027-01-04", 1)])
def test_a_range_at_the_limit_is_taken(monkeypatch, last, status):
    monkeypatch.setattr("tidewheel.cli.plan_listing._MAX_PERIODS", 3)
    done = tidewheel("plan", "days", "-f", "-", "--from", "2027-01-01", "--to", last, stdin=[job("days")])
    assert done.status == status
