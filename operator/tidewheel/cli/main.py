"""The `tidewheel` command. A verb's module is imported only when that verb is used, so that help is instant."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

# The module tidewheel.cli.VERB, with underscores for dashes, has a function `command` or, for a group, a typer `app`.
VERBS = {
    "validate": "Check manifests without a cluster.",
    "plan": "List a Job's periods and what each waits for.",
    "graph": "Show the dependencies between Jobs.",
    "simulate": "Play manifests through the scheduler on a virtual clock.",
    "status": "Show what is stuck, late, failed, blocked or awaiting confirmation.",
    "why": "Follow an instance's blockers to their root.",
    "history": "List a Job's last runs, and who steered them.",
    "run": "Start a Job once.",
    "confirm": "Let waiting runs start.",
    "rerun": "Run finished instances or pruned periods again.",
    "cancel": "Stop instances.",
    "force-success": "Mark instances as succeeded.",
    "suspend": "Stop new periods of Jobs.",
    "resume": "Let suspended Jobs go on.",
    "logs": "Print the logs of an instance's pods.",
    "backfill": "Run past periods.",
    "console": "Serve the web console on loopback.",
    "configure": "Change many Jobs at once, live or in files.",
    "infer-dependencies": "Propose dependencies from the tables in Jobs' SQL.",
    "convert": "Turn CronJob manifests into Jobs.",
    "calendar": "Make a SchedulingCalendar from a holiday list.",
    "release": "Take Tidewheel's finalizers off, after an uninstall.",
    "check": "Check that Jobs can run in a namespace.",
    "crds": "Print the CustomResourceDefinitions.",
    "operator": "Run the operator.",
}

EXAMPLES = """\b
Examples:
  tidewheel validate -f jobs/
  tidewheel plan daily-sales -f jobs/ --from 2027-01-05 --to 2027-01-12
  tidewheel crds | kubectl apply --server-side -f -

Exit status: 0, 1 for invalid input or a failed run, 2 for wrong usage."""


def _load(verb: str) -> Any:
    module = import_module(f"tidewheel.cli.{verb.replace('-', '_')}")
    parent = typer.Typer(add_completion=False, rich_markup_mode=None)
    if hasattr(module, "command"):
        parent.command(verb)(module.command)
    else:
        parent.add_typer(module.app, name=verb)
    return typer.main.get_group(parent).commands[verb]


class _Verbs(TyperGroup):
    """Lists and completes verbs from the table alone."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {verb: TyperCommand(verb, short_help=summary) for verb, summary in VERBS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in VERBS:
            self.commands[args[0]] = _load(args[0])
        return super().resolve_command(ctx, args)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tidewheel {version('tidewheel')}")
        raise typer.Exit


app = typer.Typer(
    cls=_Verbs,
    epilog=EXAMPLES,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@app.callback()
def _tidewheel(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Schedule batch jobs on Kubernetes by business period."""


def main() -> None:
    # At the default threshold, garbage collection takes longer than reading 10,000 Jobs.
    gc.set_threshold(200_000, 50)
    try:
        try:
            app(prog_name="tidewheel")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again on its way out, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        from tidewheel.api.base import Invalid  # pydantic is too slow to import for --help
        from tidewheel.cli.output import print_stderr

        if not isinstance(error, Invalid):
            raise
        print_stderr(f"error: {error.message}")
        sys.exit(1)
