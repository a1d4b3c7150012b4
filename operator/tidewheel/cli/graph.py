"""`tidewheel graph`."""

from enum import StrEnum
from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.inputs import JobNames, jobs_from
from tidewheel.cli.output import print_data, printable


class Drawing(StrEnum):
    TREE = "tree"
    MERMAID = "mermaid"
    DOT = "dot"
    JSON = "json"
    YAML = "yaml"


def command(
    names: JobNames = None,
    paths: options.Files = None,
    selector: options.Selector = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[Drawing, typer.Option("-o", "--output", help="What to print.")] = Drawing.TREE,
) -> None:
    """Show the dependencies between Jobs, in files or in the cluster.

    Given names or a selector, it shows those Jobs with all that they depend on and all that depends on them.

    \b
    Examples:
      tidewheel graph -f jobs/
      tidewheel graph daily-sales -n sales -o mermaid
      tidewheel graph -A -o dot | dot -Tsvg > jobs.svg
    """
    from tidewheel.authoring.graph import Graph
    from tidewheel.ports.requests import key_of

    with jobs_from(paths, namespace, all_namespaces, kubeconfig, context) as source:
        chosen = [source.state.jobs[key_of(body)] for body in source.select(names, selector)]
        graph = Graph(chosen, lambda space: bool(paths) or source.namespace in ("", space))
        if output in (Drawing.JSON, Drawing.YAML):
            print_data(graph.as_json(), options.Format(output))
        else:
            draw = {Drawing.TREE: graph.tree, Drawing.MERMAID: graph.mermaid, Drawing.DOT: graph.dot}[output]
            print("\n".join(map(printable, draw())))
