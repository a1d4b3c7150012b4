"""Proposes a dependency wherever one Job reads a table that another writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tidewheel.api.base import Json
from tidewheel.api.dependency import Dependency
from tidewheel.authoring import sql
from tidewheel.authoring.sql import Table, Tables
from tidewheel.authoring.sql_sources import Script, SqlSources, Unread
from tidewheel.engine import Job, State, may_depend, upstream_components
from tidewheel.periods import windows
from tidewheel.ports.requests import key_of


@dataclass
class Proposal:
    job: Job
    upstream: Job
    tables: list[str]
    obstacles: list[str] = field(default_factory=list)  # with these the dependency would block the Job forever

    @property
    def dependency(self) -> Json:
        namespace, name = self.upstream.key
        return {"job": name} if namespace == self.job.key[0] else {"job": name, "namespace": namespace}

    def as_json(self) -> Json:
        return {
            "namespace": self.job.key[0],
            "job": self.job.name,
            "dependency": self.dependency,
            "tables": self.tables,
            "obstacles": self.obstacles,
        }


class Inference:
    """Every Job may be an upstream; only the chosen ones get proposals."""

    def __init__(self, state: State, bodies: Sequence[Json], sql_sources: SqlSources, dialect: str | None) -> None:
        sql.check_dialect(dialect)
        self._state = state
        self._tables: dict[Job, Tables] = {}
        self._writers: defaultdict[str, list[tuple[Table, Job]]] = defaultdict(list)  # by the name's last part
        self.notes: list[str] = []
        self.fully_read = 0
        without_sql = []
        is_spread = len({key_of(body)[0] for body in bodies}) > 1
        for body in bodies:
            job = state.jobs[key_of(body)]
            name = "/".join(job.key) if is_spread else job.name
            found = dict.fromkeys(sql_sources.scripts(job.key[0], body["spec"]))
            unread = self._read(job, found, dialect)
            self.notes += (f"Job {name}: {cause}" for cause in unread)
            self.fully_read += bool(found and not unread)
            without_sql += [] if found else [name]
        if without_sql:
            self.notes.append(f"found no SQL in these Jobs: {', '.join(without_sql)}")

    def _read(self, job: Job, found: Iterable[Script | Unread], dialect: str | None) -> list[str]:
        """Notes its tables, and tells what could not be read."""
        tables = self._tables[job] = Tables()
        unread = []
        for script in found:
            if isinstance(script, Unread):
                unread.append(script.cause)
                continue
            tables.add(script.text, dialect)
            if script.model:
                tables.writes.add((script.model.lower(),))
        for table in tables.writes - tables.temporary:
            self._writers[table[-1]].append((table, job))
        unread += (f"cannot read {cause}" for cause in dict.fromkeys(tables.unread))
        return unread + [
            f"the schema of {table[-1]} is a variable whose value is not known, so it is taken for any"
            for table in sorted(tables.reads | tables.writes)
            if sql.UNKNOWN in table
        ]

    def proposals(self, chosen: Sequence[Json], now: float) -> list[Proposal]:
        found = []
        for job in (self._state.jobs[key_of(body)] for body in chosen):
            for upstream, tables in self._upstreams(job).items():
                obstacles = list(_obstacles(job, upstream, int(now)))
                if upstream not in job.upstreams:
                    found.append(Proposal(job, upstream, sorted(tables), obstacles))
                else:
                    self.notes += (f"Job {job.name} depends on {upstream.name}, but {each}" for each in obstacles)
        _flag_cycles([proposal for proposal in found if not proposal.obstacles])
        for proposal in found:
            own, theirs = proposal.job.record.timetable, proposal.upstream.record.timetable
            if own and theirs and (text := windows.remark(Dependency.model_validate(proposal.dependency), own, theirs)):
                self.notes.append(f"Job {proposal.job.name}: {text}")
        return sorted(found, key=lambda proposal: (proposal.job.key, proposal.upstream.key))

    def _upstreams(self, job: Job) -> dict[Job, set[str]]:
        upstreams: defaultdict[Job, set[str]] = defaultdict(set)
        for table in self._tables[job].reads - self._tables[job].temporary:
            for written, writer in self._writers.get(table[-1], ()):
                if writer is not job and sql.same(table, written):
                    fuller = max(_known(written), _known(table), key=len)
                    upstreams[writer].add(".".join(fuller))
        return upstreams


def _known(table: Table) -> list[str]:
    return [part for part in table if part != sql.UNKNOWN]


def _obstacles(job: Job, upstream: Job, now: int) -> Iterator[str]:
    timetable = upstream.record.timetable
    if timetable is None:
        yield f"{upstream.name} has no schedule"
    elif timetable.after(now) is None:
        yield f"the schedule of {upstream.name} has ended"
    if upstream.spec and upstream.spec.suspend:
        yield f"{upstream.name} is suspended"
    if upstream.spec and upstream.spec.mode == "Skip":
        yield f"{upstream.name} has mode Skip"
    if not may_depend(job, upstream):
        yield f"{upstream.name} is not shared with {job.key[0]}"
    if job.record.timetable is None:
        yield f"{job.name} has no schedule"


def _flag_cycles(proposals: list[Proposal]) -> None:
    """Adds all the proposed links to the state, looks for cycles, and removes the links again."""
    for proposal in proposals:
        proposal.job.upstreams.append(proposal.upstream)
    groups = {job: component for component in upstream_components(each.job for each in proposals) for job in component}
    for proposal in proposals:
        proposal.job.upstreams.pop()
        if groups[proposal.job] is groups[proposal.upstream]:
            proposal.obstacles.append("it would close a cycle")
