"""Runs the checks of `tidewheel check`, and prints what they find."""

import asyncio
import time
from collections.abc import Awaitable

from tidewheel.cli.oncall.session import Session
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, printable
from tidewheel.kube.client import ApiError
from tidewheel.operations.checks.crds import check_crds
from tidewheel.operations.checks.finding import Finding, Result
from tidewheel.operations.checks.operator import check_operator
from tidewheel.operations.checks.pods import check_pods
from tidewheel.operations.cluster import checked_name

_WORDING = {Result.OK: "ok", Result.FAILED: "FAILED", Result.UNKNOWN: "could not tell"}
_INDENT = max(map(len, _WORDING.values())) + 2


async def check(session: Session, wait: float, output: Format | None) -> int:
    """Returns the exit status."""
    deadline = time.monotonic() + wait
    while True:
        findings = await _findings(session)
        results = {finding.result for finding in findings.values()}
        if Result.FAILED not in results or time.monotonic() >= deadline:
            break
        await asyncio.sleep(1)
    if output:
        print_data([{"check": name, **finding.as_json()} for name, finding in findings.items()], output)
    else:
        for name, finding in findings.items():
            _print(name, finding)
    return 1 if Result.FAILED in results else 3 if Result.UNKNOWN in results else 0


async def _findings(session: Session) -> dict[str, Finding]:
    cluster, namespace, connection = session.cluster, checked_name(session.namespace), session.flags.as_arguments
    await cluster.user()  # without a connection or credentials, one error says more than three findings
    checks = {
        "CRDs": check_crds(cluster, connection),
        "Operator": check_operator(cluster, namespace, connection),
        "Pods": check_pods(cluster, namespace),
    }
    return dict(zip(checks, await asyncio.gather(*map(_or_unknown, checks.values())), strict=True))


async def _or_unknown(finding: Awaitable[Finding]) -> Finding:
    try:
        return await finding
    except ApiError as error:
        return Finding(Result.UNKNOWN, error.message)


def _print(name: str, finding: Finding) -> None:
    print(_WORDING[finding.result].ljust(_INDENT) + printable(f"{name}: {finding.message}"))
    if finding.remedy:
        print(" " * _INDENT + finding.remedy + (":" if finding.command else "."))
    if finding.command:
        print(" " * (_INDENT + 2) + printable(finding.command))
