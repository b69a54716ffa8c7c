"""Clustering both sides of a table (Bardera et al. 2009, V-B). Side 0 is the rows and side 1 the columns."""

from functools import cached_property

import numpy as np

from ..information.curve import MOST_SUGGESTED, TOLERANCE, Curve, ratio
from ..information.tables import efficiency, entropy, mixing, mutual_information, rounded, row_costs
from ..progress import SILENT, Progress
from . import solvers
from .costs import interval_costs
from .cutting import Cutting, Partition
from .one_sided import RowClustering

# Above this total the curve is nearly flat, and grows by the best single cut without alternating.
_ALTERNATED_TOTAL = 20
# Above this many bins, the best intervals are sought among fewer boundaries, and then among those near the answer.
_SEARCHED_BINS = 256
# Sums of many gains are no more exact than this, in bits.
_DRIFT = 1e-10


class CoClustering:
    def __init__(self, table: np.ndarray, solver: str, progress: Progress = SILENT) -> None:
        self.table = table
        self.bits = mutual_information(table)
        self._greedy = solver == "greedy"
        self._path = _greedy_path(table, progress)
        self._uncut = self._on_path = self._latest = Cutting.of(table)
        # From a total of 2 up: the partition, the bits that it keeps and its efficiency.
        self._by_total: list[tuple[Partition, float, float]] = []
        self._answers: dict[tuple[int, int, bytes], np.ndarray] = {}
        self._by_counts: dict[tuple[int, int], Partition] = {}

    def with_counts(self, counts: tuple[int, int]) -> Partition:
        if counts not in self._by_counts:
            partition = self._greedy_with_counts(counts)
            if not self._greedy:
                # Greedy can spend both of two classes on one tissue; a second start gets round that.
                even = (
                    _equal_shares(self.table.sum(axis=1), counts[0]),
                    _equal_shares(self.table.sum(axis=0), counts[1]),
                )
                partition = self._best([self._alternated(partition), self._alternated(even)])
            self._by_counts[counts] = partition
        return self._by_counts[counts]

    def with_total(self, total: int, progress: Progress = SILENT) -> Partition:
        return self._path[total - 2] if self._greedy else self._reached(total, progress)[0]

    def measured(self, total: int, progress: Progress) -> tuple[float, float]:
        """`measure` of the partition with this total."""
        return self._reached(total, progress)[1:]

    def _reached(self, total: int, progress: Progress) -> tuple[Partition, float, float]:
        voxels = int(self._uncut.below[-1, -1])
        for size in range(len(self._by_total) + 2, total + 1):
            progress(size / sum(self.table.shape))
            best = self._on_path = self._on_path.cut_to(self._path[size - 2])
            if not self._greedy:
                # Each total starts from the one before, among others, so that the information never falls.
                side, at = self._latest.best_cut()
                if self._latest.information + self._latest.gains[side][at] > best.information + _DRIFT * voxels:
                    best = self._latest.cut(side, at)
                if size <= _ALTERNATED_TOTAL:
                    best = self._uncut.cut_to(self._improved(best.partition, size))
                self._latest = best
            bits = self.bits if best.information > (self.bits - _DRIFT) * voxels else max(best.information / voxels, 0)
            self._by_total.append((best.partition, bits, float(efficiency(bits, best.entropies / voxels, 0))))
        return self._by_total[total - 2]

    def _improved(self, partition: Partition, total: int) -> Partition:
        partition = self._alternated(partition)
        if total % 2 == 0 and total // 2 <= min(self.table.shape):
            return self._best([partition, self.with_counts((total // 2, total // 2))])
        return partition

    def total_keeping(self, mir: float, progress: Progress) -> int:
        """The smallest total that keeps this share of the information."""
        needed, most = (mir - TOLERANCE) * self.bits, sum(self.table.shape)
        return next((total for total in range(2, most) if self.measured(total, progress)[0] >= needed), most)

    def curve(self, progress: Progress) -> Curve:
        totals = np.arange(2, sum(self.table.shape) + 1)
        bits, alpha = np.array([self.measured(total, progress) for total in totals.tolist()]).T
        bits = np.maximum.accumulate(bits)
        return Curve(totals, bits, ratio(bits, self.bits), alpha)

    @cached_property
    def one_sided_bits(self) -> list[np.ndarray]:
        """For each side, the bits that its best 1, 2, 3... intervals keep of the other, as far as suggestions go."""
        sides = (self.table, self.table.T)
        return [RowClustering(table, "auto").curve_up_to(MOST_SUGGESTED + 2).bits for table in sides]

    def measure(self, partition: Partition) -> tuple[float, float]:
        """The bits kept, and the coefficient of efficiency."""
        pooled = self._pooled(partition)
        bits = mutual_information(pooled)
        return bits, float(efficiency(bits, entropy(pooled.sum(axis=1)), entropy(pooled.sum(axis=0))))

    def _pooled(self, partition: Partition) -> np.ndarray:
        rows, columns = (np.append(starts, size) for starts, size in zip(partition, self.table.shape, strict=True))
        return np.diff(np.diff(self._uncut.below[np.ix_(rows, columns)], axis=0), axis=1)

    def _against_other(self, partition: Partition, side: int) -> np.ndarray:
        """One side's bins as rows, against the other side's intervals."""
        below = self._uncut.below.T if side else self._uncut.below
        return np.diff(np.diff(below[:, np.append(partition[1 - side], -1)], axis=0), axis=1)

    def _best(self, candidates: list[Partition]) -> Partition:
        bits = np.array([mutual_information(self._pooled(candidate)) for candidate in candidates])
        return candidates[int(np.argmax(bits >= bits.max() - TOLERANCE))]

    def _greedy_with_counts(self, counts: tuple[int, int]) -> Partition:
        """Follows the greedy path until one side has its count, then merges only the other."""
        partition = next(
            each for each in reversed(self._path) if len(each[0]) == counts[0] or len(each[1]) == counts[1]
        )
        side = int(len(partition[0]) == counts[0])
        pooled = self._pooled(partition)
        kept = solvers.greedy(interval_costs(pooled.T if side else pooled))[counts[side] - 1]
        return _replaced(partition, side, partition[side][kept])

    def _alternated(self, partition: Partition) -> Partition:
        """Gives each side in turn its best intervals against the other's, until neither gains."""
        settled, side = 0, 0
        while settled < 2:
            question = (side, len(partition[side]), partition[1 - side].tobytes())
            if question not in self._answers:
                self._answers[question] = _best_intervals(self._against_other(partition, side), question[1])
            starts = self._answers[question]
            better = self._best([partition, _replaced(partition, side, starts)])
            settled = settled + 1 if better is partition else 1
            partition, side = better, 1 - side
        return partition


def _best_intervals(table: np.ndarray, count: int) -> np.ndarray:
    def among(starts: np.ndarray) -> np.ndarray:
        return starts[solvers.optimal(interval_costs(np.add.reduceat(table, starts)), count)[-1]]

    step = min(-(-2 * len(table) // _SEARCHED_BINS), len(table) // (4 * count))
    if len(table) <= _SEARCHED_BINS or step <= 1:
        return among(np.arange(len(table)))
    near = among(np.arange(0, len(table), step))[1:, np.newaxis] + np.arange(-step, step + 1)
    return among(np.unique(np.append(0, near.clip(0, len(table) - 1))))


def _greedy_path(table: np.ndarray, progress: Progress) -> list[Partition]:
    """The partition at each total from 2 up, by the cheapest merge on either side. Ties: rows first, lowest first."""
    partition = (np.arange(table.shape[0]), np.arange(table.shape[1]))
    path = [partition]
    # Rows and columns are not deleted: an interval's counts gather in its first bin.
    sides = (table := table.copy(), table.T)
    losses = [_neighbour_losses(side) for side in sides]
    steps = sum(table.shape) - 2
    for step in range(steps):
        cheapest = int(rounded(np.concatenate(losses)).argmin())
        side, index = (0, cheapest) if cheapest < len(losses[0]) else (1, cheapest - len(losses[0]))
        own, other = partition[side], partition[1 - side]
        rows = sides[side][own[[index, index + 1, index]]][:, other]
        rows[2] += rows[1]
        sides[side][own[index], other] = rows[2]
        # The other side's losses change only through these rows.
        within = mixing(rows[:, :-1], rows[:, 1:])
        losses[1 - side] += within[0] + within[1] - within[2]

        own = np.delete(own, index + 1)
        first = max(index - 1, 0)
        renewed = _neighbour_losses(sides[side][own[first : index + 2]][:, other])
        losses[side] = np.concatenate([losses[side][:first], renewed, losses[side][index + 2 :]])
        partition = _replaced(partition, side, own)
        path.append(partition)
        if step % 64 == 0:
            progress(step / steps)
    return path[::-1]


def _neighbour_losses(table: np.ndarray) -> np.ndarray:
    costs = row_costs(np.concatenate([table, table[:-1] + table[1:]]))
    return costs[len(table) :] - costs[: len(table) - 1] - costs[1 : len(table)]


def _equal_shares(sizes: np.ndarray, count: int) -> np.ndarray:
    """The starts of `count` intervals that hold about as many voxels each."""
    order = np.arange(count)
    starts = np.searchsorted(np.cumsum(sizes) - sizes, order * sizes.sum() / count)
    return np.minimum(np.maximum.accumulate(starts - order), len(sizes) - count) + order


def _replaced(partition: Partition, side: int, starts: np.ndarray) -> Partition:
    return (partition[0], starts) if side else (starts, partition[1])
