"""The values that a run's parameters will have, as far as they are known before it starts."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from tidewheel.api.status import UpstreamUse
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.scope import reads, scope_with
from tidewheel.periods.expressions import ExpressionError, Template


class ParameterValues(NamedTuple):
    """By name, or by `node/name` where the nodes that have a parameter differ in it."""

    known: dict[str, str]
    expressions: dict[str, str]  # the others, as the Job has them


def parameter_values(run: Candidate, upstreams: list[UpstreamUse] | None) -> ParameterValues:
    """`upstreams` is None while it is still open which upstream runs it will read."""
    scope = scope_with(run, run.compiled.definition, upstreams or [], {})
    by_name: defaultdict[str, dict[str, tuple[bool, str]]] = defaultdict(dict)
    for step in run.compiled.definition.steps.values():
        values: dict[str, str] = {}
        unknown: set[str] = set()
        scope.names["parameters"] = values
        for name, template in step.parameters.items():
            if name in run.spec.parameters:
                values[name] = run.spec.parameters[name]
            elif _can_render(template, unknown, has_upstreams=upstreams is not None):
                with suppress(ExpressionError):  # it is reported when the run reaches the node
                    values[name] = template.render(scope)
            if name not in values:
                unknown.add(name)
            by_name[name][step.name] = name in values, values.get(name, template.source)
    found = ParameterValues({}, {})
    for name, by_node in sorted(by_name.items()):
        is_shared = len(set(by_node.values())) == 1
        for node, (is_known, text) in by_node.items():
            (found.known if is_known else found.expressions)[name if is_shared else f"{node}/{name}"] = text
    return found


def _can_render(template: Template, unknown: set[str], *, has_upstreams: bool) -> bool:
    """Asked beforehand, since `default()` would give a value in place of what is yet to come."""
    if reads(template, "nodes") or (reads(template, "upstream") and not has_upstreams):
        return False
    read = {key for root, key in template.references if root == "parameters"}
    return not (unknown and (None in read or read & unknown))
