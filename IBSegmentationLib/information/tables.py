"""Tables of counts and the information in them.

The cost of a row of counts `h` that sums to `n` is `n log2 n - sum(h log2 h)`: its entropy, times `n`. Merging two rows
loses, and splitting one gains, the change in cost, divided by the table's total. That is the papers' weighted
Jensen-Shannon divergence (Bardera et al. 2009, eq. 9 and 12).
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays.blocks import BLOCK, in_parallel, spans
from ..progress import SILENT, Progress

# An integer array, or a CSR array where that would be too large.
Table = Any
DENSE_CELLS = 1 << 23
_TABULATED = 1 << 19


def _computed_xlogx(counts: np.ndarray) -> np.ndarray:
    return counts * np.log2(np.maximum(counts, 1), dtype=np.float64)


@cache
def _xlogx_table() -> np.ndarray:
    return _computed_xlogx(np.arange(_TABULATED))


def xlogx(counts: Any) -> np.ndarray:
    """`n log2 n` for whole numbers, with 0 for 0."""
    counts = np.asarray(counts)
    if counts.max(initial=0) < _TABULATED:
        return _xlogx_table().take(counts, mode="clip")
    return _computed_xlogx(counts)


def row_costs(table: Table) -> np.ndarray:
    if sparse.issparse(table):
        cells = sparse.csr_array((xlogx(table.data), table.indices, table.indptr), table.shape)
    else:
        cells = xlogx(table)
    return xlogx(table.sum(axis=-1)) - cells.sum(axis=-1)


def mixing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cost of the two-cell row (first, second)."""
    return xlogx(first + second) - xlogx(first) - xlogx(second)


def rounded(costs: np.ndarray) -> np.ndarray:
    """Costs for comparing: those that differ only by rounding error come out equal, so that ties break by rule."""
    return np.rint(costs * 2.0**20)


def entropy(counts: np.ndarray) -> float:
    """In bits."""
    return float(row_costs(counts.reshape(-1)) / counts.sum())


def mutual_information(table: Table) -> float:
    """Between rows and columns, in bits."""
    return max(entropy(table.sum(axis=0)) - float(row_costs(table).sum() / table.sum()), 0.0)


def efficiency(information: Any, row_entropy: Any, column_entropy: Any) -> np.ndarray:
    """Mutual information over joint entropy: the coefficient alpha of Rigau et al. 2004."""
    return information / np.maximum(row_entropy + column_entropy - information, np.finfo(float).tiny)


def pool_rows(table: Table, groups: np.ndarray) -> Table:
    """Adds up the rows that share a group number."""
    rows = np.arange(len(groups))
    pooled = sparse.csr_array((np.ones(len(groups), table.dtype), (groups, rows))) @ table
    return _dense_if_small(pooled)


def dense(table: Table) -> np.ndarray:
    return table.toarray() if sparse.issparse(table) else table


def _dense_if_small(table: Table) -> Table:
    return dense(table) if table.shape[0] * table.shape[1] <= DENSE_CELLS else table


def joint_counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], progress: Progress = SILENT) -> Table:
    """Counts each pair of indices. An index equal to its axis's length stands for "no data" and is not counted."""
    rows, columns = rows.reshape(-1), columns.reshape(-1)
    height, width = shape[0] + 1, shape[1] + 1

    def count_densely(span: slice) -> np.ndarray:
        cells = np.multiply(rows[span], width, dtype=np.intp)
        cells += columns[span]
        return np.bincount(cells, minlength=height * width)

    def count_sparsely(span: slice) -> Table:
        return sparse.csr_array(
            (np.ones(span.stop - span.start, np.int32), (rows[span], columns[span])), (height, width)
        )

    if shape[0] * shape[1] <= DENSE_CELLS:
        blocks = spans(rows.size, max(2 * BLOCK, 2 * height * width))
        counts = sum(in_parallel(count_densely, blocks, progress), np.zeros(height * width, np.int64))
        return np.ascontiguousarray(counts.reshape(height, width)[:-1, :-1])
    parts = in_parallel(count_sparsely, spans(rows.size, 32 * BLOCK), progress)
    return sum(parts, sparse.csr_array((height, width), dtype=np.int32))[:-1, :-1]


def is_chance(table: np.ndarray) -> bool:
    """Whether rows and columns could well be independent, by Pearson's test on the table and on a coarse copy.

    The coarse copy finds a weak, broad relation that is lost among many sparse cells.
    """
    coarse = table
    for _ in range(2):
        sizes = coarse.sum(axis=1)
        coarse = pool_rows(coarse, (np.cumsum(sizes) - sizes) * 8 // (sizes.sum() + 1)).T
    return max(_standard_scores_above_chance(table), _standard_scores_above_chance(coarse)) < 8


def _standard_scores_above_chance(table: np.ndarray) -> float:
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    rows, columns, total = table.sum(axis=1), table.sum(axis=0), table.sum()
    freedom = (len(rows) - 1) * (len(columns) - 1)
    if freedom == 0:
        return 0.0
    chi_square = total * (np.square(table, dtype=float) / rows[:, None] / columns).sum() - total
    # Rare rows and columns widen the statistic's spread.
    rarity = ((1 / rows).sum() * total - len(rows) ** 2) * ((1 / columns).sum() * total - len(columns) ** 2) / total
    return float((chi_square - freedom) / np.sqrt(2 * freedom + max(rarity, 0)))
