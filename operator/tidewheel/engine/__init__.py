"""The scheduler itself, as a pure state machine. Other packages use it only through the names below."""

from tidewheel.engine.attempts.manifest import batch_job
from tidewheel.engine.backfills.plan import plan_backfill, undeclared_parameters
from tidewheel.engine.backfills.stale import stale_fields
from tidewheel.engine.core.driver import Driver, Resync, Transport
from tidewheel.engine.core.engine import Engine
from tidewheel.engine.gates import all_gates, has_passed
from tidewheel.engine.gates.steering import steering_mistake
from tidewheel.engine.jobs.pod_security import pod_of
from tidewheel.engine.jobs.readiness import problem_in_files
from tidewheel.engine.lookups.survey import ENDINGS
from tidewheel.engine.model.active_run import QueuePosition
from tidewheel.engine.model.claim import Claim
from tidewheel.engine.model.definition import Definition, define
from tidewheel.engine.model.links import may_depend, upstream_components, with_downstream
from tidewheel.engine.model.monitor import Monitor
from tidewheel.engine.model.objects import BackfillPlan, Instance, Job, JobPlan
from tidewheel.engine.model.state import EngineSettings, State
from tidewheel.engine.model.workloads import BatchJob
from tidewheel.engine.preview.ahead import objection_ahead
from tidewheel.engine.preview.coming_run import coming_periods, coming_run
from tidewheel.engine.preview.history import known_runs, last_runs, unresolved_periods
from tidewheel.engine.preview.loading import load_job_spec, load_manifests, load_objects
from tidewheel.engine.preview.plan import (
    UNKNOWN_MODE,
    PlannedPeriod,
    UpstreamWait,
    calendar_remarks,
    dependency_remarks,
    planned_periods,
    timetable_of,
    upstreams_in_rules,
)
from tidewheel.engine.runtime.graph import reachable
from tidewheel.engine.triggers.status import trigger_status

__all__ = [
    "ENDINGS",
    "UNKNOWN_MODE",
    "BackfillPlan",
    "BatchJob",
    "Claim",
    "Definition",
    "Driver",
    "Engine",
    "EngineSettings",
    "Instance",
    "Job",
    "JobPlan",
    "Monitor",
    "PlannedPeriod",
    "QueuePosition",
    "Resync",
    "State",
    "Transport",
    "UpstreamWait",
    "all_gates",
    "batch_job",
    "calendar_remarks",
    "coming_periods",
    "coming_run",
    "define",
    "dependency_remarks",
    "has_passed",
    "known_runs",
    "last_runs",
    "load_job_spec",
    "load_manifests",
    "load_objects",
    "may_depend",
    "objection_ahead",
    "plan_backfill",
    "planned_periods",
    "pod_of",
    "problem_in_files",
    "reachable",
    "stale_fields",
    "steering_mistake",
    "timetable_of",
    "trigger_status",
    "undeclared_parameters",
    "unresolved_periods",
    "upstream_components",
    "upstreams_in_rules",
    "with_downstream",
]
