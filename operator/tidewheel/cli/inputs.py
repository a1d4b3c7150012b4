"""Reads the input of the verbs that work on manifests, and reports the errors in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.api.problems import Problem
from tidewheel.api.reasons import Reason
from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.options import parse_pair
from tidewheel.cli.output import print_stderr

if TYPE_CHECKING:
    from tidewheel.authoring.files import Files
    from tidewheel.authoring.job_source import JobSource

JobNames = Annotated[list[str] | None, typer.Argument(metavar="[JOB]...", help="Names of Jobs.", show_default=False)]


def required_paths(paths: list[str] | None) -> list[str]:
    if not paths:
        raise typer.BadParameter("give a file, a folder, or - for standard input", param_hint="-f")
    return paths


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def reporting_errors(problems: Sequence[Problem | str]) -> Iterator[None]:
    """Prints the errors, lets the work go on with the valid input, and then exits with 1 if there were any."""
    for problem in problems:
        print_stderr(f"error: {problem}")
    yield
    if problems:
        raise typer.Exit(1)


@contextmanager
def read_files(paths: list[str], namespace: str | None) -> Iterator["Files"]:
    from tidewheel.authoring.files import Files

    files = Files.read(paths, namespace)
    with reporting_errors(files.found.problems):
        yield files


@contextmanager
def jobs_from(
    paths: list[str] | None, namespace: str | None, all_namespaces: bool, kubeconfig: Path | None, context: str | None
) -> Iterator["JobSource"]:
    """The files if there are any, else the cluster."""
    if paths:
        from tidewheel.authoring.file_jobs import FileJobs

        with read_files(paths, namespace) as files:
            yield FileJobs(files, None if all_namespaces else namespace)
    else:
        from tidewheel.cli.cluster_jobs import ClusterJobs

        yield ClusterJobs(ClusterFlags(namespace, context, kubeconfig, all_namespaces))


def assumed_outputs(texts: list[str], jobs: set[str], whose: str) -> dict[str, Json]:
    """Reads --suppose. A value is JSON if it can be, and text otherwise."""
    outputs: dict[str, Json] = {}
    for text in texts:
        target, value = parse_pair(text, "--suppose", "JOB.KEY=VALUE")
        name = max((name for name in jobs if target.startswith(f"{name}.")), key=len, default=None)  # it may hold dots
        if name is None:
            raise Invalid(Reason.NOT_FOUND, f"--suppose: {target} is not JOB.KEY of {whose}")
        try:
            parsed = orjson.loads(value)
        except orjson.JSONDecodeError:
            parsed = value
        outputs.setdefault(name, {})[target.removeprefix(f"{name}.")] = parsed
    return outputs
