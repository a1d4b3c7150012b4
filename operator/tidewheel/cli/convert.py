"""`tidewheel convert`."""

import time
from typing import Annotated

import typer

from tidewheel.api import manifests
from tidewheel.api.base import Invalid
from tidewheel.api.problems import Problem
from tidewheel.api.reasons import Reason
from tidewheel.cli import options
from tidewheel.cli.inputs import pluralize, reporting_errors, required_paths
from tidewheel.cli.output import print_manifests, print_stderr


def command(
    paths: options.Files = None,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="For CronJobs that name none: the controller manager's. Default: UTC."),
    ] = None,
    namespace: options.Namespace = None,
    output: options.Output = None,
) -> None:
    """Print a Job for each CronJob, with the same times and behaviour.

    Whatever cannot be carried over is named on standard error. Suspend or delete a CronJob when you apply its Job,
    or the work runs twice. -n is the namespace of the CronJobs that name none.

    \b
    Examples:
      tidewheel convert -f cronjobs/ > jobs.yaml
      kubectl get cronjobs -o yaml | tidewheel convert -f - --time-zone Europe/Berlin
    """
    from tidewheel.authoring.cronjobs import Conversion, is_cronjob

    found = manifests.read(required_paths(paths))
    cronjobs = [(source, body) for source, body in found.others if is_cronjob(body)]
    jobs, problems = [], found.problems
    for source, body in cronjobs:
        metadata = body.get("metadata")
        subject = f"CronJob {metadata.get('name', '') if isinstance(metadata, dict) else ''}".strip()
        conversion = Conversion(time_zone, namespace, time.time())
        try:
            jobs.append(conversion.job(body))
        except Invalid as error:
            problems.append(Problem(source, subject, error.message))
            continue
        for note in conversion.notes:
            print_stderr(f"note: {subject}: {note}")
    others = [each.body for each in found.objects] + [body for _, body in found.others if not is_cronjob(body)]
    if others:
        kinds = sorted({f"{body['apiVersion']} {body['kind']}" for body in others})
        print_stderr(f"note: {pluralize(len(others), 'object')} of other kinds left out: {', '.join(kinds)}")
    if not cronjobs and not problems:
        raise Invalid(Reason.NOT_FOUND, "the files hold no batch/v1 CronJob")
    with reporting_errors(problems):
        if jobs:
            print_manifests(jobs, output)
