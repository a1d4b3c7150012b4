"""The HTTP client for S3 and DIS. Their libraries only sign requests, because their own clients would connect to any
address, follow redirects, and take proxies and logins from the environment."""

import socket
import ssl
from collections.abc import Mapping
from typing import NamedTuple

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.network import CONNECT_TIMEOUT, REQUEST_TIMEOUT, network_error, resolve

_MAX_RESPONSE_BYTES = 32 << 20


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def endpoint_url(connection: Connection) -> URL:
    text = connection.required("endpoint")
    try:
        url = URL(text if "://" in text else f"https://{text}")
        if url.scheme in ("http", "https") and url.host and "@" not in text and url.raw_path_qs == "/":
            return url.origin()
    except ValueError:
        pass
    raise connection.invalid("endpoint must be https://HOST or https://HOST:PORT (or http://), and nothing more")


class Endpoint:
    def __init__(self, url: URL, tls: ssl.SSLContext) -> None:
        self._url = url
        self._checked = False
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=_CheckingResolver(), ssl=tls),
            timeout=aiohttp.ClientTimeout(total=REQUEST_TIMEOUT, sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding", "Content-Type"),
            auto_decompress=False,
        )

    async def send(
        self, method: str, path: str, headers: Mapping[str, str], body: str | bytes | None = None
    ) -> Response:
        """`path`, with its query, is sent without further encoding, because it has been signed."""
        if not self._checked:  # aiohttp skips the resolver for a host that is an IP address
            await resolve(self._url.raw_host or "")
            self._checked = True
        url, content = URL(f"{self._url}{path}", encoded=True), bytearray()
        try:
            sending = self._session.request(method, url, headers=headers, data=body, allow_redirects=False)
            async with sending as response:
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > _MAX_RESPONSE_BYTES:
                        raise ConnectorError(
                            Reason.REQUEST_FAILED, f"{self._url} sent more than {_MAX_RESPONSE_BYTES >> 20} MiB"
                        )
        except aiohttp.ClientConnectorCertificateError as error:
            raise network_error(str(self._url), error.certificate_error) from None
        except aiohttp.ClientConnectorError as error:
            raise network_error(str(self._url), error.os_error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise network_error(str(self._url), error) from None
        if 300 <= response.status < 400:
            raise ConnectorError(
                "Redirected", f"{self._url} sent a redirect, which is not followed; check endpoint and region"
            )
        return Response(response.status, response.headers, bytes(content))

    async def close(self) -> None:
        await self._session.close()


class _CheckingResolver(AbstractResolver):
    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in await resolve(host)
        ]

    async def close(self) -> None:
        pass
