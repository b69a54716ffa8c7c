"""What every fit offers to a result. A fit does the work once, and can then be cut at any number of segments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .arrays.blocks import look_up
from .errors import InputError
from .image.binning import Bins
from .image.scan import Scan
from .image.statistics import Totals
from .information.curve import Curve
from .notes import Note
from .progress import Progress
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Cut:
    """One choice of count. A voxel's unrefined label is `labels[atoms[voxel]]`, an atom being a bin or a box.

    `starts` is the first bin of each class, and None for regions. Regions bring the `curve` that they were cut
    from, and the count `suggested` by it.
    """

    atoms: np.ndarray
    labels: np.ndarray
    count: int
    mir: float
    efficiency: float
    starts: np.ndarray | None = None
    notes: tuple[Note, ...] = ()
    curve: Curve | None = None
    suggested: int | None = None


@dataclass(frozen=True, eq=False)
class JointHistogram:
    """Voxels by the image's bin (rows) and the control's. A segmentation, or several channels, has no edges."""

    counts: np.ndarray
    control_edges: np.ndarray | None


class Fit(ABC):
    """Its arrays lie on the crop of `scan`."""

    method: str
    scan: Scan
    bins: Bins
    notes: tuple[Note, ...]
    joint_histogram: JointHistogram | None = None

    @abstractmethod
    def curve(self, progress: Progress) -> Curve: ...

    @property
    @abstractmethod
    def suggested(self) -> int | tuple[int, int]:
        """The count that is used when no stop is given."""

    @abstractmethod
    def cut(self, settings: Settings, progress: Progress) -> Cut:
        """At the stop that the settings give."""

    def labels(self, cut: Cut, refine: bool, progress: Progress) -> np.ndarray:
        progress = progress.part(0, 1, "Refining" if refine else "Labelling")
        progress(0)
        if refine and cut.count > 1:
            labels = self._in_order(self._refined(cut, progress.part(0, 0.95)), cut)
        else:
            labels = look_up(cut.labels, cut.atoms)
        progress(1)
        return labels

    def refining_notes(self) -> tuple[Note, ...]:
        """What the user should know of refined labels besides `notes`."""
        return ()

    def confidence(self, cut: Cut) -> np.ndarray | None:
        return None

    def change(self, labels: np.ndarray, count: int) -> np.ndarray | None:
        return None

    def overlaps(self, labels: np.ndarray, sizes: np.ndarray) -> dict[int, tuple[int, float]]:
        return {}

    def applied_to(self, scan: Scan, control: Scan | None, settings: Settings) -> "Fit":
        raise InputError("Regions belong to the image they were found in. Only classes apply to another scan.")

    def _refined(self, cut: Cut, progress: Progress) -> np.ndarray:
        """The labels after the spatial stage, for the methods that have one."""
        raise NotImplementedError

    def _restore_lost(self, labels: np.ndarray, cut: Cut) -> Totals:
        """A class of scattered voxels can be smoothed away. It then keeps its own, which may empty another."""
        restored = np.arange(cut.count + 1) == 0
        while True:
            totals = Totals.of(labels, self.scan.given_values, cut.count + 1)
            lost = (totals.sizes == 0) & ~restored
            if not lost.any():
                return totals
            raw = look_up(cut.labels, cut.atoms)
            np.copyto(labels, raw, where=look_up(lost, raw))
            restored |= lost

    def _in_order(self, labels: np.ndarray, cut: Cut) -> np.ndarray:
        """Refined labels with no segment lost, numbered by rising mean intensity."""
        totals = self._restore_lost(labels, cut)
        # Another scan may have no voxel of some class, which then keeps its number.
        present = np.flatnonzero(totals.sizes[1:]) + 1
        numbers = np.arange(cut.count + 1, dtype=labels.dtype)
        numbers[present] = present[Totals(totals.sizes[present], totals.sums[present]).ranks() - 1]
        return labels if np.all(numbers[:-1] < numbers[1:]) else look_up(numbers, labels)
