"""`tidewheel configure`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tidewheel.api.base import Json
from tidewheel.authoring.job_settings import JOB_FIELDS, NODE_FIELDS, JobSettings
from tidewheel.cli import options
from tidewheel.cli.apply_edits import Yes, confirm_and_apply
from tidewheel.cli.inputs import JobNames, jobs_from
from tidewheel.cli.options import parse_pair
from tidewheel.cli.output import print_stderr

if TYPE_CHECKING:
    from tidewheel.authoring.job_source import Edit, JobSource


class NodeFailure(StrEnum):
    FAIL = "Fail"
    SKIP_DEPENDENTS = "SkipDependents"
    IGNORE = "Ignore"
    PAUSE = "Pause"


class UpstreamFailure(StrEnum):
    WAIT = "Wait"
    CONTINUE = "Continue"
    CANCEL = "Cancel"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def command(
    names: JobNames = None,
    paths: options.Files = None,
    selector: options.Selector = None,
    every: Annotated[bool, typer.Option("--all", help="Every Job, in place of names or a selector.")] = False,
    timeout: Annotated[str | None, _option("DURATION", "The limit on an attempt.")] = None,
    start_timeout: Annotated[str | None, _option("DURATION", "How long a pod may fail to start.")] = None,
    run_timeout: Annotated[str | None, _option("DURATION", "The limit on a whole run.")] = None,
    retries: Annotated[int | None, _option("N", "Further attempts after a failure; 0 for none.")] = None,
    retry_interval: Annotated[str | None, _option("DURATION", "The pause before a retry.")] = None,
    retry_on_timeout: Annotated[bool | None, typer.Option(help="Whether a timeout is retried too.")] = None,
    on_failure: Annotated[NodeFailure | None, typer.Option(help="What a failed node does to its run.")] = None,
    on_upstream_failure: Annotated[UpstreamFailure | None, typer.Option(help="onFailure of each dependency.")] = None,
    service_account: Annotated[str | None, _option("NAME", "The identity that pods run as.")] = None,
    owner: Annotated[str | None, _option("TEXT", "Who answers for the Jobs.")] = None,
    description: Annotated[str | None, _option("TEXT", "What they are for.")] = None,
    concurrency: Annotated[int | None, _option("N", "How many instances of each run at once.")] = None,
    expire_after: Annotated[
        str | None, _option("DURATION", "Cancel a run that has waited this long; or Never.")
    ] = None,
    deadline: Annotated[str | None, _option("DURATION", "When an unfinished period turns Late.")] = None,
    task_group: Annotated[str | None, _option("NAME", "The TaskGroup of every node.")] = None,
    priority: Annotated[int | None, _option("N", "Higher goes first in a task group's queue.")] = None,
    unset: Annotated[list[str] | None, _option("FIELD", "Remove a field, such as timeout. Repeatable.")] = None,
    swap_task_group: Annotated[list[str] | None, _option("OLD=NEW", "Replace one task group. Repeatable.")] = None,
    swap_value: Annotated[
        list[str] | None, _option("OLD=NEW", "Replace a whole parameter or environment value. Repeatable.")
    ] = None,
    variable: Annotated[list[str] | None, _option("NAME", "Swap values only in this variable. Repeatable.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the diff.")] = False,
    yes: Yes = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
) -> None:
    """Change many Jobs at once, in files or in the cluster.

    It shows a diff and asks first. All else stays as it is, comments and layout too. A setting that a node has for
    itself is changed there as well.

    \b
    Examples:
      tidewheel configure -f jobs/ -l team=sales --retries 3 --retry-interval 5m
      tidewheel configure -n sales --all --swap-task-group warehouse=warehouse-large --yes
      tidewheel configure -f jobs/ --all --swap-value etl-small=etl-large --variable QUEUE --dry-run
    """
    if bool(names or selector) == every:
        raise typer.BadParameter("choose Jobs by name or with -l, or all of them with --all")
    fields = _given(
        timeout=timeout,
        startTimeout=start_timeout,
        runTimeout=run_timeout,
        onFailure=on_failure and on_failure.value,
        taskGroup=task_group,
        owner=owner,
        description=description,
        concurrency=concurrency,
        priority=priority,
        deadline=deadline,
        expireAfter=expire_after,
    )
    settings = JobSettings(
        fields=fields,
        retry=_given(limit=retries, interval=retry_interval, onTimeout=retry_on_timeout),
        unset=unset or [],
        service_account=service_account,
        on_upstream_failure=on_upstream_failure and on_upstream_failure.value,
        group_swaps=dict(parse_pair(text, "--swap-task-group", "OLD=NEW") for text in swap_task_group or ()),
        value_swaps=dict(parse_pair(text, "--swap-value", "OLD=NEW") for text in swap_value or ()),
        variables=variable or [],
    )
    _check_usage(settings)
    from tidewheel.authoring.job_source import Edit

    with jobs_from(paths, namespace, all_namespaces, kubeconfig, context) as source:
        specs = ((body, settings.applied_to(body["spec"])) for body in source.select(names, selector))
        edits = [Edit(body, spec) for body, spec in specs if spec != body["spec"]]
        _note_missing_groups(source, edits)
        confirm_and_apply(source, edits, yes=yes, dry_run=dry_run)


def _given(**values: object) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _check_usage(settings: JobSettings) -> None:
    if settings.variables and not settings.value_swaps:
        raise typer.BadParameter("it needs --swap-value", param_hint="--variable")
    if settings == JobSettings():
        raise typer.BadParameter("give a setting to change; see --help")
    if settings.group_swaps and "taskGroup" in settings.fields:
        raise typer.BadParameter("give either it or --swap-task-group", param_hint="--task-group")
    for name in settings.unset:
        if name not in (*NODE_FIELDS, *JOB_FIELDS):
            raise typer.BadParameter(f"choose from {', '.join((*NODE_FIELDS, *JOB_FIELDS))}", param_hint="--unset")
        if name in settings.fields or (name == "retry" and settings.retry):
            raise typer.BadParameter(f"{name} is also being set", param_hint="--unset")


def _note_missing_groups(source: "JobSource", edits: list["Edit"]) -> None:
    from tidewheel.ports.requests import TASK_GROUPS

    def groups(spec: Json) -> set[str]:
        return {work["taskGroup"] for work in (spec, *spec.get("nodes", ())) if "taskGroup" in work}

    new = {
        (each.body["metadata"]["namespace"], name)
        for each in edits
        for name in groups(each.spec) - groups(each.body["spec"])
    }
    for key in sorted(new - source.find_existing(TASK_GROUPS, new).keys()) if new else ():
        print_stderr(f"note: found no TaskGroup {'/'.join(key)}; while it is missing, the nodes that name it wait")
