"""Runs cases on local processes or on a Dask cluster, and outlives the death of any worker."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any

from ...errors import InputError
from ..terminal import say
from .cases import Entry
from .work import Verdict, process

# Each case needs memory, and already runs on several threads.
_MOST_JOBS_BY_DEFAULT = 4
_DIED = "Its worker died, also when it ran alone. It may need more memory than the worker has."

# Yields each entry as it ends, with None if its worker died.
Runner = Callable[[Sequence[Entry]], Iterator[tuple[Entry, Verdict | None]]]


def run_all(
    entries: Sequence[Entry], overwrite: bool, jobs: int | None, scheduler: str | None
) -> Generator[tuple[Entry, Verdict], None, None]:
    """Every entry and its verdict, as they end."""
    yield from ((entry, Verdict(None, entry.case)) for entry in entries if isinstance(entry.case, str))
    with _cluster(scheduler, overwrite) if scheduler else _processes(jobs, overwrite) as run:
        suspects = []
        for entry, verdict in run([entry for entry in entries if not isinstance(entry.case, str)]):
            if verdict is None:
                suspects.append(entry)
            else:
                yield entry, verdict
        # Memory runs out for all the cases of a machine at once, and Dask blames every task that it had given to a
        # worker that dies. So a case fails only if it also dies alone.
        for suspect in suspects:
            for entry, verdict in run([suspect]):
                yield entry, verdict or Verdict(None, _DIED)


@contextmanager
def _processes(jobs: int | None, overwrite: bool) -> Iterator[Runner]:
    others = set(multiprocessing.active_children())
    try:
        yield partial(_run_here, jobs or min(os.cpu_count() or 1, _MOST_JOBS_BY_DEFAULT), overwrite)
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
            worker.join()


def _run_here(jobs: int, overwrite: bool, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Verdict | None]]:
    # One pool for each process, since a pool fails all its tasks when any of its processes dies.
    threads = max(1, (os.cpu_count() or 1) // max(1, min(jobs, len(entries))))
    new_pool = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"), _start_worker, (threads,))
    waiting = list(reversed(entries))
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Verdict], tuple[Entry, ProcessPoolExecutor]] = {}
    while waiting or running:
        while waiting and len(running) < jobs:
            pool, entry = idle.pop() if idle else new_pool(), waiting.pop()
            try:
                running[pool.submit(_process_entry, entry, overwrite)] = entry, pool
            except BrokenProcessPool:
                yield entry, None
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            entry, pool = running.pop(future)
            if isinstance(future.exception(), BrokenProcessPool):
                pool.shutdown()
                yield entry, None
            else:
                idle.append(pool)
                yield entry, future.result()
    for pool in idle:
        pool.shutdown()


def _start_worker(threads: int) -> None:
    import SimpleITK as sitk

    from ... import blocks

    blocks.THREADS = min(blocks.THREADS, threads)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process, which ends the workers.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _process_entry(entry: Entry, overwrite: bool) -> Verdict:
    assert not isinstance(entry.case, str)
    return process(entry.case, entry.stem, overwrite)


@contextmanager
def _cluster(address: str, overwrite: bool) -> Iterator[Runner]:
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
        if not client.nthreads():
            say("Waiting for a worker to join the cluster.")
        yield partial(_run_on, client, overwrite)


def _run_on(client: Any, overwrite: bool, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Verdict | None]]:
    from distributed import KilledWorker, as_completed

    # Not pure, or Dask could answer from memory for files that have changed since. It needs no `retries` to rerun the
    # tasks of a lost worker: those are for exceptions, which a second try would only repeat.
    submitted = {client.submit(_process_entry, entry, overwrite, pure=False): entry for entry in entries}
    for future in as_completed(submitted, loop=client.loop):
        entry = submitted.pop(future)
        try:
            verdict = future.result()
        except KilledWorker:
            verdict = None
        except CancelledError as error:
            raise InputError("The Dask scheduler is gone. Run the same command again to carry on.") from error
        except Exception as error:
            verdict = Verdict(None, f"The cluster could not run it ({error}). It needs this version of IBSegmentation.")
        future.release()  # Or the death of the worker that holds the answer would run the case again.
        yield entry, verdict
