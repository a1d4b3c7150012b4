"""Get a program the quickest way this machine allows."""

import functools
from pathlib import Path

from . import conda, golang
from .shell import ClusterError, say
from .versions import DEFAULT


@functools.cache
def get(program: str, version: str = DEFAULT) -> Path:
    """`version` is that of Kubernetes."""
    # The Go module holds one version, and a kubectl of that version will do for an older cluster.
    can_build = version == DEFAULT or program == "kubectl" or not program.startswith("kube")
    if conda.offers(program, version):
        try:
            return conda.fetch(program, version)
        except ClusterError as error:
            if not can_build:
                raise
            say(f"{error}\nUsing a Go build of {program} instead")
    if not can_build:
        raise ClusterError(f"without Docker, Kubernetes {version} needs Linux on x86-64")
    return golang.build(program)
