"""`tidewheel operator`, and its flags, which `kopf run -m tidewheel.handlers` reads too."""

import re
import secrets
import socket
import sys
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter, ValidationError

from tidewheel.api.values import DurationOrNever, parse_duration
from tidewheel.cli.options import Context, Kubeconfig, check_namespace_selector
from tidewheel.controller.options import Options

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def _options(
    namespaces: Annotated[
        list[str] | None,
        typer.Option("-n", "--namespace", metavar="NAME", help="Serve only this namespace. Repeatable."),
    ] = None,
    namespace_selector: Annotated[
        str | None,
        typer.Option(metavar="SELECTOR", help="Serve the namespaces whose labels match, as they come and go."),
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
    host: Annotated[
        str, typer.Option(help="The address that --port listens on. --host= is every address, IPv4 and IPv6.")
    ] = "127.0.0.1",
    log_format: Annotated[LogFormat | None, typer.Option(help="Text on a terminal, otherwise JSON.")] = None,
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="Also log conflicts and retries.")] = False,
    identity: Annotated[
        str | None,
        typer.Option(help="This replica's name in the lease. A restart on the same machine leads again at once."),
    ] = None,
    lease_name: Annotated[str | None, typer.Option(help="By default it follows from the namespaces.")] = None,
    lease_namespace: Annotated[
        str | None, typer.Option(help="By default the pod's own, or else the first one given, or else default.")
    ] = None,
) -> Options:
    """Run the operator, on all namespaces unless given -n or --namespace-selector.

    \b
    Examples:
      tidewheel operator
      tidewheel operator -n sales -n finance --port 8080
      tidewheel operator --namespace-selector team=data
    """
    try:
        TypeAdapter(DurationOrNever).validate_python(expire_after)
    except ValidationError:
        raise typer.BadParameter("write a duration such as 60d or 12h, or Never", param_hint="--expire-after") from None
    check_namespace_selector(namespace_selector)
    try:
        namespaces = checked_namespaces(namespaces or [], namespace_selector)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--namespace") from None
    return Options(
        kubeconfig=kubeconfig,
        context=context,
        namespaces=namespaces,
        namespace_selector=namespace_selector,
        connections_in=connections_in or [],
        qps=qps,
        burst=burst,
        expire_after=None if expire_after == "Never" else parse_duration(expire_after),
        identity=identity or f"{socket.gethostname()}-{secrets.token_hex(4)}",
        is_named=bool(identity),
        lease_name=lease_name,
        lease_namespace=lease_namespace,
        host=host,
        port=port,
        json_logs=log_format is LogFormat.JSON or (log_format is None and not sys.stderr.isatty()),
        verbose=verbose,
    )


@wraps(_options)  # typer takes the flags and the help from the wrapped function
def command(**flags: Any) -> None:
    options = _options(**flags)
    from tidewheel.controller import handlers  # kopf is too slow to import for --help

    handlers.run(options)


def parse_options(arguments: list[str], program_name: str) -> Options:
    """Reads the flags without running the operator. Like the command, it exits on wrong usage or --help."""
    parsed: list[Options] = []
    app = typer.Typer(add_completion=False, rich_markup_mode=None)

    @app.command()
    @wraps(_options)
    def collect(**flags: Any) -> None:
        parsed.append(_options(**flags))

    try:
        typer.main.get_command(app).main(arguments, program_name)
    except SystemExit:  # typer exits after a command that succeeds, too
        if not parsed:
            raise
    return parsed[0]


def checked_namespaces(names: list[str], selector: str | None) -> list[str]:
    """kopf would take a name such as `team-*` for a pattern, and then never watch it."""
    if names and selector is not None:
        raise ValueError("give -n or --namespace-selector, not both")
    for name in names:
        if not _NAMESPACE.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a namespace; give -n once for each")
    return sorted(set(names))
