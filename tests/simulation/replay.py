"""Prints one random history write by write, or a digest of the operator's requests in each of many.

Equal digests before and after a change show that it has not altered what the operator does.
"""

import argparse
import gc
import hashlib
import multiprocessing
from contextlib import suppress

from tests.simulation.history import History, replay


def digest(seed):
    history, total = History(seed), hashlib.sha256()
    with suppress(Exception):  # the soak reports failures; here the requests up to one count
        history.play()
    for request in history.world.requests:
        fields = request.time, request.verb.name, *request.resource, *request.key, request.body, request.code
        total.update(repr(fields).encode())
    return f"{seed} {len(history.world.requests)} {total.hexdigest()[:16]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1)
    options = parser.parse_args()
    if options.count == 1:
        lines, failure = replay(options.first)
        print("\n".join(lines), flush=True)
        if failure:
            raise failure
        return
    with multiprocessing.Pool(None, gc.set_threshold, (50_000,)) as pool:
        for line in pool.imap(digest, range(options.first, options.first + options.count), 5):
            print(line, flush=True)


if __name__ == "__main__":
    main()
