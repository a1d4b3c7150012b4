"""`tidewheel infer-dependencies`."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from tidewheel.api.base import Json
from tidewheel.cli import options
from tidewheel.cli.apply_edits import Yes, confirm_and_apply
from tidewheel.cli.inputs import JobNames, jobs_from, pluralize
from tidewheel.cli.output import print_data, print_stderr, print_table


def command(
    names: JobNames = None,
    paths: options.Files = None,
    selector: options.Selector = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="The SQL dialect, such as spark, hive, postgres or bigquery.")
    ] = None,
    folders: Annotated[
        list[Path] | None,
        typer.Option(
            "--sql", exists=True, file_okay=False, help="A folder with the SQL files that Jobs name. Repeatable."
        ),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add the proposals without obstacles, after a diff.")] = False,
    yes: Yes = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Propose a dependency wherever one Job reads a table that another writes.

    SQL is taken from commands, arguments, parameters and environment values, and from the files that those name,
    in the Job's ConfigMaps or under --sql. Each Job and statement that cannot be read is named. An upstream
    that is not being scheduled is flagged.

    \b
    Examples:
      tidewheel infer-dependencies -f jobs/ --dialect spark
      tidewheel infer-dependencies daily-sales -n sales -o json
      tidewheel infer-dependencies -f jobs/ --sql queries/ --add
    """
    if add and output:
        raise typer.BadParameter("--add prints a diff", param_hint="-o")
    if yes and not add:
        raise typer.BadParameter("it needs --add", param_hint="--yes")
    from tidewheel.authoring.dependency_inference import Inference
    from tidewheel.authoring.job_source import Edit
    from tidewheel.authoring.sql_sources import CONFIG_MAPS, SqlSources, config_maps_of
    from tidewheel.ports.requests import Key, key_of

    with jobs_from(paths, namespace, all_namespaces, kubeconfig, context) as source:
        chosen = source.select(names, selector)
        wanted = {(key_of(body)[0], name) for body in source.bodies for name in config_maps_of(body["spec"])}
        files = sorted({file for folder in folders or () for file in folder.resolve().rglob("*") if file.is_file()})
        inference = Inference(
            source.state, source.bodies, SqlSources(source.find_existing(CONFIG_MAPS, wanted), files), dialect
        )
        proposals = inference.proposals(chosen, time.time())
        for note in inference.notes:
            print_stderr(f"note: {note}")
        if output:
            print_data([proposal.as_json() for proposal in proposals], output)
        elif not proposals:
            found = f"read all the SQL of {inference.fully_read:,} of {pluralize(len(source.bodies), 'Job')}"
            print_stderr(f"no dependency to propose; {found}")
        else:
            rows = [
                (*p.job.key, p.upstream.name_seen_from(p.job), ", ".join(p.tables), "; ".join(p.obstacles) or "-")
                for p in proposals
            ]
            print_table(["Namespace", "Job", "Should depend on", "Tables", "Obstacles"], rows)
        if add and proposals:
            added: defaultdict[Key, list[Json]] = defaultdict(list)
            for proposal in proposals:
                added[proposal.job.key] += [] if proposal.obstacles else [proposal.dependency]
            edits = [
                Edit(body, {**body["spec"], "dependencies": [*body["spec"].get("dependencies", ()), *new]})
                for body in chosen
                if (new := added[key_of(body)])
            ]
            confirm_and_apply(source, edits, yes=yes)
