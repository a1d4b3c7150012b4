"""The arguments that these verbs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.options import parse_pair


def _completing(plural: str) -> Callable[[typer.Context, str], list[str]]:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        from tidewheel.cli.oncall.session import names_for_completion

        kubeconfig = ctx.params.get("kubeconfig")
        flags = ClusterFlags(
            ctx.params.get("namespace"), ctx.params.get("context"), Path(kubeconfig) if kubeconfig else None
        )
        return [name for name in names_for_completion(flags, plural) if name.startswith(incomplete)]

    return complete


_instances, _jobs = _completing("jobinstances"), _completing("jobs")

Instance = Annotated[str, typer.Argument(metavar="INSTANCE", help="An instance's name.", autocompletion=_instances)]
Instances = Annotated[
    list[str] | None, typer.Argument(metavar="[INSTANCE]...", help="Names of instances.", autocompletion=_instances)
]
Job = Annotated[str, typer.Argument(metavar="JOB", help="A Job's name.", autocompletion=_jobs)]
Jobs = Annotated[list[str] | None, typer.Argument(metavar="[JOB]...", help="Names of Jobs.", autocompletion=_jobs)]
Phases = Annotated[
    list[str] | None,
    typer.Option("--phase", metavar="PHASE", help="With -l, take instances in this phase instead. Repeatable."),
]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the end of each run; exit 1 unless it ends as asked.")]
Timeout = Annotated[
    str | None, typer.Option("--timeout", metavar="DURATION", help="Stop waiting after this long, such as 30m; exit 1.")
]
Note = Annotated[
    str | None, typer.Option("--note", metavar="TEXT", help="Why, for the history. At most 256 characters.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and show what it would do, and change nothing.")]
Expect = Annotated[
    str | None,
    typer.Option(
        "--expect", metavar="TOKEN", help="Do only what the --dry-run that printed this showed, and only once."
    ),
]
Yes = Annotated[bool, typer.Option("-y", "--yes", help="Do not ask after showing what it will do.")]
Parameters = Annotated[
    list[str] | None,
    typer.Option("-p", "--parameter", metavar="NAME=VALUE", help="A value for a declared parameter. Repeatable."),
]
SkipNodes = Annotated[
    list[str] | None, typer.Option("--skip-node", metavar="NODE", help="Pass over this node. Repeatable.")
]
Priority = Annotated[int | None, typer.Option("--priority", metavar="N", help="In place of the Job's priority.")]
IgnoreDependencies = Annotated[bool, typer.Option("--ignore-dependencies", help="Do not wait for upstream Jobs.")]


def parameters_of(given: list[str] | None) -> dict[str, str]:
    return dict(parse_pair(text, "--parameter", "NAME=VALUE") for text in given or ())
