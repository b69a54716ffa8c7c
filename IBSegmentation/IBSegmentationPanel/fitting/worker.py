"""Computations in worker threads, which the main thread polls."""

import threading
import time
from collections.abc import Callable
from typing import Any

from IBSegmentationLib.progress import Callback

WAIT_SECONDS = 0.01


class _Cancelled(Exception):
    pass


class BackgroundJob:
    """Runs `work(progress)`, which must not touch MRML or Qt, nor print or log: in Slicer those end in Qt objects."""

    def __init__(self, work: Callable[[Callback], Any]) -> None:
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

    def _run(self, work: Callable[[Callback], Any]) -> None:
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


class Worker:
    """Has one thing to do at a time: a job, or an action after a pause. Giving it another drops the first."""

    def __init__(self) -> None:
        self._job: tuple[BackgroundJob, Callable[[BackgroundJob], None]] | None = None
        self._planned: tuple[float, Callable[[], None]] | None = None
        self._cancelled: list[BackgroundJob] = []

    @property
    def busy(self) -> bool:
        return bool(self._job or self._planned)

    @property
    def needs_polling(self) -> bool:
        return self.busy or bool(self._cancelled)

    @property
    def progress(self) -> tuple[int, str]:
        """In per cent, with the stage."""
        fraction, stage = self._job[0].progress if self._job else (0, "")
        return int(100 * fraction), stage

    def start(self, work: Callable[[Callback], Any], on_end: Callable[[BackgroundJob], None]) -> None:
        self.stop()
        self._job = (BackgroundJob(work), on_end)

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        self.stop()
        self._planned = (time.monotonic() + seconds, action)

    def stop(self) -> None:
        if self._job:
            self._job[0].cancel()
            self._cancelled.append(self._job[0])
        self._job = self._planned = None

    def poll(self, may_act: bool) -> None:
        """Let the threads run for a moment. Then, if `may_act`, do on this thread what has come due."""
        if self._cancelled and self._cancelled[0].wait_briefly():
            del self._cancelled[0]
        if self._job:
            job, on_end = self._job
            if job.wait_briefly() and may_act:
                self._job = None
                on_end(job)
        elif self._planned:
            due, action = self._planned
            if time.monotonic() >= due and may_act:
                self._planned = None
                action()
            else:
                time.sleep(WAIT_SECONDS)
