"""The dependencies between Jobs, as a tree, Mermaid, DOT or data. Arrows point the way that data flows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tidewheel.api.base import Json
from tidewheel.api.dependency import Dependency
from tidewheel.engine import Job, may_depend, reachable

_MAX_INDENT = 40  # levels; a long chain would otherwise be mostly spaces


class Edge(NamedTuple):
    upstream: Job
    dependant: Job
    dependency: Dependency

    @property
    def label(self) -> str:
        """The rule, and whatever else is not the default."""
        rest = self.dependency.as_json()
        rule = rest.pop("rule", "Natural")
        if window := rest.pop("window", None):
            rule = f"{window['from']} until {window['until']}"
        words = [name if value is True else f"{name} {value}" for name, value in rest.items() if name not in _IDENTITY]
        if self.upstream.exists and not may_depend(self.dependant, self.upstream):
            words.append("not shared")
        return ", ".join([rule, *words])


_IDENTITY = ("job", "namespace")


class Graph:
    """The chosen Jobs, with all that they depend on and all that depends on them."""

    def __init__(self, chosen: list[Job], was_read: Callable[[str], bool]) -> None:
        related = reachable(chosen, lambda job: job.upstreams) | reachable(chosen, lambda job: job.dependants)
        self.jobs = sorted(related, key=lambda job: job.key)
        self.edges = [
            Edge(upstream, job, dependency)
            for job in self.jobs
            for dependency, upstream in zip(job.spec.dependencies if job.spec else (), job.upstreams, strict=True)
            if upstream in related
        ]
        self._was_read = was_read
        self._one_namespace = len({job.key[0] for job in self.jobs}) == 1

    def name(self, job: Job) -> str:
        return job.name if self._one_namespace else "/".join(job.key)

    def about(self, job: Job) -> str:
        if not job.exists:
            return "not found" if self._was_read(job.key[0]) else "in another namespace"
        spec = job.spec
        unscheduled = "on messages" if spec and spec.trigger else "no schedule"
        schedule = spec.schedule.describe() if spec and spec.schedule else unscheduled
        flags = {"suspended": spec and spec.suspend, "invalid": job.spec_problem, "in a cycle": job.cycle}
        return " ".join(", ".join([schedule, *(word for word, holds in flags.items() if holds)]).split())

    def as_json(self) -> Json:
        def reference(job: Job) -> Json:
            return {"namespace": job.key[0], "name": job.name}

        return {
            "jobs": [{**reference(job), "about": self.about(job)} for job in self.jobs],
            "edges": [
                {"from": reference(edge.upstream), "to": reference(edge.dependant), "rule": edge.label}
                for edge in self.edges
            ],
        }

    def tree(self) -> Iterator[str]:
        """Each Job under its upstreams; its own dependants are listed only the first time."""
        below: defaultdict[Job, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            below[edge.upstream].append(edge)
        dependants = {edge.dependant for edge in self.edges}
        shown: set[Job] = set()
        for root in sorted(self.jobs, key=lambda job: (job in dependants, not job.cycle and job in dependants)):
            pending = [] if root in shown else [(root, "", "", "")]
            while pending:
                job, branch, indent, rule = pending.pop()
                again = job in shown and below[job]
                yield f"{branch}{self.name(job)} ({self.about(job)}){rule}{', see above' if again else ''}"
                edges = [] if job in shown else below[job]
                shown.add(job)
                for edge in reversed(edges):
                    fork, stem = ("└── ", "    ") if edge is edges[-1] else ("├── ", "│   ")
                    deeper = (indent + stem)[: 4 * _MAX_INDENT]
                    pending.append((edge.dependant, indent + fork, deeper, f" [{edge.label}]"))

    def mermaid(self) -> Iterator[str]:
        # Numbered, since Mermaid reads `end`, dots and double dashes in an identifier as syntax.
        identifiers = {job: f"job{index}" for index, job in enumerate(self.jobs)}
        yield "flowchart LR"
        for job, identifier in identifiers.items():
            yield f'  {identifier}["{self.name(job)}<br>{_mermaid_text(self.about(job))}"]'
        for edge in self.edges:
            yield f'  {identifiers[edge.upstream]} -->|"{edge.label}"| {identifiers[edge.dependant]}'

    def dot(self) -> Iterator[str]:
        yield from ("digraph tidewheel {", "  rankdir=LR;", "  node [shape=box];")
        for job in self.jobs:
            about = self.about(job).replace("\\", "\\\\").replace('"', '\\"')
            style = "" if job.exists else ", style=dashed"
            yield f'  "{self.name(job)}" [label="{self.name(job)}\\n{about}"{style}];'
        for edge in self.edges:
            yield f'  "{self.name(edge.upstream)}" -> "{self.name(edge.dependant)}" [label="{edge.label}"];'
        yield "}"


def _mermaid_text(text: str) -> str:
    return "".join(each if each.isalnum() or each in " ,:-./" else f"#{ord(each)};" for each in text)
