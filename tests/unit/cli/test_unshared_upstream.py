import pytest

from tests.unit.cli.running import job, tidewheel

DEPENDANT = job("sum", {"job": "load", "namespace": "raw"})


@pytest.mark.parametrize("verb", [("validate",), ("plan", "sum"), ("simulate",)])
def test_an_upstream_among_the_files_is_said_to_be_unshared_and_not_missing(verb):
    done = tidewheel(*verb, "-f", "-", stdin=[DEPENDANT, job("load", namespace="raw")])
    assert "Job raw/load is not shared; its sharedWith must list default" in done.out + done.err
    assert "does not exist" not in done.out + done.err


def test_an_upstream_that_is_not_among_the_files_is_said_to_be_missing():
    done = tidewheel("plan", "sum", "-f", "-", stdin=[DEPENDANT])
    assert done.status == 1 and "Job raw/load does not exist; apply it" in done.err
