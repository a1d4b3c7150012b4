"""Whether an instance would still fit into etcd, which stores no object over 1.5 MiB."""

from tidewheel.api.instance import InstanceSpec
from tidewheel.ports.requests import as_stored

_LARGEST_STATUS = 1024 * 1024
_LARGEST_INSTANCE = 1400 * 1024  # the rest is for its metadata, and for what its nodes have yet to tell
TOO_LARGE = "do not fit into its status, where each of < > & takes six bytes; pass large data by its address"


def fits_in_instance(spec: InstanceSpec, *parts_of_status: object) -> bool:
    status = len(as_stored(parts_of_status))
    in_spec = len(as_stored([spec.parameters, spec.event and spec.event.as_json()]))
    return status <= _LARGEST_STATUS and status + in_spec <= _LARGEST_INSTANCE
