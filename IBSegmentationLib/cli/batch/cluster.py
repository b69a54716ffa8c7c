"""Runs cases on a Dask cluster, and stops when the cluster cannot finish them."""

import hashlib
import logging
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ... import __version__
from ...errors import InputError
from ..terminal import say
from .cases import Entry
from .work import Verdict, process

# Long enough for Dask to restart a worker that died.
_SECONDS_WITHOUT_WORKERS = 60.0
_CARRY_ON = "Run the same command again to carry on."


def _build() -> str:
    """The version and a digest of the source, since two checkouts may bear the same number."""
    package = Path(__file__).parents[__name__.count(".") - 1]
    sources = sorted(path.read_text(encoding="utf-8") for path in package.rglob("[!.]*.py"))
    return f"{__version__} ({hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]})"


BUILD = _build()


@contextmanager
def connected(address: str, overwrite: bool) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install this package with its extra: ".[cluster]".') from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    # Dask would log a page of traceback for a lost scheduler, which is reported in one line below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client:
        yield Cluster(client, overwrite)


class Cluster:
    def __init__(self, client: Any, overwrite: bool) -> None:
        self._client, self._overwrite = client, overwrite
        # The first worker may stand in a queue for hours, so the clock starts only once there has been one.
        self._worker_last_seen = time.monotonic() if client.nthreads() else None
        if self._worker_last_seen is None:
            say("Waiting for a worker to join the cluster.")

    def __call__(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Verdict | None]]:
        """Each entry as it ends, with None if its worker died."""
        # Not pure, or Dask could answer from memory for files that have changed since. It needs no `retries` to rerun
        # the tasks of a lost worker: those are for exceptions, which a second try would only repeat.
        submitted = {self._client.submit(_task(entry, self._overwrite), pure=False): entry for entry in entries}
        ended: SimpleQueue[Any] = SimpleQueue()
        for future in submitted:
            future.add_done_callback(ended.put)
        while submitted:
            future, answer = self._next_answer(ended)
            self._worker_last_seen = time.monotonic()
            if isinstance(answer, str):
                raise InputError(f"{answer}. Install IBSegmentation {BUILD} on every worker, and restart them.")
            entry = submitted.pop(future)
            future.release()  # Or the death of the worker that holds the answer would run the case again.
            yield entry, answer

    def _next_answer(self, ended: SimpleQueue[Any]) -> tuple[Any, Verdict | str | None]:
        from distributed import KilledWorker

        future = None
        while True:
            try:
                # An answer can be lost with its worker before it is fetched, so both waits need a limit.
                with suppress(Empty, TimeoutError):
                    future = future or ended.get(timeout=1)
                    return future, future.result(timeout=1)
                self._check_workers()
            except KilledWorker:
                return future, None
            except (CancelledError, OSError) as error:
                raise InputError(f"The Dask scheduler is gone. {_CARRY_ON}") from error
            except InputError:
                raise
            except Exception as error:
                return future, f"The cluster cannot run a case ({error})"

    def _check_workers(self) -> None:
        if self._client.nthreads():
            self._worker_last_seen = time.monotonic()
        elif self._worker_last_seen and time.monotonic() - self._worker_last_seen > _SECONDS_WITHOUT_WORKERS:
            raise InputError(f"The cluster has lost its last worker, and no other has joined. {_CARRY_ON}")


def _task(entry: Entry, overwrite: bool) -> Callable[[], Verdict | str]:
    """A function that gives the entry's verdict, or what is wrong with the worker.

    Dask never reports a task that a worker cannot unpickle. So this one is nested, which makes it travel as code, and
    holds all that is ours as bytes until it has checked the worker.
    """
    assert not isinstance(entry.case, str)
    module, build, packed = __name__, BUILD, pickle.dumps(partial(process, entry.case, entry.stem, overwrite))

    def segment() -> "Verdict | str":  # Quoted, or the class would travel too.
        from distributed import get_worker

        worker = f"The Dask worker {get_worker().address}"
        try:
            found = import_module(module).BUILD
        except Exception as error:
            return f"{worker} lacks this version of IBSegmentation ({error})"
        return pickle.loads(packed)() if found == build else f"{worker} has another version of IBSegmentation, {found}"

    return segment
