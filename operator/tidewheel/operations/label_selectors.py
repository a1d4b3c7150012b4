"""Choosing instances by label. An instance inherits its Job's labels, and its own override them."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.object_fields import job_key, key_of, phase_of
from tidewheel.ports.requests import JOBS

Labels = Mapping[str, str]

_KEY, _VALUE = r"[A-Za-z0-9][-\w./]*", r"[-\w.]*"
_TERM = re.compile(
    rf"!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})(?:\s*(?P<sign>==|!=|=)\s*(?P<value>{_VALUE})"
    rf"|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\))?",
    re.ASCII,
)
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^(]*\))")


def matcher(selector: str | None) -> Callable[[Labels], bool]:
    terms = [] if selector is None else [_term(text.strip()) for text in _COMMA_BETWEEN_TERMS.split(selector)]
    return lambda found: all(term(found) for term in terms)


def _term(text: str) -> Callable[[Labels], bool]:
    if not (term := _TERM.fullmatch(text)):
        forms = "key=value, key!=value, 'key in (a,b)', 'key notin (a,b)', key or !key"
        raise Invalid("InvalidSelector", f"selector: cannot read {text!r}; write {forms}")
    if term["absent"]:
        return lambda found: term["absent"] not in found
    if not (operator := term["sign"] or term["word"]):
        return lambda found: term["key"] in found
    values = {term["value"]} if term["sign"] else {value.strip() for value in term["values"].split(",")}
    return lambda found: (found.get(term["key"]) in values) != (operator in ("!=", "notin"))


def job_labels(job: Json) -> Labels:
    return {**job["metadata"].get("labels", {}), labels.JOB: job["metadata"]["name"]}


def instance_labels(instance: Json, job: Json | None) -> Labels:
    inherited = job_labels(job) if job else {}
    return {**inherited, **instance["metadata"].get("labels", {}), labels.JOB: instance["spec"]["job"]}


async def select_instances(cluster: Cluster, namespace: str, selector: str, phases: Collection[str]) -> list[Json]:
    matches = matcher(selector)
    jobs, instances = await asyncio.gather(
        cluster.list_objects(JOBS, namespace, only_metadata=True), cluster.instances_in(namespace, phases)
    )
    by_key = {key_of(job): job for job in jobs}
    return [
        instance
        for instance in instances
        if phase_of(instance) in phases and matches(instance_labels(instance, by_key.get(job_key(instance))))
    ]


async def select_jobs(cluster: Cluster, namespace: str, selector: str) -> list[Json]:
    matches = matcher(selector)
    return [job for job in await cluster.list_objects(JOBS, namespace, only_metadata=True) if matches(job_labels(job))]
