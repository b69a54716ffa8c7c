"""What the methods return."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .binning import encode
from .blocks import in_parallel, look_up, spans
from .curve import Curve
from .errors import InputError
from .fits.base import Cut, Fit, Settings
from .progress import Callback, Progress
from .scan import Scan, read_image
from .settings import STOPS, paddings, resolve


@dataclass(frozen=True, eq=False)
class Statistics:
    """One entry for each label. The intensities of a label without voxels are NaN."""

    voxels: np.ndarray
    mean: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A segmentation, and the fit that it was cut from.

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
    _fit: Fit = field()
    _cut: Cut = field()
    _scan: Scan = field()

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

    @property
    def curve(self) -> Curve:
        """`mir` and `efficiency` for each count. For co-clustering the count is the total of both images."""
        return self._fit.curve

    @property
    def bin_edges(self) -> np.ndarray:
        return self._fit.bins.edges

    @property
    def thresholds(self) -> np.ndarray | None:
        """The `count - 1` intensities between the classes, each midway between two that occur. None for regions."""
        return None if self._cut.starts is None else self.bin_edges[self._cut.starts[1:]]

    @property
    def ranges(self) -> np.ndarray | None:
        """The lowest and highest intensity of each class's interval, both included. None for regions."""
        starts, bins = self._cut.starts, self._fit.bins
        if starts is None:
            return None
        return np.column_stack([bins.lowest[starts], bins.highest[np.append(starts[1:], bins.count) - 1]])

    @cached_property
    def statistics(self) -> Statistics:
        return _statistics(self._scan.cropped(self.labels), self._scan.values, self.count)

    def recut(
        self, count: int | tuple[int, int] | None = None, *, progress: Callback | None = None, **stop: Any
    ) -> "Result":
        """The result for another count, or another stop such as `mir=0.9`, without fitting again.

        For co-clustering `count` is for each image, as `classes` is; `total_classes=` is a stop too.
        """
        stops = STOPS[self.method][0]
        for name in stop:
            if name not in stops:
                raise InputError(f"{name} cannot change without fitting again. Only {', '.join(stops)} can.")
        counted = {} if count is None else {stops[0]: count}
        settings = resolve(self.method, {**self.settings, **dict.fromkeys(stops), **stop, **counted})
        result = cut(self._fit, settings, Progress(progress))
        return result if self._scan is self._fit.scan else result._on(self._scan)

    def apply(self, image: Any, *, mask: Any = None, spacing: Any = None) -> "Result":
        """The same classes on another scan, whose intensities must be on the same scale."""
        if self.thresholds is None:
            raise InputError("Regions belong to the image they were found in. Only classes apply to another scan.")
        return self._on(read_image(image, mask, spacing, paddings(self.settings)[0]))

    def _on(self, scan: Scan) -> "Result":
        labels = look_up(self._cut.labels, encode(scan, self.bin_edges[1:-1]))
        return replace(self, labels=scan.uncropped(labels), notes=scan.notes, _scan=scan)


def cut(fit: Fit, settings: Settings, progress: Progress) -> Result:
    """The result at the stop in `settings`."""
    chosen = fit.cut(settings)
    labels = look_up(chosen.labels, chosen.atoms)
    progress(1, "Labelling")
    return Result(fit.scan.uncropped(labels), fit.notes + chosen.notes, settings, fit, chosen, fit.scan)


def _statistics(labels: np.ndarray, values: np.ndarray, count: int) -> Statistics:
    labels, values = labels.reshape(-1), values.reshape(-1)

    def summarise(span: slice) -> np.ndarray:
        label, value = labels[span].astype(np.intp), values[span].astype(float)
        lowest, highest = np.full(count + 1, np.inf), np.full(count + 1, -np.inf)
        with np.errstate(invalid="ignore"):  # excluded voxels may be NaN
            np.minimum.at(lowest, label, value)
            np.maximum.at(highest, label, value)
        return np.array([np.bincount(label, None, count + 1), np.bincount(label, value, count + 1), lowest, highest])

    parts = np.array(list(in_parallel(summarise, spans(labels.size, max(1 << 17, 64 * count)))))[:, :, 1:]
    voxels = parts[:, 0].sum(axis=0)
    present = np.where(voxels > 0, 1, np.nan)
    mean = parts[:, 1].sum(axis=0) / (voxels * present)
    return Statistics(
        voxels.astype(np.int64), mean, parts[:, 2].min(axis=0) * present, parts[:, 3].max(axis=0) * present
    )
