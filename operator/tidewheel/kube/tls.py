"""TLS to the API server, with certificates that may change while a session lasts."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from aiohttp.connector import Connection


@dataclass(frozen=True)
class TlsSettings:
    authority: bytes = b""
    certificate_and_key: bytes = field(default=b"", repr=False)
    verify: bool = True

    def context(self) -> ssl.SSLContext:
        tls = ssl.create_default_context(cadata=self.authority.decode("ascii", "ignore") or None)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack the extensions that it demands
        if self.certificate_and_key:
            # The ssl module takes a key only from a file.
            with TemporaryDirectory() as folder:
                path = Path(folder, "client.pem")
                path.write_bytes(self.certificate_and_key)
                tls.load_cert_chain(path)
        if not self.verify:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        return tls


def request_class(current: Callable[[], ssl.SSLContext]) -> type[aiohttp.ClientRequest]:
    """Requests that ask for their context when they connect, which is after a middleware may have renewed it."""

    class Request(aiohttp.ClientRequest):
        @property
        def ssl(self) -> ssl.SSLContext:
            return current()

    return Request


class Connector(aiohttp.TCPConnector):
    """Drops idle connections that were made with an earlier certificate. Requests under way go on."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        while True:
            connection = await super().connect(req, *args, **kwargs)
            secured = connection.transport and connection.transport.get_extra_info("ssl_object")
            if not secured or secured.context is req.ssl:
                return connection
            connection.close()
