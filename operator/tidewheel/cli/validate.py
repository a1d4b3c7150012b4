"""`tidewheel validate`."""

import time
from dataclasses import asdict
from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.inputs import pluralize, required_paths
from tidewheel.cli.output import print_data, print_stderr


def command(
    paths: options.Files = None,
    namespace: options.Namespace = None,
    allow_missing: Annotated[
        bool,
        typer.Option("--allow-missing", help="Accept references to Jobs, calendars and task groups kept elsewhere."),
    ] = False,
    output: options.Output = None,
) -> None:
    """Check manifests without a cluster.

    Finds what kubectl apply would refuse and what would leave a Job not ready: fields, zones, cron, expressions,
    references, cycles, and typos in pod templates. Objects of other API groups are passed over. -n is the namespace
    of the objects that name none.

    \b
    Examples:
      tidewheel validate -f jobs/
      tidewheel validate -f jobs/sales -f jobs/shared
      tidewheel validate -f jobs/sales/daily.yaml --allow-missing
      kustomize build overlays/prod | tidewheel validate -f - -o json
    """
    from tidewheel.authoring.files import Files
    from tidewheel.authoring.validation import validate

    files = Files.read(required_paths(paths), namespace)
    report = validate(files, time.time(), allow_missing=allow_missing)
    for each in report.remarks:
        print_stderr(f"note: {each}")
    objects, others = len(files.found.objects), len(files.found.others)
    if output:
        print_data({"valid": not report.problems, "objects": objects, **asdict(report)}, output)
    elif report.problems:
        for problem in report.problems:
            print_stderr(f"error: {problem}")
        print_stderr(pluralize(len(report.problems), "problem"))
    else:
        passed_over = f" ({pluralize(others, 'object')} of other API groups passed over)" if others else ""
        print(f"{pluralize(objects, 'object')} valid{passed_over}")
    raise typer.Exit(1 if report.problems else 0)
