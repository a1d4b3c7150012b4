"""Options that several verbs share, spelled as kubectl spells them. Each verb gives the default."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"


Files = Annotated[
    list[str] | None,
    typer.Option("-f", "--filename", metavar="PATH", help="A file, a folder, or - for standard input. Repeatable."),
]
Namespace = Annotated[str | None, typer.Option("-n", "--namespace", metavar="NAME", help="The namespace.")]
AllNamespaces = Annotated[bool, typer.Option("-A", "--all-namespaces", help="Every namespace.")]
Selector = Annotated[
    str | None, typer.Option("-l", "--selector", metavar="LABELS", help="A label selector, such as team=sales.")
]
Context = Annotated[str | None, typer.Option("--context", metavar="NAME", help="The kubeconfig context to use.")]
Kubeconfig = Annotated[
    Path | None, typer.Option("--kubeconfig", dir_okay=False, help="The kubeconfig file, in place of $KUBECONFIG.")
]
Output = Annotated[Format | None, typer.Option("-o", "--output", help="Print JSON or YAML.")]


def check_namespace_selector(selector: str | None) -> None:
    # Imported late, since pydantic is too slow to import for --help.
    from tidewheel.api.base import Invalid
    from tidewheel.api.selectors import matcher

    try:
        matcher(selector)
    except Invalid as error:
        raise typer.BadParameter(error.message, param_hint="--namespace-selector") from None


def parse_pair(text: str, option: str, form: str) -> tuple[str, str]:
    left, equals, right = text.partition("=")
    if not left or not equals:
        raise typer.BadParameter(f"write {form}, not {text!r}", param_hint=option)
    return left, right
