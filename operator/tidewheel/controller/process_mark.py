"""Tells a process that has restarted from a second one that runs under the same name."""

import fcntl
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tidewheel.api import labels


def new_mark() -> str:
    return secrets.token_hex(16)


@contextmanager
def inherited_mark(name: str) -> Iterator[str]:
    """The mark of the last process of this name on this machine, if that has ended, and otherwise a new one.

    The mark is kept in a file, which its process locks. The kernel ends the lock however the process ends."""
    mark, digest = new_mark(), labels.digest(f"{socket.gethostname()}/{os.getuid()}/{name}", 16)
    with ExitStack() as stack:
        with suppress(OSError):
            path = Path(tempfile.gettempdir(), f"tidewheel-{digest}.lock")
            file = stack.enter_context(open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b", 0))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if stored := file.read():
                mark = stored.hex()
            else:
                file.write(bytes.fromhex(mark))
        yield mark
