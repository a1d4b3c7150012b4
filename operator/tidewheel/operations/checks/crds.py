"""Whether the cluster's CRDs are those of this version. Every user may read the OpenAPI document that tells."""

import shlex
from collections.abc import Sequence
from typing import Any

from tidewheel.api.base import Json
from tidewheel.api.crds import crd
from tidewheel.api.kinds import KINDS, Kind
from tidewheel.api.labels import API_VERSION, GROUP, VERSION
from tidewheel.kube.client import ApiError
from tidewheel.operations.checks.finding import Finding, Result
from tidewheel.operations.cluster import Cluster


async def check_crds(cluster: Cluster, connection: Sequence[str]) -> Finding:
    apply = "tidewheel crds | " + shlex.join(["kubectl", "apply", "--server-side", "-f", "-", *connection])
    try:
        schemas = (await cluster.document(f"/openapi/v3/apis/{API_VERSION}"))["components"]["schemas"]
    except ApiError as error:
        if error.code != 404:
            raise
        return Finding(Result.FAILED, "they are not installed", "Check the context. Install the chart, or run", apply)
    prefix = ".".join([*reversed(GROUP.split(".")), VERSION])
    problems = [problem for kind in KINDS if (problem := _problem(kind, schemas.get(f"{prefix}.{kind.name}")))]
    if not problems:
        return Finding(Result.OK, f"all {len(KINDS)} match this version")
    remedy = "If this command is the older, install the operator's version of it. Otherwise upgrade the chart, or run"
    return Finding(Result.FAILED, "; ".join(problems), remedy, apply)


def _problem(kind: Kind, served: Json | None) -> str | None:
    if served is None:
        return f"{kind.name} is missing"
    wanted = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    path = _first_difference(_own_parts(wanted), _own_parts(served), "")
    return None if path is None else f"{kind.name} differs from this version at {path.lstrip('.')}"


def _own_parts(schema: Json) -> Json:
    """The API server writes the others itself."""
    parts = {name: schema.get("properties", {}).get(name) for name in ("spec", "status")}
    return {**parts, "x-kubernetes-validations": schema.get("x-kubernetes-validations")}


def _first_difference(wanted: Any, served: Any, path: str) -> str | None:
    if not (isinstance(wanted, dict) and isinstance(served, dict)):
        return None if wanted == served else path
    for key in sorted(wanted.keys() | served.keys()):
        ours, theirs = wanted.get(key), served.get(key)
        # Wording changes nothing. A field that is named `description` has a schema here, and not text.
        if key == "description" and not isinstance(ours or theirs, dict):
            continue
        if (found := _first_difference(ours, theirs, path if key == "properties" else f"{path}.{key}")) is not None:
            return found
    return None
