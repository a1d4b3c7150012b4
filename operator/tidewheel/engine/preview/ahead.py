"""What would hold a period that is not waiting at the gates, if it came to them now."""

from tidewheel.engine.gates import dependencies, previous_period
from tidewheel.engine.jobs.readiness import problem_in_files
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.verdict import Verdict


def objection_ahead(job: Job, plan_time: int, name: str) -> Verdict | None:
    """From the gates that wait for other periods. The Job and its upstreams must be loaded with their instances."""
    period = job.record.at(plan_time)
    if period is None or problem_in_files(job) or name not in job.period_names(plan_time, period.timetable):
        return None
    instance = job.periods.get(plan_time)
    spec = instance.spec if instance else job.default_instance_spec
    run = Candidate(job, name, plan_time, period.timetable, spec, live=True)
    # Only the next period has an instance. From a later one, the chain would pass through every period between.
    return dependencies.check(run) or (previous_period.check(run) if instance else None)
