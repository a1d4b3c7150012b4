"""Requests that keep failing or timing out: their object says so in its status until one gets through."""

from collections.abc import Hashable
from dataclasses import dataclass

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line
from tidewheel.engine.core.failures import Failures, owner_of
from tidewheel.engine.core.forgetting import namespace_of
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import Request, Response, Verb

_SHOWN_AFTER = 15
_ACTIONS = {
    Verb.GET: "read",
    Verb.LIST: "list",
    Verb.CREATE: "create",
    Verb.MERGE: "patch",
    Verb.STRATEGIC_MERGE: "patch",
    Verb.PATCH_STATUS: "write the status of",
    Verb.DELETE: "delete",
}


@dataclass(slots=True)
class _Failing:
    key: Hashable
    show_at: float
    cause: Cause


class FailingRequests:
    """Follows one key of the write queue for each object, since one cause is enough to tell."""

    def __init__(self, state: State, failures: Failures) -> None:
        self._state = state
        self._failures = failures
        self._owners: dict[Hashable, object] = {}  # by key
        self._unshown: dict[object, _Failing] = {}  # by owner, oldest first
        self._shown: set[object] = set()

    def on_failure(self, request: Request, response: Response) -> None:
        key = request.queue_key
        if response.code in request.shown_codes:
            self.on_success(key)
        elif (owner := owner_of(self._state, key)) is not None and owner not in self._shown:
            cause = _describe(request, response)
            failing = self._unshown.setdefault(owner, _Failing(key, self._state.now + _SHOWN_AFTER, cause))
            if failing.key == key:
                self._owners[key], failing.cause = owner, cause

    def on_success(self, key: Hashable) -> None:
        """Also for a request that is no longer needed."""
        if self._owners and (owner := self._owners.pop(key, None)) is not None:
            self._unshown.pop(owner, None)
            self._shown.discard(owner)
            self._failures.on_success((Verb, key))

    def forget(self, namespace: str) -> None:
        for key in [key for key, owner in self._owners.items() if namespace_of(owner) == namespace]:
            self.on_success(key)

    def show_overdue(self) -> None:
        while (due := self.next_wakeup()) is not None and due <= self._state.now:
            owner = next(iter(self._unshown))
            failing = self._unshown.pop(owner)
            self._shown.add(owner)
            self._failures.show((Verb, failing.key), owner, failing.cause)

    def next_wakeup(self) -> float | None:
        return next(iter(self._unshown.values())).show_at if self._unshown else None


def _describe(request: Request, response: Response) -> Cause:
    target = f"{request.resource.plural} {request.key[1]}".rstrip()
    return Cause(
        Reason.REQUESTS_FAILING,
        f"the operator keeps failing to {_ACTIONS[request.verb]} {target} ({one_line(response.message, 300)}); "
        "check this namespace's admission webhooks, policies and quotas, and the operator's rights",
    )
