"""What `configure` does to one Job's spec."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field

from tidewheel.api.base import Json

# A node's own value would hide the Job's, so these are changed on the nodes that have one too.
NODE_FIELDS = ("timeout", "startTimeout", "onFailure", "taskGroup", "retry")
JOB_FIELDS = ("owner", "description", "concurrency", "priority", "deadline", "runTimeout", "expireAfter")


@dataclass(frozen=True)
class JobSettings:
    fields: Json = field(default_factory=dict)
    retry: Json = field(default_factory=dict)
    unset: list[str] = field(default_factory=list)
    service_account: str | None = None
    on_upstream_failure: str | None = None
    group_swaps: dict[str, str] = field(default_factory=dict)
    value_swaps: dict[str, str] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)  # the only ones whose values are swapped

    def applied_to(self, original: Json) -> Json:
        spec = deepcopy(original)
        spec.update(self.fields)
        if "limit" in self.retry:  # without it, an interval must not turn retries on
            spec.setdefault("retry", {})
        if self.service_account:
            spec.setdefault("template", {})
        if self.on_upstream_failure:
            for dependency in spec.get("dependencies", ()):
                if dependency.get("onFailure", "Wait") != self.on_upstream_failure:
                    dependency["onFailure"] = self.on_upstream_failure
        for work in (spec, *spec.get("nodes", ())):
            self._change(work)
        return spec

    def _change(self, work: Json) -> None:
        work.update({name: value for name, value in self.fields.items() if name in NODE_FIELDS and name in work})
        for name in self.unset:
            work.pop(name, None)
        if "retry" in work:
            work["retry"].update(self.retry)
        if self.service_account and "template" in work:
            work["template"].setdefault("spec", {})["serviceAccountName"] = self.service_account
        if work.get("taskGroup") in self.group_swaps:
            work["taskGroup"] = self.group_swaps[work["taskGroup"]]
        for name in work.get("parameters", ()):
            self._swap(name, work["parameters"], name)
        for container in containers(work):
            for variable in objects(container, "env"):
                self._swap(variable.get("name"), variable, "value")

    def _swap(self, name: object, holder: Json, key: str) -> None:
        value = holder.get(key)
        if isinstance(value, str) and value in self.value_swaps and (not self.variables or name in self.variables):
            holder[key] = self.value_swaps[value]


def containers(work: Json) -> Iterator[Json]:
    pod = work.get("template", {}).get("spec")
    yield from (*objects(pod, "initContainers"), *objects(pod, "containers"))
    if "container" in work:
        yield work["container"]


def objects(parent: object, name: str) -> list[Json]:
    """Templates are schemaless, so a part of one may be anything."""
    entries = parent.get(name) if isinstance(parent, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
