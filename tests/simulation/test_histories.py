"""The quick set of random histories. `make soak` plays many more."""

import os
import subprocess
import sys
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest

from tests.simulation import soak
from tests.simulation.history import History, replay
from tests.simulation.ledger import Violation

BATCH = 50


@pytest.mark.parametrize("first", range(0, 300, BATCH))
def test_invariants_hold(first):
    played = [soak.play(seed) for seed in range(first, first + BATCH)]
    assert [f"make replay SEED={seed}: {failure}" for seed, failure, *_ in played if failure] == []
    assert sum(pods for _, _, pods, _ in played) > 3 * BATCH


def test_a_seed_gives_the_same_trace_in_any_process():
    script = "from tests.simulation.history import replay\nfor seed in range(12): print(*replay(seed)[0], sep='\\n')"
    here = "".join(f"{line}\n" for seed in range(12) for line in replay(seed)[0])
    for hash_seed in ("1", "2"):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        there = subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment, text=True
        )
        assert there == here
    for told in ("the operator dies", "its standby leads", "LOST_ANSWER", "breaks for", "answered 409", "rerun:true"):
        assert told in here


def test_tracing_does_not_change_a_history():
    plain, traced = History(3), History(3, traced=True)
    plain.play()
    traced.play()
    assert plain.world.requests == traced.world.requests


def test_the_soak_names_a_failing_seed_and_fails(monkeypatch, capsys):
    def break_down(_history):
        raise Violation("quiet", "it is loud")

    monkeypatch.setattr(History, "play", break_down)
    monkeypatch.setattr(soak.multiprocessing, "Pool", lambda *_: ThreadPool(1))
    assert soak.main(["--first", "7", "--count", "1"]) == 1
    assert "seed 7: quiet: it is loud" in capsys.readouterr().out


@pytest.mark.parametrize("seed", [732007, 735379])
def test_the_late_answer_to_a_replaced_jobs_status_is_not_taken_for_the_new_jobs(seed):
    assert soak.play(seed)[1] is None
