"""Fails a run whose upstream outputs would not fit into the annotation of its batch Jobs, which holds 256 KiB."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict
from tidewheel.ports.requests import encode

GATE = Gate("InputSize", 160, "Size of inputs")

_LARGEST_INPUTS = 192 * 1024


def check(run: Candidate) -> Verdict | None:
    if run.instance and run.compiled.reads_upstreams and len(encode(upstreams_used(run))) > _LARGEST_INPUTS:
        message = "the upstream outputs that it reads exceed 192 KiB; write less"
        return Verdict(Phase.FAILED, Reason.INVALID_OUTPUTS, message)
    return None
