"""Chooses Jobs by name and label selector, the same way in files and in a cluster."""

import re
from collections.abc import Callable, Sequence

from tidewheel.api.base import Invalid, Json
from tidewheel.api.problems import suggestion
from tidewheel.api.reasons import Reason

_COMMA = re.compile(r",(?![^(]*\))")
_TERM = re.compile(
    r"!\s*(?P<absent>[-\w./]+)"
    r"|(?P<key>[-\w./]+)(\s*(?P<sign>==?|!=)\s*(?P<value>[-\w.]*)|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\))?",
    re.ASCII,
)


def select(jobs: Sequence[Json], names: Sequence[str], selector: str | None, namespace: str | None) -> list[Json]:
    """Raises Invalid for a name that no Job has, and when nothing is chosen."""
    jobs = [job for job in jobs if not namespace or job["metadata"]["namespace"] == namespace]
    where = f" in namespace {namespace}" if namespace else ""
    known, wanted = {job["metadata"]["name"] for job in jobs}, set(names)
    for name in names:
        if name not in known:
            raise Invalid(Reason.NOT_FOUND, f"there is no Job {name}{where}{suggestion(name, known)}")
    tests = [] if selector is None else [_test(term.strip()) for term in _COMMA.split(selector)]
    chosen = [
        job
        for job in jobs
        if (not names or job["metadata"]["name"] in wanted)
        and all(test(job["metadata"].get("labels", {})) for test in tests)
    ]
    if not chosen:
        raise Invalid(
            Reason.NOT_FOUND, f"no Job{where} matches {selector}" if selector else f"there are no Jobs{where}"
        )
    return chosen


def _test(term: str) -> Callable[[dict[str, str]], bool]:
    found = _TERM.fullmatch(term)
    if found is None:
        raise Invalid("InvalidSelector", f"-l: cannot read {term!r}; write team=sales, tier!=test or team in (a,b)")
    if found["absent"]:
        return lambda labels: found["absent"] not in labels
    if not (found["sign"] or found["word"]):
        return lambda labels: found["key"] in labels
    values = {value.strip() for value in (found["values"] or found["value"] or "").split(",")}
    negated = found["sign"] == "!=" or found["word"] == "notin"
    return lambda labels: (labels.get(found["key"]) in values) != negated
