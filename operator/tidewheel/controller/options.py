"""What the operator is told when it starts. `tidewheel.cli.operator` has the flags and their defaults."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    kubeconfig: Path | None
    context: str | None
    namespaces: list[str]  # empty for all of them
    namespace_selector: str | None  # narrows all of them by their labels
    connections_in: list[str]
    qps: float
    burst: int
    expire_after: int | None  # in seconds, or None for never
    identity: str
    is_named: bool  # the identity was given, so a restart has the same one
    lease_name: str | None
    lease_namespace: str | None
    host: str  # empty for every address
    port: int | None
    json_logs: bool
    verbose: bool
