"""Intervals that are known beforehand as a fit, so that named tissues are reported like any other classes."""

from collections.abc import Sequence

import numpy as np

from ..arrays.blocks import tally
from ..fit import Cut, Fit
from ..image.air import sample_of
from ..image.binning import Bins, encode
from ..image.lattice import lattice_stride, thinned
from ..image.scan import Scan
from ..information.curve import Curve, ratio
from ..information.tables import efficiency, entropy, joint_counts, mutual_information
from ..progress import Progress
from ..settings import Settings

_BINS = 250
_BOXES_ACROSS = 12


class BoundsFit(Fit):
    """Its information is what the intervals tell of a voxel's place in a grid of boxes. A bin may be empty."""

    method = "tissues"

    def __init__(self, scan: Scan, bounds: Sequence[float]) -> None:
        self.scan, self.notes = scan, scan.notes
        sample = np.append(sample_of(scan.values, None if scan.included is None else ~scan.included), bounds)
        edges = np.union1d(np.linspace(sample.min() - 1, sample.max() + 1, _BINS), bounds)
        lowest, codes = edges[:-1], encode(scan, edges[1:-1])
        self.bins = Bins(lowest, edges[1:], tally(codes, len(lowest) + 1)[:-1], codes)
        codes = thinned(codes, lattice_stride(scan))
        layer, row, column = np.ix_(*(np.arange(side) * _BOXES_ACROSS // side for side in codes.shape))
        boxes = (layer * _BOXES_ACROSS + row) * _BOXES_ACROSS + column
        table = joint_counts(codes, boxes, (len(lowest), _BOXES_ACROSS**3))
        self._starts = np.append(0, np.searchsorted(lowest, bounds))
        pooled = np.add.reduceat(table, self._starts)
        bits = np.array([mutual_information(pooled)])
        alpha = efficiency(bits, entropy(pooled.sum(axis=1)), entropy(pooled.sum(axis=0)))
        self._curve = Curve(np.array([self.suggested]), bits, ratio(bits, mutual_information(table)), alpha)

    def curve(self, progress: Progress) -> Curve:
        return self._curve

    @property
    def suggested(self) -> int:
        return len(self._starts)

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        labels = np.append(np.searchsorted(self._starts, np.arange(self.bins.count), "right"), 0).astype(np.uint8)
        mir, alpha = float(self._curve.mir[0]), float(self._curve.efficiency[0])
        return Cut(self.bins.atoms, labels, self.suggested, mir, alpha, self._starts)
