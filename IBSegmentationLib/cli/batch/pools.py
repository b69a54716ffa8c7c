"""Runs cases on local processes or on a Dask cluster, and outlives the death of any worker."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial

from .cases import Entry
from .cluster import connected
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
    with connected(scheduler, overwrite) if scheduler else _processes(jobs, overwrite) as run:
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

    from ...arrays import blocks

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
