"""Turns librdkafka's errors into ConnectorErrors.

Its texts hold timings, which would rewrite a status on every retry, so only their stable parts are used. Codes that
start with an underscore are its documented names for errors that arise in the client.
"""

import re
from collections.abc import Iterable

from confluent_kafka import KafkaError

from tidewheel.api.reasons import Reason
from tidewheel.connectors.errors import ConnectorError

_DENIED = ("TOPIC_AUTHORIZATION_FAILED", "GROUP_AUTHORIZATION_FAILED")
_TIMED_OUT = ("_TIMED_OUT", "_TIMED_OUT_QUEUE", "_TRANSPORT")
_TEMPORARY = (
    "_NOENT",
    "_UNKNOWN_PARTITION",
    "_WAIT_COORD",
    "BROKER_NOT_AVAILABLE",
    "COORDINATOR_LOAD_IN_PROGRESS",
    "COORDINATOR_NOT_AVAILABLE",
    "FENCED_LEADER_EPOCH",
    "KAFKA_STORAGE_ERROR",
    "LEADER_NOT_AVAILABLE",
    "NOT_COORDINATOR",
    "NOT_LEADER_FOR_PARTITION",
    "OFFSET_NOT_AVAILABLE",
    "REPLICA_NOT_AVAILABLE",
    "REQUEST_TIMED_OUT",
    "UNKNOWN_LEADER_EPOCH",
    "UNKNOWN_TOPIC_ID",
    "UNKNOWN_TOPIC_OR_PART",
)
_BROKER = re.compile(r"(?:\w+://)?(\S+:\d+)/\S+: ")
_CONNECT_FAILURE = re.compile(r"(?:Connect to \S+ failed|Failed to connect to broker at \S+): ([\w ]+\w)")


def request_error(error: KafkaError, action: str) -> ConnectorError:
    """The reason is Unavailable if Kafka expects the client to try again."""
    name = error.name()
    if name in _DENIED:
        return ConnectorError(Reason.ACCESS_DENIED, f"the user may not {action}")
    if name in _TIMED_OUT:
        return timeout_error(action)
    if name in _TEMPORARY:
        return ConnectorError("Unavailable", f"cannot {action} just now", name.lstrip("_"))
    return ConnectorError(Reason.REQUEST_FAILED, f"cannot {action}", name.lstrip("_"))


def timeout_error(action: str) -> ConnectorError:
    fix = "check that the brokers' advertised addresses can be reached"
    return ConnectorError(Reason.UNREACHABLE, f"cannot {action}: a broker did not respond; {fix}")


def broker_error(error: KafkaError) -> ConnectorError | None:
    """Why the connection to one broker failed, if librdkafka's report says."""
    text = error.str()
    if not (match := _BROKER.match(text)):
        return None
    broker = f"broker {match[1]}"
    if error.name() == "_AUTHENTICATION":
        if "not valid in current SASL state" in text:
            return ConnectorError(Reason.AUTHENTICATION_FAILED, f"{broker} has no SASL; check securityProtocol")
        if "Unsupported SASL mechanism" in text:
            return ConnectorError(Reason.AUTHENTICATION_FAILED, f"{broker} does not offer this saslMechanism")
        if "SASL authentication error" in text:
            return ConnectorError(Reason.AUTHENTICATION_FAILED, f"{broker} refused the username or password")
    if "certificate verify failed" in text:
        fix = "check ca.crt, and that the certificate bears the host's name"
        return ConnectorError(Reason.TLS_FAILED, f"the certificate of {broker} is not trusted; {fix}")
    if re.search(r"alert (bad certificate|certificate \w+|unknown ca)", text):
        return ConnectorError(Reason.TLS_FAILED, f"{broker} wants a client certificate that it trusts; check tls.crt")
    if error.name() == "_SSL":
        return ConnectorError(Reason.TLS_FAILED, f"no TLS connection to {broker}; check securityProtocol and tls.crt")
    if error.name() == "_RESOLVE":
        return ConnectorError(Reason.UNREACHABLE, f"cannot resolve {broker}")
    if failure := _CONNECT_FAILURE.search(text):
        return ConnectorError(Reason.UNREACHABLE, f"cannot reach {broker}", failure[1])
    return None


def cluster_error(errors: Iterable[ConnectorError], servers: str) -> ConnectorError:
    """Why no broker can be used. A refused password or certificate explains more than a broker that is down."""
    fix = "if this lasts, check securityProtocol"
    unexplained = ConnectorError(
        Reason.UNREACHABLE, f"broker {servers} closed the connection or did not respond; {fix}"
    )
    return min(errors, key=lambda error: (error.reason == Reason.UNREACHABLE, error.message), default=unexplained)
