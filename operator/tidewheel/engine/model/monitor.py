"""What the engine tells its driver, for logs and metrics."""

from tidewheel.engine.model.objects import Instance, Job


class Monitor:
    def on_start(self, instance: Instance, lag: float | None) -> None:
        """A run passed its last gate. `lag` is the time since a live period fell due."""

    def on_phase(self, instance: Instance, phase: str, reason: str, message: str) -> None:
        """A new phase or reason was stored."""

    def on_late(self, instance: Instance) -> None:
        """A period missed its deadline."""

    def on_missed(self, job: Job, periods: int) -> None:
        """Periods were passed over."""

    def on_error(self, subject: object, error: Exception) -> None:
        """Working on one object raised. If this returns, the engine goes on with the others, and tries it again."""
        raise error
