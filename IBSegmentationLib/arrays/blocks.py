"""Passes over large arrays in cache-sized blocks, on threads. Block sizes never depend on the thread count."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ..progress import SILENT, Progress

BLOCK = 1 << 17
# NumPy releases the GIL only inside each call, so more threads than this just queue for it.
THREADS = min(os.cpu_count() or 1, 8)

_BYTE_PAIRS = np.arange(1 << 16, dtype=np.uint16).view(np.uint8)

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def spans(length: int, step: int = BLOCK) -> list[slice]:
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def slabs(volume: np.ndarray) -> list[slice]:
    """Whole layers, about a block at a time."""
    return spans(len(volume), BLOCK // volume[0].size)


def in_parallel(work: Callable[[Item], Answer], items: Sequence[Item], progress: Progress = SILENT) -> Iterator[Answer]:
    """`work(item)` for each item, in order. Progress is reported on the caller's thread."""
    if len(items) <= 1 or THREADS == 1:
        for index, item in enumerate(items):
            yield work(item)
            progress((index + 1) / len(items))
        return
    with ThreadPoolExecutor(THREADS) as pool:
        ahead = 2 * THREADS
        pending: deque[Future[Answer]] = deque(pool.submit(work, item) for item in items[:ahead])
        for index in range(len(items)):
            answer = pending.popleft().result()
            progress((index + 1) / len(items))
            if index + ahead < len(items):
                pending.append(pool.submit(work, items[index + ahead]))
            yield answer


def for_each(work: Callable[[Item], object], items: Sequence[Item], progress: Progress = SILENT) -> None:
    deque(in_parallel(work, items, progress), maxlen=0)


def look_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`table[indices]`, without the full-size copy of the indices that NumPy would make."""
    found = np.empty(indices.shape, table.dtype)
    source, target = indices.reshape(-1), found.reshape(-1)
    if _goes_in_pairs(source) and table.itemsize <= 2:
        table = table.take(_BYTE_PAIRS, mode="clip").view(f"u{2 * table.itemsize}")
        source, target = source.view(np.uint16), target.view(table.dtype)
    for_each(lambda span: table.take(source[span], out=target[span], mode="clip"), spans(source.size, 2 * BLOCK))
    return found


def tally(indices: np.ndarray, length: int, weights: np.ndarray | None = None) -> np.ndarray:
    """`np.bincount`, block by block."""
    flat = indices.reshape(-1)
    if weights is None and _goes_in_pairs(flat):
        pairs = tally(flat.view(np.uint16), 1 << 16).reshape(256, 256)
        return np.pad(pairs.sum(axis=0) + pairs.sum(axis=1), (0, max(length - 256, 0)))[:length]
    flat_weights = None if weights is None else weights.reshape(-1)

    def count(span: slice) -> np.ndarray:
        return np.bincount(flat[span], None if flat_weights is None else flat_weights[span], length)

    return sum(in_parallel(count, spans(flat.size, max(2 * BLOCK, 4 * length))), np.zeros(length, np.int64))


def _goes_in_pairs(flat: np.ndarray) -> bool:
    """Bytes take half the time two at a time, once there are enough to pay for a table of all pairs."""
    return flat.dtype == np.uint8 and flat.size > 4 * BLOCK and flat.size % 2 == 0 and flat.flags.c_contiguous


def firsts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    changed = np.empty(len(ordered), bool)
    changed[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=changed[1:])
    return changed.nonzero()[0]


def distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique`, whose hashing in newer NumPy is many times slower than sorting."""
    ordered = np.sort(values, axis=None)
    return ordered[firsts(ordered)]


def enumerated(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `counts[i]` items of each owner `i`: every item's owner, and its place among that owner's."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def index_type(highest: int) -> np.dtype:
    return np.min_scalar_type(highest)
