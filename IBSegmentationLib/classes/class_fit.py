"""What the fits of all class methods share: from intervals of intensity to each voxel's label."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..arrays.blocks import look_up
from ..errors import InputError
from ..fit import Cut, Fit
from ..image.bias import corrected
from ..image.binning import Bins, encode
from ..image.scan import Scan
from ..image.statistics import Totals
from ..information.curve import Curve
from ..information.tables import joint_counts
from ..notes import Note
from ..progress import Progress
from ..settings import Settings
from .change import change_map
from .control import Control
from .refining import ClassRefiner


class ClassFit(Fit):
    def __init__(self, method: str, scan: Scan, control: Control | None, bins: Bins, settings: Settings) -> None:
        self.method, self.scan, self.control, self.bins = method, scan, control, bins
        self.refiner = cache(partial(_refiner, scan, control, settings["correct_bias"] == "auto"))
        self.notes = scan.notes + (control.notes(scan) if control else ())

    def confidence(self, cut: Cut) -> np.ndarray:
        if cut.count == 1:
            return look_up(cut.labels.astype(np.float32), cut.atoms)
        return self.refiner().confidence(self._ladder(cut))

    def change(self, labels: np.ndarray, count: int) -> np.ndarray | None:
        return None if self.control is None else change_map(self.scan, labels, count, self.control)

    def overlaps(self, labels: np.ndarray, sizes: np.ndarray) -> dict[int, tuple[int, float]]:
        if self.control is None or not self.control.is_labels:
            return {}
        bins = self.control.bins
        shared = joint_counts(labels, bins.codes, (len(sizes) + 1, bins.count))[1:]
        dice = 2 * shared / (sizes[:, np.newaxis] + bins.sizes)
        return {label: (int(bins.lowest[row.argmax()]), float(row.max())) for label, row in enumerate(dice, 1)}

    def applied_to(self, scan: Scan, control: Scan | None, settings: Settings) -> "AppliedFit":
        scan = corrected(scan, settings)
        low, high = self.bins.edges[[0, -1]]
        outside = (scan.values < low) | (scan.values > high)
        if np.count_nonzero(outside if scan.included is None else outside & scan.included) > scan.voxels / 2:
            raise InputError(
                f"Most of this scan lies outside the intensities that the classes were fitted on ({low:g} to "
                f"{high:g}), so it is on another scale. Segment it anew."
            )
        return AppliedFit(self, scan, Control.of(control, settings) if control else None, settings)

    def refining_notes(self) -> tuple[Note, ...]:
        return self.refiner().notes

    def _refined(self, cut: Cut, progress: Progress) -> np.ndarray:
        return self.refiner().labels(self._ladder(cut), progress.part(0.4, 1))

    def _ladder(self, cut: Cut) -> np.ndarray:
        """The tissue model's, which starts from the median intensity of each interval."""
        bins, starts = self.bins, cut.starts
        assert starts is not None
        below = np.append(0, np.cumsum(bins.sizes))
        middle = np.searchsorted(below, (below[starts] + below[np.append(starts[1:], bins.count)]) / 2) - 1
        # The end of the bin that faces the bulk of the data, since its other end may be an outlier.
        upper_half = below[middle] > below[-1] / 2
        return self.refiner().ladder(np.where(upper_half, bins.lowest[middle], bins.highest[middle]))


def _refiner(scan: Scan, control: Control | None, may_correct: bool) -> ClassRefiner:
    if control is None:
        return ClassRefiner(scan, None, may_correct)
    return ClassRefiner(scan, control.guide, may_correct, control.is_labels)


class AppliedFit(ClassFit):
    """The classes of another fit, on a scan that it has not seen."""

    def __init__(self, original: ClassFit, scan: Scan, control: Control | None, settings: Settings) -> None:
        super().__init__(original.method, scan, control, original.bins, settings)
        self._original, self.joint_histogram = original, original.joint_histogram

    @property
    def suggested(self) -> int | tuple[int, int]:
        return self._original.suggested

    def curve(self, progress: Progress) -> Curve:
        return self._original.curve(progress)

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        cut = self._original.cut(settings, progress)
        assert cut.starts is not None
        labels = np.roll(np.arange(cut.count + 1, dtype=cut.labels.dtype), -1)
        return replace(cut, atoms=encode(self.scan, self.bins.edges[cut.starts[1:]]), labels=labels)

    def applied_to(self, scan: Scan, control: Scan | None, settings: Settings) -> "AppliedFit":
        return self._original.applied_to(scan, control, settings)

    def _ladder(self, cut: Cut) -> np.ndarray:
        return self._original._ladder(cut)

    def _restore_lost(self, labels: np.ndarray, cut: Cut) -> Totals:
        """This scan may well lack a class."""
        return Totals.of(labels, self.scan.given_values, cut.count + 1)
