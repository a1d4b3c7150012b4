"""Fails a run whose inputs would not fit into its status, or whose upstream outputs would not fit into the annotation
of its batch Jobs, which holds 256 KiB."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.sizes import TOO_LARGE, fits_in_instance
from tidewheel.engine.model.verdict import Verdict
from tidewheel.ports.requests import encode

GATE = Gate("InputSize", 160, "Size of inputs")

_LARGEST_INPUTS = 192 * 1024


def check(run: Candidate) -> Verdict | None:
    if run.instance is None:
        return None
    upstreams = upstreams_used(run) if run.compiled.reads_upstreams else []
    if upstreams and len(encode(upstreams)) > _LARGEST_INPUTS:
        message = "the upstream outputs that it reads exceed 192 KiB; write less"
        return Verdict(Phase.FAILED, Reason.INVALID_OUTPUTS, message)
    if upstreams and not fits_in_instance(run.spec, upstreams):
        return Verdict(Phase.FAILED, Reason.INVALID_OUTPUTS, f"the upstream outputs that it reads {TOO_LARGE}")
    if run.spec.parameters and not fits_in_instance(run.spec, upstreams, run.spec.parameters):
        return Verdict(Phase.FAILED, Reason.TOO_LARGE, f"its parameters {TOO_LARGE}")
    return None
