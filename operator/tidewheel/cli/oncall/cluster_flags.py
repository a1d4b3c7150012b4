"""The flags that choose a cluster and a namespace."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ClusterFlags:
    namespace: str | None
    context: str | None
    kubeconfig: Path | None
    all_namespaces: bool = False

    @property
    def as_arguments(self) -> list[str]:
        """What a printed command needs to reach the same cluster."""
        kubeconfig = self.kubeconfig and self.kubeconfig.absolute()
        given = {"--context": self.context, "--kubeconfig": kubeconfig}
        return [f"{flag}={value}" for flag, value in given.items() if value]
