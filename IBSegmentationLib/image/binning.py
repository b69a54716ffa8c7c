"""Intensity bins. Every edge lies midway between two values that occur: no bin is empty, and no voxel on an edge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays.blocks import BLOCK, distinct, firsts, for_each, in_parallel, index_type, look_up, slabs, spans, tally
from ..errors import InputError
from .air import highest_air
from .scan import Scan

# Bins are placed on at most about this many of the distinct values.
_KNOTS = 1 << 16
_CELLS = 1 << 16
_RANK_SHARE = 0.3
_FEWEST_BINS, _VOXELS_PER_BIN = 16, 16


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin `b` holds `sizes[b]` voxels, with values from `lowest[b]` to `highest[b]`.

    A voxel's code is its bin, or `count` if it is not included. That is `atoms[voxel]`, or with a `code_of_atom`,
    `code_of_atom[atoms[voxel]]`: an image of short integers can be labelled without ever being encoded.
    """

    lowest: np.ndarray
    highest: np.ndarray
    sizes: np.ndarray
    atoms: np.ndarray
    code_of_atom: np.ndarray | None = None

    @property
    def count(self) -> int:
        return len(self.lowest)

    @property
    def edges(self) -> np.ndarray:
        return np.concatenate([self.lowest[:1], _midpoints(self.lowest, self.highest), self.highest[-1:]])

    @cached_property
    def codes(self) -> np.ndarray:
        return self.atoms if self.code_of_atom is None else look_up(self.code_of_atom, self.atoms)

    def varied(self, name: str = "The image") -> "Bins":
        if self.count == 1:
            raise InputError(f"{name} is constant where it counts. At least two different values are needed.")
        return self

    def with_codes(self, codes: np.ndarray) -> "Bins":
        """The same bins, for other voxels. `sizes` stays that of the first ones."""
        return replace(self, atoms=codes, code_of_atom=None)

    def by_atom(self, by_code: np.ndarray) -> np.ndarray:
        return by_code if self.code_of_atom is None else by_code[self.code_of_atom]


class Distribution:
    """The included values of a scan, in order. `byte_counts` saves counting an image of bytes again."""

    def __init__(self, scan: Scan, byte_counts: np.ndarray | None = None) -> None:
        self.scan = scan
        # `_below[i]` voxels are lower than `_sorted[i]`. None means that `_sorted` lists every voxel.
        self._below: np.ndarray | None = None
        if _is_short_integer(scan.values):
            values, counts = _histogram(scan, byte_counts)
            self._sorted, self._below = values, np.cumsum(counts) - counts
        else:
            self._sorted = scan.values.flatten() if scan.included is None else scan.values[scan.included]
            self._sorted.sort()

    def bins(self, asked: int | None, default: int, binning: str) -> Bins:
        """At most the number asked for. Otherwise the default, or fewer if they would hold only a voxel or two each."""
        knots, most = self._knots(), asked or default
        if asked is None and len(knots) > min(most, max(self.scan.voxels // 2, 4 * _FEWEST_BINS)):
            most = min(most, max(self.scan.voxels // _VOXELS_PER_BIN, _FEWEST_BINS))
        if len(knots) <= most:
            starts = knots
        elif binning == "uniform":
            edges = np.linspace(float(self._sorted[0]) / 2, float(self._sorted[-1]) / 2, most + 1)[:-1] * 2
            starts = distinct(np.searchsorted(self._sorted, edges))
        else:
            starts = knots[self._robust_starts(knots, most)]
        # Integers beyond 2**53 can coincide as floats, and then cannot be told apart by a threshold.
        apart = self._sorted[starts].astype(float) > self._sorted[starts - 1].astype(float)
        starts = starts[apart | (starts == 0)]
        lowest = self._sorted[starts].astype(float)
        highest = self._sorted[np.append(starts[1:], len(self._sorted)) - 1].astype(float)
        sizes = np.diff(starts if self._below is None else self._below[starts], append=self.scan.voxels)
        thresholds = _midpoints(lowest, highest)
        if self._below is not None and self.scan.included is None:
            return Bins(lowest, highest, sizes, *_as_atoms(self.scan.values, thresholds))
        return Bins(lowest, highest, sizes, encode(self.scan, thresholds))

    def _knots(self) -> np.ndarray:
        """Where distinct values start in the sorted list: all of them, or a selection that is dense in both tails."""
        ordered = self._sorted
        if np.count_nonzero(ordered[1:] != ordered[:-1]) < _KNOTS:
            return firsts(ordered)
        last = len(ordered) - 1
        tail = np.geomspace(1, last, _KNOTS // 16).astype(np.intp)
        picked = ordered[np.concatenate([np.linspace(0, last, _KNOTS // 2).astype(np.intp), tail, last - tail])]
        picked = distinct(picked)
        # The start of the next value too, so that a value that fills most of the image does not hide its neighbours.
        return distinct(np.append(np.searchsorted(ordered, picked), np.searchsorted(ordered, picked[:-1], "right")))

    def _robust_starts(self, knots: np.ndarray, most: int) -> np.ndarray:
        """Equal steps along a blend of rank and intensity. Air gets one bin."""
        values = self._sorted[knots].astype(float)
        below = knots if self._below is None else self._below[knots]
        low, high = values[np.searchsorted(below, np.array([0.005, 0.995]) * self.scan.voxels, "right") - 1]
        air = highest_air(self.scan.values, self.scan.included, low, high)
        first = 0 if air is None else int(np.searchsorted(values, air, "right"))
        if first == 0 or first > len(knots) - most or most == 2:
            return _blended_starts(values, np.diff(below, append=self.scan.voxels), most)
        return np.append(
            0, first + _blended_starts(values[first:], np.diff(below[first:], append=self.scan.voxels), most - 1)
        )


def blend_of_rank_and_intensity(values: np.ndarray, sizes: np.ndarray, rank_share: float) -> np.ndarray:
    """A position from 0 to 1 for each of two or more rising `values`, which `sizes` voxels have.

    Rank spreads crowded ranges, such as soft tissue in CT. Intensity keeps a small bright lesion apart; empty gaps
    count for little in it, so that an outlier cannot take the range.
    """
    rank = np.cumsum(sizes) - sizes / 2
    rank = (rank - rank[0]) / (rank[-1] - rank[0])
    low, high = np.interp((0.01, 0.99), rank, values / 2)
    gaps = np.minimum(np.diff(values / 2), (high - low) / 16)
    intensity = np.append(0, np.cumsum(gaps)) / max(gaps.sum(), np.finfo(float).tiny)
    return rank_share * rank + (1 - rank_share) * intensity


def _blended_starts(values: np.ndarray, sizes: np.ndarray, most: int) -> np.ndarray:
    # One frequent value can fill one bin only, so it gets no more than about one bin's share of the rank.
    sizes = np.minimum(sizes, np.ceil((sizes.sum() - sizes.max()) / most))
    # The odd offset keeps round numbers off the steps, where rescaling the image could tip them over.
    position = blend_of_rank_and_intensity(values, sizes, _RANK_SHARE) * (most - 1e-3) + 0.000618034
    return firsts(position.astype(int))


def encode(scan: Scan, thresholds: np.ndarray, values_in: Callable[[slice], np.ndarray] | None = None) -> np.ndarray:
    """For each voxel, how many of the rising thresholds it reaches; one more than the most if it is not included.

    `values_in(layers)` gives other intensities than the scan's own, a few layers at a time.
    """
    excluded = len(thresholds) + 1
    dtype = index_type(excluded)
    if values_in is None and _is_short_integer(scan.values):
        atoms, code_of_atom = _as_atoms(scan.values, thresholds)
        codes = look_up(code_of_atom, atoms)
    else:
        codes = np.zeros(scan.values.shape, dtype)
        if len(thresholds):
            _search(
                thresholds, values_in or scan.values.__getitem__, np.result_type(scan.values, np.float32).type, codes
            )
    if scan.included is not None:
        np.copyto(codes, excluded, where=~scan.included)
    return codes


def _as_atoms(short_integers: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    unsigned, values = _all_values(short_integers)
    return unsigned, np.searchsorted(thresholds, values, "right").astype(index_type(len(thresholds) + 1))


def _search(
    thresholds: np.ndarray, values_in: Callable[[slice], np.ndarray], precision: type, codes: np.ndarray
) -> None:
    """`np.searchsorted`, several times faster: only voxels that share a narrow cell with a threshold are searched."""
    # The outermost thresholds may lie far out, beside outliers, so the cells do not span them.
    margin = len(thresholds) // 32
    low, high = thresholds[margin], thresholds[-1 - margin]

    def cells(of: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            scale = precision(np.clip(_CELLS / 2 / np.float64(high - low), 1e-30, 1e30))
            position = np.subtract(of, precision(low), dtype=precision)
            position *= scale
            position += _CELLS / 4
            return np.clip(position, 0, _CELLS - 1, out=position).astype(np.intp)

    threshold_cells = cells(thresholds)
    code_of_cell = np.searchsorted(threshold_cells, np.arange(_CELLS)).astype(np.int16)
    code_of_cell[threshold_cells] = -1

    def search(layers: slice) -> None:
        values = values_in(layers).reshape(-1)
        found = code_of_cell.take(cells(values), mode="clip")
        unsure = np.flatnonzero(found < 0)
        found[unsure] = np.searchsorted(thresholds, values[unsure], "right")
        codes[layers].reshape(-1)[:] = found

    for_each(search, slabs(codes))


def _midpoints(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    return np.maximum(highest[:-1] / 2 + lowest[1:] / 2, np.nextafter(highest[:-1], np.inf))


def _is_short_integer(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.itemsize <= 2


def _all_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Short integers as table indices, and the value that each index stands for."""
    unsigned = np.dtype(f"u{values.itemsize}")
    return values.view(unsigned), np.arange(1 << 8 * values.itemsize, dtype=unsigned).view(values.dtype)


def _histogram(scan: Scan, counts: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    unsigned, values = _all_values(scan.values.reshape(-1))
    if scan.included is None:
        counts = tally(unsigned, len(values)) if counts is None else counts
    else:
        included = scan.included.reshape(-1)
        parts = in_parallel(
            lambda span: np.bincount(unsigned[span][included[span]], None, len(values)), spans(unsigned.size, 2 * BLOCK)
        )
        counts = sum(parts, np.zeros(len(values), np.int64))
    present = np.flatnonzero(counts)
    present = present[np.argsort(values[present])]
    return values[present], counts[present]
