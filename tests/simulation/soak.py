"""Plays many histories on all cores: `python -m tests.simulation.soak [--first SEED] [--count N]`."""

import argparse
import gc
import multiprocessing
import sys
import time
import traceback

from tests.simulation.history import History
from tests.simulation.ledger import Violation
from tests.simulation.lifetimes import Lifetimes
from tests.simulation.short import short_histories


def play(seed):
    """The histories of a seed: one of everyday work, one of deletions, renames and restores, and two short ones."""
    history, lifetimes, shorts, failure = History(seed), Lifetimes(seed), short_histories(seed), None
    try:
        history.play()
        lifetimes.play()
        for short in shorts:
            short.play()
    except Violation as violation:
        failure = str(violation)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        failure = f"{error!r} at {place.filename}:{place.lineno}"
    worlds = history.world, *lifetimes.worlds, *(short.world for short in shorts)
    return seed, failure, sum(len(world.executions) for world in worlds), sum(len(world.requests) for world in worlds)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--processes", type=int, help="all cores by default")
    options = parser.parse_args(arguments)
    began, failures, pods, requests = time.monotonic(), 0, 0, 0
    with multiprocessing.Pool(options.processes, gc.set_threshold, (50_000,)) as pool:
        for seed, failure, *counts in pool.imap(play, range(options.first, options.first + options.count), 5):
            pods, requests = pods + counts[0], requests + counts[1]
            if failure:
                failures += 1
                print(f"seed {seed}: {failure}", flush=True)
    seconds = time.monotonic() - began
    print(f"{options.count:,} histories, {pods:,} pods, {requests:,} requests in {seconds:.0f} s: {failures} failed")
    if failures:
        print("Replay one with: make replay SEED=N")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
