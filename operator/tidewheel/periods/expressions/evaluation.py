"""The state of one evaluation: what its names and keys stand for, and how much data it may still handle."""

from functools import cached_property
from itertools import islice
from typing import Any

from tidewheel.periods.expressions.scope import DATE_NAMES, ExpressionError, OutputsAbsent, Scope, unknown
from tidewheel.periods.expressions.values import Missing, as_json, as_text, describe, item, whole

# What one condition or template may handle in all, in characters. An item of a list or map counts as ITEM_COST.
BUDGET = 2 << 20
ITEM_COST = 64


class Evaluation:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._budget = BUDGET

    @cached_property
    def _dates(self) -> dict[str, str]:
        return self.scope.dates()

    def spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise ExpressionError("it handles too much data; do this work in the pod")

    def use(self, value: Any) -> Any:
        """Raises the error of a missing value, and charges any other to the budget."""
        if isinstance(value, str):
            self.spend(len(value))
        elif isinstance(value, Missing):
            raise value.error()
        elif isinstance(value, list | dict):
            text = as_json(value)
            self.spend(len(text) + ITEM_COST * (text.count(",") + text.count("[") + text.count("{")))
        return whole(value)

    def name(self, name: str) -> Any:
        if name in DATE_NAMES:
            return self._dates[name]
        if name in self.scope.names:
            return self.scope.names[name]
        return Missing(lambda: ExpressionError(f"{name!r} has no value here"))

    def look_up(self, holder: Any, key: Any) -> Any:
        if isinstance(holder, Missing):
            return holder
        if isinstance(holder, list | str) and isinstance(index := whole(key), int):
            return item(holder, index)
        if not isinstance(holder, dict):
            return Missing(lambda: ExpressionError(f"{describe(holder)} has no key {as_text(key)[:64]!r}"))
        name = as_text(key)
        if name in holder:
            return holder[name]
        absent = self._absent_outputs(holder) if name == "outputs" else None
        return absent or Missing(lambda: unknown("key", name, (known[:64] for known in islice(holder, 20))))

    def cut(self, holder: Any, bounds: list[Any]) -> Any:
        if isinstance(holder, Missing):
            return holder
        bounds = [whole(bound) for bound in bounds]
        if not isinstance(holder, list | str) or not all(isinstance(bound, int | None) for bound in bounds):
            raise ExpressionError("[from:to] cuts text or a list, by whole numbers")
        self.spend(len(holder))
        return holder[slice(*bounds)]

    def _absent_outputs(self, holder: Any) -> Missing | None:
        for job, upstream in self.scope.names.get("upstream", {}).items():
            if upstream is holder:
                if job in self.scope.lost_outputs:
                    # Raised at once, since `default` must cover only what was never written.
                    raise OutputsAbsent(f"the outputs of {job} are no longer kept", job)
                return Missing(lambda: OutputsAbsent(f"the outputs of {job} are absent", job))  # noqa: B023
        return None
