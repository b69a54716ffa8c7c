"""From a cut to each voxel's label, raw or refined. Arrays here lie on the scan's crop."""

import numpy as np

from .blocks import look_up, tally
from .fits.base import Cut, Fit
from .fits.regions import RegionFit
from .progress import Progress
from .subject import Subject


def labels_of(fit: Fit, cut: Cut, subject: Subject, refine: bool, progress: Progress) -> np.ndarray:
    progress = progress.part(0, 1, "Refining" if refine else "Labelling")
    progress(0)
    if not refine or cut.count == 1:
        labels = look_up(cut.labels, cut.atoms)
    elif isinstance(fit, RegionFit):
        labels = fit.refined(cut.count, progress.part(0, 0.95))
    else:
        labels = _refined_classes(fit, cut, subject, progress.part(0.3, 0.95))
    progress(1)
    return labels


def confidence_of(fit: Fit, cut: Cut, subject: Subject) -> np.ndarray:
    if cut.count == 1:
        return look_up(cut.labels.astype(np.float32), cut.atoms)
    return subject.refiner.confidence(*_intervals(fit, cut))


def _refined_classes(fit: Fit, cut: Cut, subject: Subject, progress: Progress) -> np.ndarray:
    labels = subject.refiner.labels(*_intervals(fit, cut), progress)
    # A class of scattered voxels can be outvoted everywhere. It then keeps its own, which may empty another in turn.
    restored = np.zeros(cut.count + 1, bool)
    restored[0] = True
    while (lost := (tally(labels, cut.count + 1) == 0) & ~restored).any():
        raw = look_up(cut.labels, cut.atoms)
        np.copyto(labels, raw, where=look_up(lost, raw))
        restored |= lost
    return labels


def _intervals(fit: Fit, cut: Cut) -> tuple[np.ndarray, np.ndarray]:
    """The thresholds, and the median intensity between each two."""
    bins, starts = fit.bins, cut.starts
    assert starts is not None
    below = np.append(0, np.cumsum(bins.sizes))
    middle = np.searchsorted(below, (below[starts] + below[np.append(starts[1:], bins.count)]) / 2) - 1
    # The end of the bin that faces the bulk of the data, since its other end may be an outlier.
    upper_half = below[middle] > below[-1] / 2
    return bins.edges[starts[1:]], np.where(upper_half, bins.lowest[middle], bins.highest[middle])
