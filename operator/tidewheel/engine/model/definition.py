"""What a run executes: a Job's nodes with their settings resolved, as pinned in a ControllerRevision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.job import FailurePolicy, JobSpec, Mode, Node, Retry, Work
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_duration
from tidewheel.periods.clock import zone
from tidewheel.periods.expressions import Condition, ExpressionError, Template

Compiled = TypeVar("Compiled", Condition, Template)

PINNED_FIELDS = frozenset({*Work.model_fields, "nodes", "time_zone", "run_timeout"})
DEFAULT_START_TIMEOUT = 900
_ONLY_NODE = Node.model_validate({"name": "main"})
_NO_RETRY = Retry.model_validate({"limit": 0})
_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,127}")


@dataclass(slots=True, frozen=True, eq=False)
class Step:
    """A node, ready to run."""

    name: str
    position: int
    after: tuple[str, ...]
    when: Condition | None
    mode: Mode
    template: Json
    parameters: dict[str, Template]  # each after those that it reads
    timeout: int | None
    start_timeout: int
    retry: Retry
    on_failure: FailurePolicy
    task_group: str | None

    def expressions(self) -> Iterator[Condition | Template]:
        yield from self.parameters.values()
        if self.when:
            yield self.when


@dataclass(slots=True, frozen=True, eq=False)
class Definition:
    steps: dict[str, Step]  # each after those that it follows
    zone: ZoneInfo
    run_timeout: int | None

    @property
    def parameter_names(self) -> set[str]:
        return {name for step in self.steps.values() for name in step.parameters}


def define(spec: JobSpec) -> Definition:
    nodes: dict[str, Node] = {}
    for node in spec.nodes or (_ONLY_NODE,):
        if node.name in nodes:
            raise Invalid(Reason.INVALID_NODES, f"nodes: two nodes are named {node.name}; give each its own name")
        nodes[node.name] = node
    for node in nodes.values():
        for name in node.after:
            if name not in nodes:
                raise Invalid(Reason.INVALID_NODES, f"nodes[{node.name}].after: there is no node named {name}")
    order = _in_order({name: node.after for name, node in nodes.items()}, "nodes", Reason.INVALID_NODES)
    steps = {name: _step(spec, nodes[name], position) for position, name in enumerate(order)}
    return Definition(steps, zone(spec.time_zone), _limit(spec.run_timeout))


def compile_expression(kind: type[Compiled], source: str, field: str) -> Compiled:
    try:
        return kind(source)
    except ExpressionError as error:
        raise Invalid(Reason.INVALID_EXPRESSION, f"{field}: {error}") from None


def compile_parameters(sources: dict[str, str], field: str) -> dict[str, Template]:
    templates = {}
    for name, source in sources.items():
        if not _PARAMETER_NAME.fullmatch(name) or name.startswith("TIDEWHEEL_"):
            raise Invalid(
                Reason.INVALID_PARAMETER,
                f"{field}: {name!r} cannot name an environment variable; "
                "use letters, digits and _, and do not begin with a digit or TIDEWHEEL_",
            )
        templates[name] = compile_expression(Template, source, f"{field}.{name}")
    reads = {
        name: [key for root, key in sorted(template.references, key=str) if root == "parameters" and key in templates]
        for name, template in templates.items()
    }
    return {name: templates[name] for name in _in_order(reads, field, Reason.INVALID_PARAMETER)}


def _in_order(graph: dict[str, Any], field: str, reason: str) -> list[str]:
    if not any(graph.values()):
        return list(graph)
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise Invalid(reason, f"{field}: {' -> '.join(error.args[1])} is a cycle; remove one link") from None


def _step(job: JobSpec, node: Node, position: int) -> Step:
    where = f"nodes[{node.name}]." if job.nodes else ""
    start_timeout = node.start_timeout or job.start_timeout
    return Step(
        name=node.name,
        position=position,
        after=tuple(node.after),
        when=compile_expression(Condition, node.when, f"{where}when") if node.when else None,
        mode=node.mode,
        template=_template(job, node, where),
        parameters=compile_parameters({**job.parameters, **node.parameters}, f"{where}parameters"),
        timeout=_limit(node.timeout or job.timeout),
        start_timeout=parse_duration(start_timeout) if start_timeout else DEFAULT_START_TIMEOUT,
        retry=node.retry or job.retry or _NO_RETRY,
        on_failure=node.on_failure or job.on_failure or "Fail",
        task_group=node.task_group or job.task_group,
    )


def _limit(duration: str | None) -> int | None:
    return (parse_duration(duration) or None) if duration else None


def _template(job: JobSpec, node: Node, where: str) -> Json:
    template = node.template or job.template or {}
    pod = _part(template, "spec", dict, f"{where}template")
    metadata = _part(template, "metadata", dict, f"{where}template")
    for label in _part(metadata, "labels", dict, f"{where}template.metadata"):
        if label.startswith(f"{labels.GROUP}/"):
            raise Invalid(
                Reason.INVALID_TEMPLATE, f"{where}template.metadata.labels: {label} is reserved; use another label"
            )
    _part(metadata, "annotations", dict, f"{where}template.metadata")
    _part(metadata, "finalizers", list, f"{where}template.metadata")
    first, *others = _objects(pod, "containers", f"{where}template.spec") or [{}]
    for container in (first, *others, *_objects(pod, "initContainers", f"{where}template.spec")):
        _objects(container, "env", f"{where}template.spec.containers")
    for overlay in (job.container, node.container):
        first = _lay_over(first, overlay or {}, f"{where}container")
    if not first.get("image"):
        raise Invalid(Reason.INVALID_TEMPLATE, f"{where}container.image is missing; set it here or in template")
    return {**template, "spec": {**pod, "containers": [{"name": "main", **first}, *others], "restartPolicy": "Never"}}


def _lay_over(base: Json, overlay: Json, field: str) -> Json:
    merged = {**base, **overlay}
    for name in ("env", "volumeMounts"):
        if name in overlay:
            entries = _objects(overlay, name, field)
            replaced = [entry.get("name") for entry in entries]
            kept = [entry for entry in _objects(base, name, field) if entry.get("name") not in replaced]
            merged[name] = kept + entries
    return merged


def _part(parent: Json, name: str, kind: type, field: str) -> Any:
    """Templates are schemaless, so the parts that are read here may be of any type."""
    value = parent.get(name)
    if value is not None and not isinstance(value, kind):
        raise Invalid(Reason.INVALID_TEMPLATE, f"{field}.{name} must be {'a list' if kind is list else 'an object'}")
    return value or kind()


def _objects(parent: Json, name: str, field: str) -> list[Json]:
    entries: list[Json] = _part(parent, name, list, field)
    if not all(isinstance(entry, dict) for entry in entries):
        raise Invalid(Reason.INVALID_TEMPLATE, f"{field}.{name} must be a list of objects, each with a name")
    return entries
