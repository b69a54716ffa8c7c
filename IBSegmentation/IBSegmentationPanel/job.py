"""A computation in a worker thread, which the main thread polls."""

import threading
from collections.abc import Callable
from typing import Any

Progress = Callable[[float, str], None]

WAIT_SECONDS = 0.01


class _Cancelled(Exception):
    pass


class BackgroundJob:
    """Runs `work(progress)`, which must not touch MRML or Qt, nor print or log: in Slicer those end in Qt objects."""

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        self.progress = (0.0, "")
        self._outcome: Any = None
        self._error: Exception | None = None
        self._cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work,), name="IBSegmentation", daemon=True)
        self._thread.start()

    def wait_briefly(self) -> bool:
        """Give the worker a turn, and say whether it has ended.

        Slicer's main thread holds Python's lock even while it idles, so the worker advances only during these waits.
        """
        self._thread.join(WAIT_SECONDS)
        return not self._thread.is_alive()

    def cancel(self) -> None:
        """Stop the worker at its next progress report."""
        self._cancelled = True

    def outcome(self) -> Any:
        """What the ended work returned. What it raised is raised here."""
        if self._error:
            raise self._error
        return self._outcome

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self._outcome = work(self._report)
        except _Cancelled:
            pass
        except Exception as error:
            self._error = error

    def _report(self, fraction: float, stage: str) -> None:
        if self._cancelled:
            raise _Cancelled
        self.progress = (fraction, stage)
