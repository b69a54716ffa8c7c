"""What the methods return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .binning import encode
from .curve import Curve
from .errors import InputError
from .fits.base import Cut, Fit, JointHistogram
from .information import joint_counts
from .labelling import confidence_of, labels_of
from .progress import Callback, Progress
from .refinement.change import change_map
from .scan import Scan, read_control, read_image, split_channels
from .settings import METHODS, STOPS, Settings, paddings, resolve
from .statistics import Statistics, statistics_of
from .subject import Subject


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A segmentation, and the fit that it was cut from.

    `mir`, `efficiency`, `thresholds`, `ranges` and `curve` describe the unrefined fit. Refining changes only `labels`.

    Attributes
    ----------
    labels
        1 to `count` by rising mean intensity, and 0 for excluded voxels; of the image's shape.
    notes
        What was excluded, resampled or changed.
    settings
        Every setting of the method, as used.
    """

    labels: np.ndarray
    notes: tuple[str, ...]
    settings: Settings
    _fit: Fit
    _cut: Cut
    _subject: Subject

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
        """The count that the curve suggests; for co-clustering, one for each image."""
        return self._fit.suggested

    @property
    def bin_edges(self) -> np.ndarray | None:
        """None for an image of several channels."""
        return self._fit.bins.edges if len(self._fit.subject.scan.channels) == 1 else None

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
        scan = self._subject.scan
        return statistics_of(scan.cropped(self.labels), scan.given_values, self.count)

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """How likely each voxel's class is against the next best: 0.5 to 1, and 0 if excluded. For refined classes."""
        if not self._has_refined_classes:
            return None
        return self._subject.scan.uncropped(confidence_of(self._fit, self._cut, self._subject))

    @cached_property
    def change(self) -> np.ndarray | None:
        """How much each neighbourhood contradicts the control: 0 to 1, changed above 0.5. For refined classes."""
        scan = self._subject.scan
        if not self._has_refined_classes or self._subject.guide is None:
            return None
        return scan.uncropped(change_map(scan, scan.cropped(self.labels), self.count, self._subject.guide))

    def overlaps(self) -> dict[int, tuple[int, float]]:
        """With a segmentation as control: for each class, the control's label that it is most like, and their Dice."""
        if not self.settings.get("control_is_labels") or self._subject.control is None:
            return {}
        bins = self._subject.control_bins
        shared = joint_counts(self._subject.scan.cropped(self.labels), bins.codes, (self.count + 1, bins.count))[1:]
        dice = 2 * shared / (self.statistics.voxels[:, np.newaxis] + bins.sizes)
        return {label: (int(bins.lowest[row.argmax()]), float(row.max())) for label, row in enumerate(dice, 1)}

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
        cleared = dict.fromkeys(stops) if changes.keys() & set(stops) else {}
        settings = resolve(self.method, {**self.settings, **cleared, **changes})
        return cut(self._fit, settings, Progress(progress), self._subject)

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
        padding, control_padding = paddings(self.settings)
        scan = read_image([image], mask, spacing, padding)
        if control is None:
            return self.apply_to(scan, None, Progress(progress))
        channels = split_channels(control, channel_axis, "the control")
        return self.apply_to(scan, read_control(channels, scan, control_padding), Progress(progress))

    def apply_to(self, scan: Scan, control: Scan | None, progress: Progress) -> "Result":
        """`apply`, on inputs that have been read already."""
        if self.thresholds is None:
            raise InputError("Regions belong to the image they were found in. Only classes apply to another scan.")
        if control is not None and not METHODS[self.method].needs_control:
            raise InputError(f"The {self.method} method takes no control.")
        subject = Subject(scan, control, self.settings)
        low, high = self._fit.bins.edges[[0, -1]]
        outside = (subject.scan.values < low) | (subject.scan.values > high)
        if np.count_nonzero(outside if scan.included is None else outside & scan.included) > scan.voxels / 2:
            raise InputError(
                f"Most of this scan lies outside the intensities that the classes were fitted on ({low:g} to "
                f"{high:g}), so it is on another scale. Segment it anew."
            )
        result = cut(self._fit, self.settings, progress, subject)
        if empty := np.count_nonzero(result.statistics.voxels == 0):
            note = (
                f"This scan has no voxel in {empty} of the classes. If its intensities are on another scale, fit anew."
            )
            return replace(result, notes=(*result.notes, note))
        return result

    @property
    def _has_refined_classes(self) -> bool:
        return self._cut.starts is not None and self.settings["refine"]


def cut(fit: Fit, settings: Settings, progress: Progress, subject: Subject) -> Result:
    """The result at the stop in `settings`, on the fit's own subject or on another scan."""
    chosen, notes = fit.cut(settings, progress.part(0, 0)), fit.notes
    if subject is not fit.subject:
        assert chosen.starts is not None
        atoms = encode(subject.scan, fit.bins.edges[chosen.starts[1:]])
        labels = np.roll(np.arange(chosen.count + 1, dtype=chosen.labels.dtype), -1)
        chosen, notes = replace(chosen, atoms=atoms, labels=labels), subject.notes
    if all(settings[stop] is None for stop in STOPS[fit.method][0]):
        notes += (f"No count was given, so the suggested one was used: {chosen.count}.",)
    found = labels_of(fit, chosen, subject, settings.get("refine", False), progress)
    return Result(subject.scan.uncropped(found), notes + chosen.notes, dict(settings), fit, chosen, subject)
