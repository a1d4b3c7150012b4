"""Which addresses connectors may connect to, which certificates they trust, and how network errors are reported."""

import os
import socket
import ssl
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from tidewheel.api.reasons import Reason
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.threads import in_thread

CONNECT_TIMEOUT = 5
REQUEST_TIMEOUT = 10

# The metadata services that are not link-local: Alibaba Cloud's, and AWS's and Google's over IPv6.
_METADATA = tuple(map(ip_network, ("100.100.100.200/32", "fd00:ec2::/32", "fd20:ce::254/128")))
_NAT64 = ip_network("64:ff9b::/96")


async def resolve(host: str) -> list[str]:
    """The addresses of a host, IPv4 first. Connect to these where possible: a second lookup could give others."""
    try:
        found = await in_thread(socket.getaddrinfo, host, None, socket.AF_UNSPEC, socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise ConnectorError(Reason.UNREACHABLE, f"cannot resolve {host}", error) from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0])))
    if any(_is_forbidden(ip_address(address)) for address in addresses):
        raise ConnectorError(Reason.ADDRESS_REFUSED, f"{host} is a link-local or cloud metadata address")
    return addresses


def _is_forbidden(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = IPv4Address(address.packed[-4:])
    return address.is_link_local or any(address in network for network in _METADATA)


@lru_cache(maxsize=64)
def tls_context(authority: str) -> ssl.SSLContext:
    """Trusts the authorities in this PEM text or, if it is empty, the system's. It blocks while it reads those."""
    try:
        return ssl.create_default_context(cadata=authority.encode("ascii", "ignore").decode() or None)
    except ssl.SSLError:
        raise ConnectorError(Reason.INVALID_CONNECTION, "ca.crt holds no certificate in PEM") from None


def network_error(where: str, error: BaseException) -> ConnectorError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return ConnectorError(
            Reason.TLS_FAILED, f"the certificate of {where} is not trusted; check ca.crt", error.verify_message
        )
    if isinstance(error, ssl.SSLError):
        return ConnectorError(Reason.TLS_FAILED, f"no TLS connection to {where}", error.reason)
    if isinstance(error, TimeoutError):
        return ConnectorError(Reason.UNREACHABLE, f"{where} did not respond in time")
    # The same cause must give the same message, or each retry would rewrite a status.
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "the connection was closed"
    return ConnectorError(Reason.UNREACHABLE, f"cannot reach {where}", cause)
