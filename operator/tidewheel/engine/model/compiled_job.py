"""A Job's spec, compiled and checked as far as it can be without other objects."""

from collections.abc import Collection
from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.job import JobSpec, Rule
from tidewheel.api.reasons import Reason
from tidewheel.api.trigger import AwaitedObject
from tidewheel.engine.model.definition import PINNED_FIELDS, Definition, compile_expression, compile_parameters, define
from tidewheel.periods.expressions import Condition, LogURLTemplate, Template
from tidewheel.ports.requests import encode


@dataclass(slots=True, frozen=True, eq=False)
class CompiledJob:
    spec: JobSpec
    definition: Definition
    rules: tuple[tuple[Rule, Condition], ...]
    parameters: dict[str, Template]  # the Job's own, for rules to read
    awaited: tuple[tuple[AwaitedObject, Template], ...]
    reads_upstreams: frozenset[str]  # the dependencies that an expression reads
    log_url: Template | None


def pinned_part(spec: JobSpec) -> Json:
    return spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=set(PINNED_FIELDS))


def work_digest(spec: JobSpec) -> str:
    """Of the pinned part without its task groups, which decide only when a node starts."""
    without: Json = {"task_group": True, "nodes": {"__all__": {"task_group"}}}
    work = spec.model_dump(mode="json", exclude_defaults=True, include=set(PINNED_FIELDS), exclude=without)
    return labels.digest(encode(work), labels.LONG_DIGEST)


def compile_job(spec: JobSpec) -> CompiledJob:
    parameters = compile_parameters(spec.parameters, "parameters")
    definition = define(spec)
    upstreams = {dependency.job for dependency in spec.dependencies}
    read: set[str] = set()

    def check(expression: Condition | Template, field: str, names: Collection[str], earlier: Collection[str]) -> None:
        known = {"upstream": upstreams, "parameters": names, "nodes": earlier}
        for root, key in expression.references:
            if root == "event" and spec.trigger is None:
                raise Invalid(Reason.INVALID_EXPRESSION, f"{field}: event is known only to a Job with a trigger")
            if key is not None and root in known and key not in known[root]:
                raise Invalid(Reason.INVALID_EXPRESSION, f"{field}: {root}[{key!r}] {_FIXES[root]}")
            if root == "upstream":
                read.update(upstreams if key is None else {key})

    rules = []
    for rule in spec.rules:
        field = f"rules[{rule.name}].when"
        condition = compile_expression(Condition, rule.when, field)
        if rule.enabled:
            check(condition, field, parameters, ())
            rules.append((rule, condition))
    awaited = []
    for index, entry in enumerate(spec.wait_for_objects):
        field = f"waitForObjects[{index}].object"
        awaited.append((entry, compile_expression(Template, entry.object, field)))
        check(awaited[-1][1], field, parameters, ())
    ancestors: dict[str, set[str]] = {}
    for step in definition.steps.values():
        earlier = ancestors[step.name] = {*step.after}.union(*(ancestors[name] for name in step.after))
        where = f"nodes[{step.name}]." if spec.nodes else ""
        for name, template in step.parameters.items():
            check(template, f"{where}parameters.{name}", step.parameters, earlier)
        if step.when:
            check(step.when, f"{where}when", step.parameters, earlier)
    log_url = compile_expression(LogURLTemplate, spec.log_url, "logURL") if spec.log_url else None
    return CompiledJob(spec, definition, tuple(rules), parameters, tuple(awaited), frozenset(read), log_url)


_FIXES = {
    "upstream": "is not among the Job's dependencies; add it there",
    "parameters": "is not declared; add it to parameters",
    "nodes": "is not an earlier node; only a node can read it, and must list it in after",
}
