"""Whether an operator leads, serves the namespace and answers its objects."""

import shlex
from collections.abc import Sequence

from tidewheel.api.base import Invalid
from tidewheel.api.leases import CLAIM
from tidewheel.api.values import format_time
from tidewheel.operations.checks.finding import Finding, Result
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.leases import read_operators
from tidewheel.operations.untimed_edits import read_after_untimed_edits
from tidewheel.operations.warnings import unanswered_objects


async def check_operator(cluster: Cluster, namespace: str, connection: Sequence[str]) -> Finding:
    now = await cluster.now()
    operator = (await read_operators(cluster, [namespace], now))[namespace]
    if operator is None:
        remedy = "Install the chart, or look at its pods and at the namespaces in its values. For a trial, run"
        command = shlex.join(["tidewheel", "operator", "-n", namespace, *connection])
        return Finding(Result.FAILED, f"none leads and serves {namespace}", remedy, command)
    if isinstance(operator, Invalid):
        remedy = f"You need `get` on the Lease {CLAIM} in this namespace, which each of the chart's roles has"
        return Finding(Result.UNKNOWN, operator.message, remedy if operator.reason == "Forbidden" else "")
    leads = f"{operator.identity} leads and serves {namespace}"
    try:
        unanswered = (await unanswered_objects(*await read_after_untimed_edits(cluster, namespace))).get(namespace)
    except Invalid as error:
        return Finding(Result.UNKNOWN, f"{leads}, but its answers cannot be read: {error.message}")
    if unanswered:
        since, name = min(unanswered)
        message = f"{leads}, but {name} has had no answer since {format_time(since)}"
        return Finding(
            Result.FAILED, message, "It is stuck or far behind. Read its log, and restart it if that is silent"
        )
    return Finding(Result.OK, leads)
