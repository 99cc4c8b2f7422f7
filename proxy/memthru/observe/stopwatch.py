"""Where a request's added delay goes."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.stages: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the seconds since the last lap to this stage."""
        now = perf_counter()
        self.stages[stage] = self.stages.get(stage, 0.0) + now - self._last
        self._last = now

    @property
    def milliseconds(self) -> float:
        return sum(self.stages.values()) * 1000
