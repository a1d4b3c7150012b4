"""Notices reconciles that requeue each other without end."""

from collections.abc import Hashable

_USUAL_REPEATS = 10
_LONGEST_STREAK = 1000
_MOST_REPEATS = 20_000  # for a loop that makes an object of a new name each time round


class ReconcileLoop(Exception):
    def __str__(self) -> str:
        return "it is requeued without end"


class LoopDetector:
    """A queue may rightly be reconciled once for each of its waiters, so repeats alone prove nothing. A long stretch
    of nothing but repeats does."""

    def __init__(self) -> None:
        self._steps = 0
        self._streak = 0
        self._counts: dict[Hashable, int] = {}

    def count(self, stage: int, subject: Hashable) -> None:
        """Raises ReconcileLoop in place of a reconcile that is part of a loop."""
        self._steps += 1
        if self._steps < _LONGEST_STREAK:  # most passes are short, and then this costs next to nothing
            return
        # By name, since a loop may replace its object each time round.
        item = stage, getattr(subject, "key", subject)
        repeats = self._counts[item] = self._counts.get(item, 0) + 1
        self._streak = self._streak + 1 if repeats > _USUAL_REPEATS else 0
        if self._streak > _LONGEST_STREAK or repeats > _MOST_REPEATS:
            raise ReconcileLoop

    def reset(self) -> None:
        self._steps = self._streak = 0
        self._counts.clear()
