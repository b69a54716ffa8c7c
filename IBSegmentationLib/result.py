"""What the methods return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .errors import InputError
from .fit import Cut, Fit, JointHistogram
from .image.pairing import ScanPair, pair_arrays
from .image.statistics import Statistics, statistics_of
from .information.curve import Curve
from .notes import Note
from .progress import Callback, Progress
from .settings import METHODS, SPLIT, STOPS, Settings, resolve


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A segmentation, and the fit that it was cut from.

    For classes, `mir`, `efficiency`, `thresholds`, `ranges` and `curve` describe the unrefined fit. For regions they
    describe `labels`, refined or not.

    Attributes
    ----------
    labels
        1 to `count` by rising mean intensity, and 0 for excluded voxels; of the image's shape.
    notes
        What was excluded, resampled or changed, and any doubt. Each is a string with a `kind`.
    settings
        Every setting of the method, as used.
    """

    labels: np.ndarray
    notes: tuple[Note, ...]
    settings: Settings
    _fit: Fit
    _cut: Cut

    @classmethod
    def of(cls, fit: Fit, settings: Settings, progress: Progress) -> "Result":
        """The fit, cut at the stop in `settings`."""
        cut, notes = fit.cut(settings, progress.part(0, 0)), fit.notes
        if all(settings[stop] is None for stop in STOPS[fit.method][0]):
            notes += (Note(f"No count was given, so the suggested one was used: {cut.count}.", "chosen"),)
        labels = fit.labels(cut, settings.get("refine", False), progress)
        if settings.get("refine") and cut.count > 1:
            notes += fit.refining_notes()
        return cls(fit.scan.uncropped(labels), notes + cut.notes, dict(settings), fit, cut)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {self.count} segments, MIR {self.mir:.3f}, shape {self.labels.shape}>"

    @property
    def method(self) -> str:
        return self._fit.method

    @property
    def count(self) -> int:
        return self._cut.count

    @property
    def mir(self) -> float:
        """The share of the mutual information that the segments keep."""
        return self._cut.mir

    @property
    def efficiency(self) -> float:
        """Mutual information over joint entropy (alpha in Rigau et al. 2004)."""
        return self._cut.efficiency

    @cached_property
    def curve(self) -> Curve:
        """`mir` and `efficiency` for each count. For co-clustering the count is the total of both images."""
        return self.find_curve()

    def find_curve(self, progress: Callback | None = None) -> Curve:
        """`curve`, with a way to cancel: co-clustering's takes a second or two the first time."""
        return self._cut.curve or self._fit.curve(Progress(progress, "Measuring the curve"))

    @property
    def suggested(self) -> int | tuple[int, int]:
        """The count that is used when no stop is given; for co-clustering, one for each image."""
        return self._cut.suggested or self._fit.suggested

    @property
    def bin_edges(self) -> np.ndarray | None:
        """None for an image of several channels."""
        return self._fit.bins.edges if len(self._fit.scan.channels) == 1 else None

    @property
    def histogram(self) -> np.ndarray:
        """The voxels in each bin."""
        return self._fit.bins.sizes

    @property
    def joint_histogram(self) -> JointHistogram | None:
        return self._fit.joint_histogram

    @property
    def thresholds(self) -> np.ndarray | None:
        """The `count - 1` intensities between the classes, each midway between two that occur. None for regions."""
        return None if self._cut.starts is None else self._fit.bins.edges[self._cut.starts[1:]]

    @property
    def ranges(self) -> np.ndarray | None:
        """The lowest and highest intensity of each class's interval, both included. None for regions."""
        starts, bins = self._cut.starts, self._fit.bins
        if starts is None:
            return None
        return np.column_stack([bins.lowest[starts], bins.highest[np.append(starts[1:], bins.count) - 1]])

    @cached_property
    def statistics(self) -> Statistics:
        """Of the intensities as they were given; with several channels, of the first."""
        scan = self._fit.scan
        return statistics_of(scan.cropped(self.labels), scan.given_values, self.count)

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """How likely each voxel's class is against the next best: 0.5 to 1, and 0 if excluded. For refined classes."""
        found = self._fit.confidence(self._cut) if self.settings.get("refine") else None
        return None if found is None else self._fit.scan.uncropped(found)

    @cached_property
    def change(self) -> np.ndarray | None:
        """How much each neighbourhood contradicts the control: 0 to 1, changed above 0.5. For refined classes."""
        scan = self._fit.scan
        found = self._fit.change(scan.cropped(self.labels), self.count) if self.settings.get("refine") else None
        return None if found is None else scan.uncropped(found)

    def overlaps(self) -> dict[int, tuple[int, float]]:
        """With a segmentation as control: for each class, the control's label that it is most like, and their Dice."""
        return self._fit.overlaps(self._fit.scan.cropped(self.labels), self.statistics.voxels)

    def recut(
        self, count: int | tuple[int, int] | None = None, *, progress: Callback | None = None, **changes: Any
    ) -> "Result":
        """The result for another count, or another stop such as `mir=0.9`, without fitting again.

        `refine` can change too. For co-clustering `count` is for each image, as `classes` is.
        """
        stops = STOPS[self.method][0]
        for name in changes:
            if name not in (*stops, "refine"):
                raise InputError(f"{name} cannot change without fitting again. Only {', '.join(stops)} and refine can.")
        if count is not None:
            changes[stops[0]] = count
        # Also a stop of None withdraws the earlier one, and so asks for the suggested count.
        cleared = dict.fromkeys(stops) if changes.keys() & set(stops) else {}
        return Result.of(self._fit, resolve(self.method, self.settings | cleared | changes), Progress(progress))

    def apply(
        self,
        image: Any,
        control: Any = None,
        *,
        mask: Any = None,
        spacing: Any = None,
        channel_axis: int | None = None,
        progress: Callback | None = None,
    ) -> "Result":
        """The same classes on another scan, whose intensities must be on the same scale. The control is optional."""
        method, steps = METHODS.get(self.method, SPLIT).reapplied(control is not None), Progress(progress)
        (pair,) = pair_arrays(method, image, control, mask, spacing, channel_axis, self.settings, steps.part(0, 0.1))
        return self.apply_to(pair, steps.part(0.1, 1))

    def apply_to(self, pair: ScanPair, progress: Progress) -> "Result":
        """`apply`, on inputs that have been read already."""
        result = Result.of(self._fit.applied_to(*pair, self.settings), self.settings, progress)
        if empty := np.count_nonzero(result.statistics.voxels == 0):
            note = (
                f"This scan has no voxel in {empty} of the classes. If its intensities are on another scale, fit anew."
            )
            return replace(result, notes=(*result.notes, Note(note, "doubt")))
        return result
