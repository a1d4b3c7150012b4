"""A proxy on loopback that makes a broker offer only the request versions of Kafka 2.7, which has no topic ids."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

_FETCH, _METADATA, _API_VERSIONS = 1, 3, 18
_NEWEST = {_FETCH: 12, _METADATA: 9}


@contextmanager
def old_broker(broker):
    """Yields the proxy's address, which it also advertises in place of the broker's."""
    host, port = broker.address().split(":")

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            real, own = (host.encode() + struct.pack(">i", n) for n in (int(port), self.server.server_address[1]))
            with suppress(OSError), socket.create_connection((host, port)) as link, link.makefile("rb") as responses:
                while request := _frame(self.rfile):
                    link.sendall(request)
                    response = _frame(responses).replace(real, own)
                    is_versions = struct.unpack_from(">h", request, 4) == (_API_VERSIONS,)
                    self.wfile.write(_lower_versions(response) if is_versions else response)

    with socketserver.ThreadingTCPServer((host, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{host}:{server.server_address[1]}"
        finally:
            server.shutdown()


def _frame(stream):
    size = stream.read(4)
    return size + stream.read(int.from_bytes(size))


def _lower_versions(response):
    """After the size, correlation id and error code come a count and seven bytes for each kind of request."""
    changed = bytearray(response)
    for start in range(11, 11 + 7 * (response[10] - 1), 7):
        key, _, newest = struct.unpack_from(">hhh", response, start)
        struct.pack_into(">h", changed, start + 4, _NEWEST.get(key, newest))
    return changed
