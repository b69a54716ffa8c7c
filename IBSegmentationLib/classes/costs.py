"""The cost of every possible interval of a table's rows."""

import numpy as np
from scipy import sparse

from ..arrays.blocks import BLOCK, in_parallel, spans
from ..information.tables import Table, dense, xlogx
from ..progress import SILENT, Progress


def interval_costs(table: Table, progress: Progress = SILENT) -> np.ndarray:
    """`costs[a, b]` is the cost of rows `a` to `b - 1` pooled, and infinite unless `a < b`."""
    rows = table.shape[0]
    cell_sums = np.zeros((rows + 1, rows + 1))
    for part in in_parallel(_cell_sums, _narrow_bands(table), progress):
        cell_sums += part
    below = np.append(0, np.cumsum(table.sum(axis=1)))
    start, stop = np.ogrid[: rows + 1, : rows + 1]
    return np.where(start < stop, xlogx(np.maximum(below[stop] - below[start], 0)) - cell_sums, np.inf)


def squared_error_costs(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Like `interval_costs`, for k-means of rows that lie at the rising `places`."""
    size, total, squares = (
        below - below[:, np.newaxis] for below in (np.append(0, np.cumsum(weights * places**k)) for k in range(3))
    )
    start, stop = np.indices(size.shape, sparse=True)
    return np.where(start < stop, squares - total**2 / np.maximum(size, 1e-12), np.inf)


def _narrow_bands(table: Table) -> list[Table]:
    """The columns, in groups that occupy similar rows. The work on a group grows with the square of its rows."""
    columns = table.shape[1]
    if columns <= 64:
        return [table]
    by_column = sparse.csc_array(table)
    by_column.sort_indices()
    used = np.flatnonzero(np.diff(by_column.indptr))
    first, last = by_column.indices[by_column.indptr[used]], by_column.indices[by_column.indptr[used + 1] - 1]
    order = used[np.lexsort((last, first // 8))]
    return [by_column[:, order[span]] for span in spans(len(order), min(max(columns // 64, 64), 1024))]


def _cell_sums(band: Table) -> np.ndarray:
    """`sum(h log2 h)` over a band's columns, for every interval of rows."""
    counts = dense(band)
    occupied = counts.any(axis=1)
    below = np.zeros((np.count_nonzero(occupied) + 1, counts.shape[1]), np.intp)
    np.cumsum(counts[occupied], axis=0, out=below[1:])
    sums = np.zeros((len(below), len(below)))
    for starts in spans(len(below), BLOCK // 2 // below.size):
        stops = slice(starts.start + 1, None)
        pooled = below[np.newaxis, stops] - below[starts, np.newaxis]
        sums[starts, stops] = np.einsum("abc->ab", xlogx(np.maximum(pooled, 0, out=pooled)))
    place = np.append(0, np.cumsum(occupied))
    return sums[place][:, place]
