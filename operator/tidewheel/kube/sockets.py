"""The sockets to the API server, kept in one place so that all of them can be given up at once."""

import socket
from contextlib import suppress
from weakref import WeakSet

import aiohttp

# The kernel probes an idle connection, and ends one whose peer has acknowledged nothing for 15 s.
_TCP_OPTIONS = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 15_000}


class Sockets:
    def __init__(self) -> None:
        self._open: WeakSet[socket.socket] = WeakSet()

    def create(self, address: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, _ = address
        made = socket.socket(family, kind, protocol)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _TCP_OPTIONS.items():
            with suppress(AttributeError, OSError):  # not every system has each
                made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self._open.add(made)
        return made

    def shut_down(self) -> None:
        """Every request and watch under way ends as if the server had closed its connection."""
        for each in list(self._open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
