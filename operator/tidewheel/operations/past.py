"""Explains from the history a name that has no instance."""

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.engine import known_runs
from tidewheel.operations.chain import ChainLink
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.periods import link_of, period_named
from tidewheel.operations.runs import job_that_ran
from tidewheel.operations.unresolved import link_of_run
from tidewheel.ports.requests import Key


async def link_by_name(reader: ObjectReader, key: Key) -> ChainLink:
    """A period, or else a run that its Job's history still has."""
    try:
        return link_of(await period_named(reader, key))
    except Invalid as error:
        job = await job_that_ran(reader, key) if error.reason == Reason.NOT_FOUND else None
        if job is None or not job.exists:
            raise
    return link_of_run(job, [run for run in known_runs(job) if run["instance"] == key[1]][-1])
