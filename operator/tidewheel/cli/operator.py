"""`tidewheel operator`."""

import secrets
import socket
import sys
from enum import StrEnum
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from tidewheel.api.values import DurationOrNever, parse_duration
from tidewheel.cli.options import Context, Kubeconfig


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def command(
    namespaces: Annotated[
        list[str] | None,
        typer.Option("-n", "--namespace", metavar="NAME", help="Serve only this namespace. Repeatable."),
    ] = None,
    connections_in: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMESPACE", help="Let this namespace's Jobs use connection Secrets. Repeatable."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    qps: Annotated[float, typer.Option(min=1, help="Requests a second to the API server.")] = 200,
    burst: Annotated[int, typer.Option(min=1, help="Requests that may go at once, above that rate.")] = 400,
    expire_after: Annotated[str, typer.Option(help="The default of a Job's expireAfter, or Never.")] = "60d",
    port: Annotated[int | None, typer.Option(help="Serve /metrics, /healthz and /readyz on this port.")] = None,
    host: Annotated[str, typer.Option(help="The address that --port listens on.")] = "127.0.0.1",
    log_format: Annotated[LogFormat | None, typer.Option(help="Text on a terminal, otherwise JSON.")] = None,
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="Also log conflicts and retries.")] = False,
    identity: Annotated[
        str | None,
        typer.Option(help="This replica's name in the lease. A restart under the same name leads again at once."),
    ] = None,
    lease_name: Annotated[str | None, typer.Option(help="By default it follows from the namespaces.")] = None,
    lease_namespace: Annotated[
        str | None, typer.Option(help="By default the pod's own, or else the first one served, or else default.")
    ] = None,
) -> None:
    """Run the operator, on all namespaces unless given -n.

    \b
    Examples:
      tidewheel operator
      tidewheel operator -n sales -n finance --port 8080
    """
    import uvloop

    from tidewheel.controller import logs, operator
    from tidewheel.engine import EngineSettings

    try:
        TypeAdapter(DurationOrNever).validate_python(expire_after)
    except ValidationError:
        raise typer.BadParameter("write a duration such as 60d or 12h, or Never", param_hint="--expire-after") from None
    as_json = log_format is LogFormat.JSON or (log_format is None and not sys.stderr.isatty())
    logs.configure(as_json=as_json, verbose=verbose)
    options = operator.Options(
        kubeconfig=kubeconfig,
        context=context,
        namespaces=sorted(set(namespaces or ())),
        connections_in=connections_in or [],
        qps=qps,
        burst=burst,
        settings=EngineSettings(expire_after=None if expire_after == "Never" else parse_duration(expire_after)),
        identity=identity or f"{socket.gethostname()}-{secrets.token_hex(4)}",
        lease_name=lease_name,
        lease_namespace=lease_namespace,
        host=host,
        port=port,
    )
    operator.tune_garbage_collector()
    uvloop.run(operator.run(options))
