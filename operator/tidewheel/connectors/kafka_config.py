"""librdkafka's settings for a connection Secret."""

import asyncio
import ssl
from contextlib import suppress
from ipaddress import IPv6Address
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.network import CONNECT_TIMEOUT, resolve, tls_context
from tidewheel.connectors.threads import in_thread

Config = dict[str, Any]

_DEFAULT_PORT = 9092
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_COMMON: Config = {
    "client.id": "tidewheel",
    "allow.auto.create.topics": False,
    "enable.metrics.push": False,
    # Its log goes straight to stderr and can hold user names. Failures reach the Job's status instead.
    "log_level": 0,
    # A client that has lost every broker is replaced, so that the bootstrap addresses are checked again.
    "metadata.recovery.strategy": "none",
    "reconnect.backoff.max.ms": 2000,
    "socket.connection.setup.timeout.ms": CONNECT_TIMEOUT * 1000,
    # A firewall may drop an idle connection without telling either end.
    "connections.max.idle.ms": 60_000,
    "socket.nagle.disable": True,
}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def client_config(connection: Connection) -> Config:
    """Validates the Secret and checks its bootstrap addresses."""
    servers = _bootstrap_servers(connection)
    await in_thread(tls_context, connection.text("ca.crt"))  # raises if ca.crt is not PEM
    protocol = _protocol(connection)
    config = {**_COMMON, "security.protocol": protocol}
    if protocol.startswith("SASL"):
        config |= _sasl_config(connection)
    if uses_tls := protocol.endswith("SSL"):
        config |= _tls_config(connection)
    allowed = await _allowed_servers(servers, keep_names=uses_tls)
    return config | {"bootstrap.servers": ",".join(map(str, allowed))}


def _bootstrap_servers(connection: Connection) -> list[Address]:
    with suppress(ValueError):
        if entries := connection.required("bootstrapServers").replace(",", " ").split():
            return [_parse_address(entry) for entry in entries]
    raise connection.invalid("bootstrapServers must be HOST:PORT, or several with commas between")


def _parse_address(text: str) -> Address:
    with suppress(ValueError):
        return Address(str(IPv6Address(text)), _DEFAULT_PORT)
    parts = urlsplit(f"//{text}")
    if not parts.hostname or parts.port == 0 or parts.netloc != text or "@" in text:
        raise ValueError
    return Address(parts.hostname, parts.port or _DEFAULT_PORT)


async def _allowed_servers(servers: list[Address], *, keep_names: bool) -> list[Address]:
    """Leaves out servers that do not resolve or are refused. TLS needs the names, to match them with certificates."""
    results = await asyncio.gather(*(resolve(server.host) for server in servers), return_exceptions=True)
    allowed: list[Address] = []
    errors: list[BaseException] = []
    for server, result in zip(servers, results, strict=True):
        if isinstance(result, BaseException):
            errors.append(result)
        else:
            allowed += [server] if keep_names else [Address(number, server.port) for number in result]
    if not allowed:
        raise min(errors, key=lambda error: isinstance(error, ConnectorError) and error.reason == Reason.UNREACHABLE)
    return allowed


def _protocol(connection: Connection) -> str:
    """By default a password is sent only over TLS. Credentials that the protocol would not use are an error."""
    has_login = bool(connection.optional("username") or connection.optional("password"))
    has_certificate = bool(connection.text("tls.crt") or connection.text("tls.key"))
    default = "SASL_SSL" if has_login else "SSL" if has_certificate or connection.text("ca.crt") else "PLAINTEXT"
    protocol = connection.choice("securityProtocol", _PROTOCOLS, default)
    if has_login and not protocol.startswith("SASL"):
        raise connection.invalid("username and password need securityProtocol SASL_SSL or SASL_PLAINTEXT")
    if has_certificate and not protocol.endswith("SSL"):
        raise connection.invalid("tls.crt and tls.key need securityProtocol SSL or SASL_SSL")
    # Without the check, anyone with a certificate from a public authority could pose as the broker.
    if not _verifies_hostname(connection) and not connection.text("ca.crt"):
        raise connection.invalid("verifyHostname may be false only with ca.crt")
    return protocol


def _verifies_hostname(connection: Connection) -> bool:
    return connection.choice("verifyHostname", ("true", "false"), "true") == "true"


def _sasl_config(connection: Connection) -> Config:
    return {
        "sasl.mechanism": connection.choice("saslMechanism", _MECHANISMS, "PLAIN"),
        "sasl.username": connection.required("username"),
        "sasl.password": connection.required("password"),
    }


def _tls_config(connection: Connection) -> Config:
    config = {"ssl.endpoint.identification.algorithm": "https" if _verifies_hostname(connection) else "none"}
    if authorities := connection.text("ca.crt"):
        config["ssl.ca.pem"] = authorities
    else:  # librdkafka has its own OpenSSL, so it is pointed to the authorities that S3 and DIS use
        system = ssl.get_default_verify_paths()
        config["ssl.ca.location"] = system.cafile or system.capath or "probe"
    certificate, key = connection.text("tls.crt"), connection.text("tls.key")
    if bool(certificate) != bool(key):
        raise connection.invalid("tls.crt and tls.key must be given together")
    if certificate:
        config |= {"ssl.certificate.pem": certificate, "ssl.key.pem": key}
    return config
