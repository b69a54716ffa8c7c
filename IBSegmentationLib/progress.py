"""Progress reports. They are also the points at which a caller can cancel, by raising."""

from collections.abc import Callable
from dataclasses import dataclass

Callback = Callable[[float, str], object]


@dataclass(frozen=True)
class Progress:
    """Maps the fraction done of one part of a job onto the whole."""

    callback: Callback | None = None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float, stage: str = "") -> None:
        if self.callback is not None:
            self.callback(self._overall(min(fraction, 1.0)), stage or self.stage)

    def part(self, start: float, end: float, stage: str = "") -> "Progress":
        return Progress(self.callback, stage or self.stage, self._overall(start), self._overall(end))

    def _overall(self, fraction: float) -> float:
        return self.end if fraction == 1 else float(self.start + fraction * (self.end - self.start))


SILENT = Progress()
