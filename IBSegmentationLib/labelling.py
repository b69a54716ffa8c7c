"""From a cut to each voxel's label, raw or refined. Arrays here lie on the scan's crop."""

import numpy as np

from .blocks import look_up
from .fits.base import Cut, Fit
from .fits.regions import RegionFit
from .progress import Progress
from .statistics import Totals
from .subject import Subject


def labels_of(fit: Fit, cut: Cut, subject: Subject, refine: bool, progress: Progress) -> np.ndarray:
    progress = progress.part(0, 1, "Refining" if refine else "Labelling")
    progress(0)
    if not refine or cut.count == 1:
        labels = look_up(cut.labels, cut.atoms)
    elif isinstance(fit, RegionFit):
        labels = _in_order(fit.refined(cut.count, progress.part(0, 0.95)), cut, subject)
    else:
        labels = _in_order(subject.refiner.labels(*_intervals(fit, cut), progress.part(0.3, 0.95)), cut, subject)
    progress(1)
    return labels


def confidence_of(fit: Fit, cut: Cut, subject: Subject) -> np.ndarray:
    if cut.count == 1:
        return look_up(cut.labels.astype(np.float32), cut.atoms)
    return subject.refiner.confidence(*_intervals(fit, cut))


def _in_order(labels: np.ndarray, cut: Cut, subject: Subject) -> np.ndarray:
    """Refined labels with no class lost, numbered by rising mean intensity."""
    # A class of scattered voxels can be outvoted everywhere. It then keeps its own, which may empty another in turn.
    restored = np.arange(cut.count + 1) == 0
    while True:
        totals = Totals.of(labels, subject.scan.given_values, cut.count + 1)
        lost = (totals.sizes == 0) & ~restored
        if not lost.any():
            break
        raw = look_up(cut.labels, cut.atoms)
        np.copyto(labels, raw, where=look_up(lost, raw))
        restored |= lost

    # Another scan may have no voxel of some class, which then keeps its number.
    present = np.flatnonzero(totals.sizes[1:]) + 1
    numbers = np.arange(cut.count + 1, dtype=labels.dtype)
    numbers[present] = present[Totals(totals.sizes[present], totals.sums[present]).ranks() - 1]
    return labels if np.all(numbers[:-1] < numbers[1:]) else look_up(numbers, labels)


def _intervals(fit: Fit, cut: Cut) -> tuple[np.ndarray, np.ndarray]:
    """The thresholds, and the median intensity between each two."""
    bins, starts = fit.bins, cut.starts
    assert starts is not None
    below = np.append(0, np.cumsum(bins.sizes))
    middle = np.searchsorted(below, (below[starts] + below[np.append(starts[1:], bins.count)]) / 2) - 1
    # The end of the bin that faces the bulk of the data, since its other end may be an outlier.
    upper_half = below[middle] > below[-1] / 2
    return bins.edges[starts[1:]], np.where(upper_half, bins.lowest[middle], bins.highest[middle])
