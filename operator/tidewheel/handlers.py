"""For `kopf run -m tidewheel.handlers`: importing this module registers the operator with kopf.

The namespaces are kopf's -n or -A. The other flags of `tidewheel operator` go in the variable TIDEWHEEL_OPTIONS.
"""

import os
import shlex
from dataclasses import replace

import click
import kopf

from tidewheel.cli.operator import checked_namespaces, parse_options
from tidewheel.controller.handlers import Handlers
from tidewheel.controller.options import Options

_VARIABLE = "TIDEWHEEL_OPTIONS"


def _kopf_namespaces() -> list[str]:
    """kopf does not tell handlers its namespaces, so they are read from its command line, which click has parsed."""
    context = click.get_current_context(silent=True)
    if context is None:
        raise ImportError(f"{__name__} is only for: kopf run -m {__name__}")
    [name] = (option.name for option in context.command.params if "--namespace" in option.opts)
    older_spelling = os.environ.get("KOPF_RUN_NAMESPACE")  # kopf adds this one after parsing
    return [*context.params[str(name)], *([older_spelling] if older_spelling else [])]


def _options() -> Options:
    namespaces = _kopf_namespaces()
    try:
        options = parse_options(shlex.split(os.environ.get(_VARIABLE, "")), _VARIABLE)
    except ValueError as error:
        raise click.UsageError(f"cannot read {_VARIABLE}: {error}") from None
    if options.namespaces:
        raise click.UsageError(f"give -n to kopf run, not in {_VARIABLE}")
    try:
        return replace(options, namespaces=checked_namespaces(namespaces, options.namespace_selector))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--namespace") from None


def _register() -> None:
    options = _options()
    # `kopf run` names itself by this variable, or else by the user's name, and the image's user has none.
    os.environ.setdefault("POD_ID", options.identity)
    Handlers(options).register(kopf.get_default_registry())


_register()
